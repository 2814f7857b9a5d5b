//! The table of tools: listing them, and sending a call to one if its caller may make it.

use exhibit_service::{Access, Failure, Result, Role};
use rmcp::ErrorData;
use rmcp::model::ToolAnnotations;
use serde_json::{Map, Value};

use super::brief::brief;
use super::reply::Reply;
use super::session::Session;
use super::tool::{Offer, Offers, Tool};
use super::{schema, tools};

pub(super) const TOOLS: &[Entry] = &[
    entry::<tools::GetContext>(),
    entry::<tools::GetMe>(),
    entry::<tools::GetGuide>(),
    entry::<tools::LoadSkill>(),
    entry::<tools::ReviewChanges>(),
    entry::<tools::ListRuns>(),
    entry::<tools::GetRun>(),
    entry::<tools::GetRunEvidence>(),
    entry::<tools::TailRun>(),
    entry::<tools::ManageExecution>(),
    entry::<tools::QueryCodeCoverage>(),
    entry::<tools::QueryHistory>(),
    entry::<tools::SearchKb>(),
    entry::<tools::GetKbPage>(),
    entry::<tools::PrepareKnowledgeRefresh>(),
    entry::<tools::ManageKnowledgeUploads>(),
    entry::<tools::ManageKnowledgeDrafts>(),
    entry::<tools::ManageCollections>(),
    entry::<tools::ManageFlows>(),
    entry::<tools::GetFlowSource>(),
];

/// What is known of a tool without its type.
pub(super) struct Entry {
    pub name: &'static str,
    pub about: &'static str,
    pub offers: fn() -> Offers,
    pub schema: fn() -> Map<String, Value>,
    pub output_schema: fn() -> Option<Map<String, Value>>,
    reads_store: bool,
    only_reads: bool,
    for_reviewers: bool,
    max_result_chars: Option<usize>,
    call: fn(&Session, Value, Vec<String>) -> Result<Reply>,
}

const fn entry<T: Tool>() -> Entry {
    Entry {
        name: T::NAME,
        about: T::ABOUT,
        offers: T::offers,
        schema: schema::portable::<T>,
        output_schema: T::output_schema,
        reads_store: T::READS_STORE,
        only_reads: T::ONLY_READS,
        for_reviewers: T::FOR_REVIEWERS,
        max_result_chars: T::MAX_RESULT_CHARS,
        call: parse_and_call::<T>,
    }
}

fn parse_and_call<T: Tool>(
    session: &Session,
    arguments: Value,
    mut warnings: Vec<String>,
) -> Result<Reply> {
    match serde_path_to_error::deserialize::<_, T>(arguments) {
        Ok(tool) => {
            for name in tool.idle_arguments() {
                warnings.push(format!(
                    "`{name}` was not used: it has no meaning with the other arguments as they are"
                ));
            }
            Ok(tool.call(session)?.with_warnings(warnings))
        }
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
        _ => role.permits(offer.access),
    }
}

impl Entry {
    pub(super) fn is_of_use_to(&self, role: Role) -> bool {
        let has_offer = match (self.offers)() {
            Offers::One(access) => role.permits(access),
            Offers::Actions(offers) => offers.iter().any(|offer| is_listed(offer, role)),
        };
        has_offer && (self.for_reviewers || role.permits(Access::Publish))
    }

    /// What a call with `arguments` does, and the access that it needs.
    pub(super) fn needs(&self, arguments: &Value) -> Option<(&'static str, Access)> {
        let (name, access) = match (self.offers)() {
            Offers::One(access) => (self.name, access),
            Offers::Actions(offers) => {
                let offer = offers
                    .iter()
                    .find(|offer| arguments["action"] == offer.name)?;
                (offer.name, offer.access)
            }
        };
        if access == Access::Read && !self.for_reviewers {
            return Some((self.name, Access::Publish));
        }
        Some((name, access))
    }
}

/// Every tool, once for each of its actions if it has any.
pub fn tool_actions() -> Vec<(&'static str, Option<&'static str>)> {
    let mut all = Vec::new();
    for entry in TOOLS {
        match (entry.offers)() {
            Offers::One(_) => all.push((entry.name, None)),
            Offers::Actions(offers) => {
                all.extend(offers.iter().map(|offer| (entry.name, Some(offer.name))));
            }
        }
    }
    all
}

pub(super) fn find(name: &str) -> Result<&'static Entry, ErrorData> {
    TOOLS
        .iter()
        .find(|entry| entry.name == name)
        .ok_or_else(|| {
            let names: Vec<&str> = TOOLS.iter().map(|entry| entry.name).collect();
            let message = format!(
                "no tool is named `{}`; the tools are {}",
                brief(name, 100),
                names.join(", ")
            );
            ErrorData::invalid_params(message, None)
        })
}

pub(super) fn call(session: &Session, entry: &Entry, arguments: Value) -> Result<Reply> {
    let role = session.caller.role;
    if !entry.for_reviewers {
        role.require(Access::Publish, entry.name)?;
    }
    let mut warnings = Vec::new();
    match (entry.offers)() {
        Offers::One(access) => role.require(access, entry.name)?,
        Offers::Actions(mut offers) => {
            let chosen = offers
                .iter()
                .position(|offer| arguments["action"] == offer.name);
            let chosen = chosen.map(|position| offers.remove(position));
            offers.retain(|offer| is_listed(offer, role));
            let Some(offer) = chosen else {
                let names: Vec<&str> = offers.iter().map(|offer| offer.name).collect();
                return Err(Failure::invalid(format!(
                    "`action` must be one of {}",
                    names.join(", ")
                )));
            };
            role.require(offer.access, offer.name)?;
            warnings = unused_arguments(&offer, &offers, &arguments);
        }
    }
    (entry.call)(session, arguments, warnings)
}

/// A warning for each of the `arguments` that `offer` does not take, which names the `others` that do.
fn unused_arguments(offer: &Offer, others: &[Offer], arguments: &Value) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, value) in arguments.as_object().into_iter().flatten() {
        if name == "action" || value.is_null() || offer.arguments.contains(&name.as_str()) {
            continue;
        }
        let takers = others
            .iter()
            .filter(|other| other.arguments.contains(&name.as_str()));
        let takers: Vec<&str> = takers.map(|other| other.name).take(3).collect();
        let mut warning = format!("`{name}` was not used by `{}`", offer.name);
        if !takers.is_empty() {
            warning = format!("{warning}; it is for {}", takers.join(", "));
        }
        warnings.push(warning);
    }
    warnings
}

/// Older revisions of the protocol have no output schemas.
pub(super) fn list(session: &Session, with_output_schemas: bool) -> Vec<rmcp::model::Tool> {
    let mut tools = Vec::new();
    for entry in TOOLS
        .iter()
        .filter(|entry| entry.is_of_use_to(session.caller.role))
    {
        let mut tool = describe(entry, session);
        if with_output_schemas {
            tool.output_schema = (entry.output_schema)().map(Into::into);
        }
        tools.push(tool);
    }
    tools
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
            if let Some(properties) = schema["properties"].as_object_mut() {
                let is_used =
                    |name: &str| offers.iter().any(|offer| offer.arguments.contains(&name));
                properties.retain(|name, _| name == "action" || is_used(name));
            }
            for offer in offers {
                description.push_str(&format!("\n- {}: {}", offer.name, offer.about));
                accesses.push(offer.access);
            }
        }
    }
    accesses.retain(|access| role.permits(*access));

    // A write is idempotent only when its caller gives the optional id.
    let only_reads = entry.only_reads || accesses.iter().all(|access| access.only_reads());
    let runs_commands = accesses.contains(&Access::Execute);
    let mut hints = ToolAnnotations::new()
        .read_only(only_reads)
        .open_world(runs_commands || (session.has_remote && entry.reads_store));
    if !only_reads {
        hints = hints.idempotent(false).destructive(runs_commands);
    }
    let mut tool = rmcp::model::Tool::new(entry.name, description, schema).annotate(hints);
    if let Some(chars) = entry.max_result_chars {
        let meta = Map::from_iter([("anthropic/maxResultSizeChars".to_owned(), chars.into())]);
        tool.meta = serde_json::from_value(meta.into()).ok();
    }
    tool
}
