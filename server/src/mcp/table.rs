//! The table of tools: listing them, and sending a call to one if its caller may make it.

use exhibit_service::{Access, Failure, Result, Role};
use rmcp::model::ToolAnnotations;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::brief::brief;
use super::reply::Reply;
use super::session::Session;
use super::tool::{Offer, Offers, Tool};
use super::tools;

pub(super) const TOOLS: &[Entry] = &[
    entry::<tools::GetContext>(),
    entry::<tools::GetGuide>(),
    entry::<tools::ReviewChanges>(),
    entry::<tools::ListRuns>(),
    entry::<tools::GetRun>(),
    entry::<tools::GetRunEvidence>(),
    entry::<tools::ManageExecution>(),
    entry::<tools::QueryCodeCoverage>(),
    entry::<tools::QueryHistory>(),
    entry::<tools::SearchKb>(),
    entry::<tools::GetKbPage>(),
];

/// What is known of a tool without its type.
pub(super) struct Entry {
    pub name: &'static str,
    pub about: &'static str,
    pub offers: fn() -> Offers,
    pub schema: fn() -> Map<String, Value>,
    reads_store: bool,
    max_result_chars: Option<usize>,
    call: fn(&Session, Value) -> Result<Reply>,
}

const fn entry<T: Tool>() -> Entry {
    Entry {
        name: T::NAME,
        about: T::ABOUT,
        offers: T::offers,
        schema: input_schema::<T>,
        reads_store: T::READS_STORE,
        max_result_chars: T::MAX_RESULT_CHARS,
        call: parse_and_call::<T>,
    }
}

fn input_schema<T: Tool>() -> Map<String, Value> {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let root = settings.into_generator().into_root_schema_for::<T>();

    let mut schema = root.as_object().cloned().unwrap_or_default();
    schema.remove("title");
    schema
        .entry("properties")
        .or_insert_with(|| Map::new().into());
    schema
}

fn parse_and_call<T: Tool>(session: &Session, arguments: Value) -> Result<Reply> {
    match serde_path_to_error::deserialize::<_, T>(arguments) {
        Ok(tool) => tool.call(session),
        Err(error) => {
            let mut message = error.inner().to_string();
            if error.path().iter().next().is_some() {
                message = format!("`{}`: {message}", error.path());
            }
            Err(Failure::invalid(brief(&message, 1500)))
        }
    }
}

/// An author is shown `apply` even where it is off, to learn from the refusal what turns it on.
fn is_listed(offer: &Offer, role: Role) -> bool {
    match role {
        Role::Author => Role::Executor.permits(offer.access),
        Role::Reviewer | Role::Executor | Role::Person => role.permits(offer.access),
    }
}

pub(super) fn call(session: &Session, name: &str, arguments: Value) -> Result<Reply> {
    let Some(entry) = TOOLS.iter().find(|entry| entry.name == name) else {
        let names: Vec<&str> = TOOLS.iter().map(|entry| entry.name).collect();
        let message = format!(
            "no tool is named `{}`; the tools are {}",
            brief(name, 100),
            names.join(", ")
        );
        return Err(Failure::invalid(message));
    };

    let role = session.caller.role;
    match (entry.offers)() {
        Offers::One(access) => role.require(access, entry.name)?,
        Offers::Actions(offers) => {
            let Some(offer) = offers
                .iter()
                .find(|offer| arguments["action"] == offer.name)
            else {
                let listed = offers.iter().filter(|offer| is_listed(offer, role));
                let names: Vec<&str> = listed.map(|offer| offer.name).collect();
                return Err(Failure::invalid(format!(
                    "`action` must be one of {}",
                    names.join(", ")
                )));
            };
            role.require(offer.access, offer.name)?;
        }
    }
    (entry.call)(session, arguments)
}

pub(super) fn list(session: &Session) -> Vec<rmcp::model::Tool> {
    TOOLS.iter().map(|entry| describe(entry, session)).collect()
}

fn describe(entry: &Entry, session: &Session) -> rmcp::model::Tool {
    let role = session.caller.role;
    let mut schema = (entry.schema)();
    let mut description = entry.about.to_owned();
    let mut accesses = Vec::new();
    match (entry.offers)() {
        Offers::One(access) => accesses.push(access),
        Offers::Actions(mut offers) => {
            offers.retain(|offer| is_listed(offer, role));
            schema["properties"]["action"]["enum"] =
                offers.iter().map(|offer| offer.name).collect();
            for offer in offers {
                description.push_str(&format!("\n- {}: {}", offer.name, offer.about));
                accesses.push(offer.access);
            }
        }
    }
    accesses.retain(|access| role.permits(*access));

    // A write is idempotent only when its caller gives the optional id.
    let only_reads = accesses.iter().all(|access| *access == Access::Read);
    let runs_commands = accesses.contains(&Access::Execute);
    let hints = ToolAnnotations::new()
        .read_only(only_reads)
        .idempotent(only_reads)
        .destructive(runs_commands)
        .open_world(runs_commands || (session.has_remote && entry.reads_store));

    let mut tool = rmcp::model::Tool::new(entry.name, description, schema).annotate(hints);
    if let Some(chars) = entry.max_result_chars {
        let meta = Map::from_iter([("anthropic/maxResultSizeChars".to_owned(), chars.into())]);
        tool.meta = serde_json::from_value(meta.into()).ok();
    }
    tool
}
