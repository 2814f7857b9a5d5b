//! Which revision a project reads by default. Selecting one is a step of its own, and a compare-and-swap.

use exhibit_capture::RecordKind;
use exhibit_cas::{Draft, Id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::KnowledgeBase;
use super::operations::{Operation, Rejection};
use crate::heads::{Value, Version};
use crate::selection::KnowledgeRef;
use crate::{Error, Result};

const ROOT: &str = "root";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Root {
    revision: KnowledgeRef,
    root_selection_id: String,
    operation_id: String,
}

impl Value for Root {
    const KIND: RecordKind = RecordKind::KnowledgeRoot;
    const IS_SHARED: bool = true;

    fn hold(&self, draft: Draft) -> Draft {
        draft.needing([RecordKind::Knowledge.key(self.revision.id)])
    }
}

/// A request to select a root.
#[derive(JsonSchema)]
pub struct RootChoice {
    pub revision_id: String,
    /// The root that it replaces. None where there is no root yet.
    pub expected_revision_id: Option<String>,
    pub root_selection_id: Option<String>,
    pub operation_id: Option<String>,
}

/// How an attempt to select a root ended.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum RootOutcome {
    Selected {
        revision_id: Id,
        root_selection_id: String,
        operation_id: String,
        /// How many roots the project had had by then.
        root_version: u64,
    },
    Rejected {
        root_selection_id: String,
        operation_id: String,
        rejection: Rejection,
    },
    /// Nothing is on record, so it is safe to repeat the attempt.
    Unconfirmed { root_selection_id: String },
}

impl RootOutcome {
    fn selected(version: Version<Root>) -> Self {
        Self::Selected {
            revision_id: version.value.revision.id,
            root_selection_id: version.value.root_selection_id,
            operation_id: version.value.operation_id,
            root_version: version.number,
        }
    }
}

impl KnowledgeBase<'_> {
    /// The revision that is selected, if one is.
    pub fn root(&self) -> Result<Option<Id>> {
        self.heads.pull::<Root>()?;
        Ok(self
            .heads
            .current::<Root>(ROOT)?
            .map(|current| current.value.revision.id))
    }

    /// The version that `selection_id` made, on this machine or another.
    fn made_by(&self, selection_id: &str) -> Result<Option<Version<Root>>> {
        let mut versions = self.heads.versions::<Root>(ROOT)?.into_iter();
        Ok(versions.find(|version| version.value.root_selection_id == selection_id))
    }

    pub fn select_root(&self, choice: RootChoice) -> Result<RootOutcome> {
        let revision = self.revision(&choice.revision_id)?;
        if let Some(other) = revision
            .manifest
            .collection
            .as_ref()
            .filter(|own| own.as_str() != self.heads.project)
        {
            return Err(Error::Invalid(format!(
                "the revision is of the collection `{other}`, and not of `{}`",
                self.heads.project
            )));
        }
        self.heads.pull::<Root>()?;
        let expected = match &choice.expected_revision_id {
            Some(prefix) => Some(self.revision(prefix)?.manifest.id),
            None => None,
        };
        let selection_id = choice
            .root_selection_id
            .or(choice.operation_id.clone())
            .unwrap_or_else(|| Id::random().to_string());
        let root = Root {
            revision: revision.reference(),
            operation_id: choice.operation_id.unwrap_or_else(|| selection_id.clone()),
            root_selection_id: selection_id,
        };
        let operation = Operation {
            subject: [ROOT, &root.root_selection_id],
            id: &root.operation_id,
            request: (root.revision.id, expected),
        };
        self.once(operation, || self.swap_root(&root, expected))
    }

    fn swap_root(&self, root: &Root, expected: Option<Id>) -> Result<RootOutcome> {
        loop {
            if let Some(made) = self.made_by(&root.root_selection_id)? {
                if made.value.revision.id != root.revision.id {
                    return Err(Error::Conflict(format!(
                        "`{}` selected another revision",
                        root.root_selection_id
                    )));
                }
                return Ok(RootOutcome::selected(made));
            }
            let current = self.heads.current::<Root>(ROOT)?;
            match current.as_ref().map(|current| current.value.revision.id) {
                actual if actual == expected => {}
                Some(actual) if expected.is_none() => {
                    return Err(Error::Conflict(format!(
                        "there is a root already, `{actual}`; your draft and its revision are kept, and to replace that root, name it as the one that you expect"
                    )));
                }
                Some(actual) => {
                    return Err(Error::Conflict(format!(
                        "the root is now `{actual}`; your draft and its revision are kept, so put your uploads in a draft over that root"
                    )));
                }
                None => {
                    return Err(Error::Conflict(
                        "there is no root yet, so expect none".into(),
                    ));
                }
            }
            if let Some(made) = self.heads.advance(ROOT, current.as_ref(), root.clone())? {
                return Ok(RootOutcome::selected(made));
            }
        }
    }

    /// How the attempt `operation_id`, or else the last one, to make the selection `selection_id` ended.
    pub fn root_operation(
        &self,
        selection_id: &str,
        operation_id: Option<&str>,
    ) -> Result<RootOutcome> {
        self.heads.pull::<Root>()?;
        let root_selection_id = selection_id.to_owned();
        let is_meant = |id: &str| operation_id.is_none_or(|wanted| wanted == id);
        let made = self.made_by(selection_id)?;
        if let Some(made) = made
            .clone()
            .filter(|made| is_meant(&made.value.operation_id))
        {
            return Ok(RootOutcome::selected(made));
        }
        let mut attempts = self.operations_on([ROOT, selection_id])?.into_iter();
        let Some(attempt) = attempts.find(|attempt| is_meant(&attempt.operation_id)) else {
            return Ok(RootOutcome::Unconfirmed { root_selection_id });
        };
        Ok(match (attempt.outcome, made) {
            (Err(rejection), _) => RootOutcome::Rejected {
                root_selection_id,
                operation_id: attempt.operation_id,
                rejection,
            },
            (Ok(_), Some(made)) => RootOutcome::selected(made),
            (Ok(_), None) => RootOutcome::Unconfirmed { root_selection_id },
        })
    }
}
