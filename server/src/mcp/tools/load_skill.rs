//! `load_skill`: one section of the manual.

use exhibit_cas::ErrorCode;
use exhibit_service::{Access, Failure, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct LoadSkill {
    /// The task.
    name: Skill,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Skill {
    Review,
    Repair,
    Author,
    KnowledgeCorpus,
    FlowAuthoring,
}

#[derive(Serialize)]
struct Loaded {
    name: Skill,
    text: &'static str,
}

impl Tool for LoadSkill {
    const NAME: &str = "load_skill";
    const ABOUT: &str = "The steps of one task.";
    const READS_STORE: bool = false;

    fn offers() -> Offers {
        Offers::One(Access::Read)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let heading = match self.name {
            Skill::Review => "Review a change\n",
            Skill::Repair => "Repair a failing test\n",
            Skill::Author => "Author a review\n",
            Skill::KnowledgeCorpus => "Keep the pages current\n",
            Skill::FlowAuthoring => "Probe a change\n",
        };
        let mut sections = session
            .manual
            .iter()
            .flat_map(|(_, page)| page.split("\n## "));
        match sections.find(|section| section.starts_with(heading)) {
            Some(text) => Ok(Reply::new(Loaded {
                name: self.name,
                text,
            })),
            None => Err(Failure::new(
                ErrorCode::Internal,
                "the manual lacks this skill",
            )),
        }
    }
}
