//! What a coding agent's host needs in order to use `exhibit` well.

use std::fs::{self, File};
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Result};

const FILES: [(&str, &str); 2] = [
    (
        ".claude/skills/exhibit/SKILL.md",
        include_str!("agents/skill.md"),
    ),
    (
        ".claude/settings.json",
        include_str!("agents/settings.json"),
    ),
];

/// Gives a skill file and the settings of a stop hook, and perhaps writes them. It overwrites nothing.
#[derive(JsonSchema)]
pub struct InitAgents {
    pub write: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentFiles {
    pub files: Vec<AgentFile>,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentFile {
    /// From the project's root.
    pub path: &'static str,
    pub content: &'static str,
    /// Whether the project now has exactly this file.
    pub written: bool,
}

impl Operation for InitAgents {
    const NAME: &str = "init_agents";
    const ACCESS: Access = Access::Person;
    type Reply = AgentFiles;

    fn perform(self, call: &Call) -> Result<AgentFiles> {
        let project = call.project()?;
        let mut files = Vec::new();
        for (name, content) in FILES {
            let path = project.root().join(name);
            if self.write && path.symlink_metadata().is_err() {
                create(&path, content).map_err(exhibit_cas::Error::io("write", &path))?;
            }
            files.push(AgentFile {
                path: name,
                content,
                written: fs::read(&path).is_ok_and(|found| found == content.as_bytes()),
            });
        }
        Ok(AgentFiles { files })
    }
}

fn create(path: &std::path::Path, content: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    File::create_new(path)?.write_all(content.as_bytes())
}
