//! The list of tools: what each says of itself, who may call it, and where a call goes.

use std::sync::Arc;

use rmcp::model::{Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::reply::{Reply, brief};
use super::{
    Profile, Server, Settings, changes, context, coverage, evidence, execution, guide, knowledge,
    runs,
};
use crate::failure::{Failure, Result};

/// A tool, as the type of its arguments.
pub(super) trait Call: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const ABOUT: &str;
    /// The values of its `action` argument, if it has one.
    const ACTIONS: &[Action] = &[];

    fn call(self, server: &Arc<Server>) -> Result<Reply>;
}

/// An action's name, what it needs, and what it does.
pub(super) type Action = (&'static str, Access, &'static str);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Read,
    Annotate,
    Author,
    Execute,
}

impl Settings {
    fn access(&self) -> Access {
        match self.profile {
            Profile::Reviewer => Access::Annotate,
            Profile::Author if self.allow_exec => Access::Execute,
            Profile::Author => Access::Author,
        }
    }
}

struct Entry {
    name: &'static str,
    about: &'static str,
    actions: &'static [Action],
    schema: fn() -> Map<String, Value>,
    call: fn(&Arc<Server>, Value) -> Result<Reply>,
}

fn entry<T: Call>() -> Entry {
    let schema = || {
        let settings = schemars::generate::SchemaSettings::draft2020_12()
            .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
        let mut schema = settings
            .into_generator()
            .into_root_schema_for::<T>()
            .as_object()
            .cloned()
            .unwrap_or_default();
        schema.retain(|keyword, _| keyword != "title");
        schema.entry("properties").or_insert_with(|| json!({}));
        schema
    };
    let call = |server: &Arc<Server>, arguments: Value| {
        let named =
            |error: serde_path_to_error::Error<serde_json::Error>| match error.path().iter().next()
            {
                Some(_) => Failure::invalid(brief(
                    &format!("`{}`: {}", error.path(), error.inner()),
                    1500,
                )),
                None => Failure::invalid(error.inner().to_string()),
            };
        serde_path_to_error::deserialize::<_, T>(arguments)
            .map_err(named)?
            .call(server)
    };
    Entry {
        name: T::NAME,
        about: T::ABOUT,
        actions: T::ACTIONS,
        schema,
        call,
    }
}

fn entries() -> [Entry; 10] {
    [
        entry::<context::GetContext>(),
        entry::<guide::GetGuide>(),
        entry::<changes::ReviewChanges>(),
        entry::<runs::ListRuns>(),
        entry::<runs::GetRun>(),
        entry::<evidence::GetRunEvidence>(),
        entry::<execution::ManageExecution>(),
        entry::<coverage::QueryCodeCoverage>(),
        entry::<knowledge::SearchKb>(),
        entry::<knowledge::GetKbPage>(),
    ]
}

impl Entry {
    /// An author is shown `apply` even where it is off, to learn from the refusal what turns it on.
    fn listed_actions(&self, settings: &Settings) -> impl Iterator<Item = &'static Action> + use<> {
        let most = if settings.profile == Profile::Author {
            Access::Execute
        } else {
            settings.access()
        };
        self.actions
            .iter()
            .filter(move |(_, needs, _)| *needs <= most)
    }
}

pub(super) fn list(settings: &Settings, has_remote: bool) -> Vec<Tool> {
    let describe = |entry: Entry| {
        let (mut schema, actions) = (
            (entry.schema)(),
            Vec::from_iter(entry.listed_actions(settings)),
        );
        if let Some(action) = schema
            .get_mut("properties")
            .and_then(|properties| properties.get_mut("action"))
        {
            action["enum"] = actions.iter().map(|(name, ..)| *name).collect();
        }
        let description: String = [entry.about.to_owned()]
            .into_iter()
            .chain(
                actions
                    .iter()
                    .map(|(name, _, about)| format!("\n- {name}: {about}")),
            )
            .collect();
        let most = actions
            .iter()
            .map(|(_, needs, _)| *needs)
            .max()
            .unwrap_or(Access::Read)
            .min(settings.access());
        // A write is idempotent only when its caller gives the optional id.
        let hints = ToolAnnotations::new()
            .read_only(most == Access::Read)
            .idempotent(most == Access::Read)
            .destructive(most == Access::Execute);
        let mut tool = Tool::new(entry.name, description, schema).annotate(hints.open_world(
            most == Access::Execute || (has_remote && entry.name != guide::GetGuide::NAME),
        ));
        if entry.name == evidence::GetRunEvidence::NAME {
            // Otherwise Claude Code moves a result of 64 KiB of text to a file.
            tool.meta =
                serde_json::from_value(json!({"anthropic/maxResultSizeChars": 400_000})).ok();
        }
        tool
    };
    entries().into_iter().map(describe).collect()
}

pub(super) fn call(server: &Arc<Server>, name: &str, arguments: Value) -> Result<Reply> {
    let names = || entries().map(|entry| entry.name).join(", ");
    let entry = entries()
        .into_iter()
        .find(|entry| entry.name == name)
        .ok_or_else(|| {
            Failure::invalid(format!(
                "no tool is named `{}`; the tools are {}",
                brief(name, 100),
                names()
            ))
        })?;
    match entry
        .actions
        .iter()
        .find(|(action, ..)| arguments["action"] == *action)
    {
        Some((action, needs, _)) if *needs > server.settings.access() => {
            let why = if server.settings.profile == Profile::Reviewer {
                "a reviewer only reads and annotates"
            } else {
                "the server was started without `--allow-exec`"
            };
            Err(Failure::new(
                "not_allowed",
                format!("`{action}` is not allowed: {why}"),
            ))
        }
        None if !entry.actions.is_empty() => {
            let allowed: Vec<_> = entry
                .listed_actions(&server.settings)
                .map(|(name, ..)| *name)
                .collect();
            Err(Failure::invalid(format!(
                "`action` must be one of {}",
                allowed.join(", ")
            )))
        }
        _ => (entry.call)(server, arguments),
    }
}

/// The manual's page on the tools.
pub(crate) fn reference() -> String {
    let mut page = "# MCP tools

Each result is compact JSON in a text block, with any images after it. A failure has `isError` and the JSON of
[errors](errors.md). Actions marked ✎ are not offered under `--profile reviewer`.
"
    .to_owned();
    for entry in entries() {
        page += &format!("\n## {}\n\n{}\n", entry.name, entry.about);
        let actions = entry.actions.iter().map(|(name, needs, about)| {
            format!(
                "| `{name}`{} | {about} |\n",
                if *needs >= Access::Author { " ✎" } else { "" }
            )
        });
        let schema = (entry.schema)();
        let arguments = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| *name != "action");
        let arguments = arguments.map(|(name, about)| {
            format!(
                "| `{name}` | {} |\n",
                about["description"]
                    .as_str()
                    .unwrap_or_default()
                    .replace('\n', " ")
            )
        });
        for (heading, rows) in [
            ("Action", actions.collect::<String>()),
            ("Argument", arguments.collect()),
        ] {
            page += &if rows.is_empty() {
                rows
            } else {
                format!("\n| {heading} | Meaning |\n| --- | --- |\n{rows}")
            };
        }
    }
    page
}
