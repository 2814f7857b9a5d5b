//! The manual's page on the tools.

use exhibit_service::Role;

use super::table::TOOLS;
use super::tool::Offers;

const OPENING: &str = "# MCP tools

Each result is compact JSON in a text block, with any images after it. A failure has `isError` and the JSON of
[errors](errors.md). A list inside an item has at most 12 entries; if `regions` had more, `regionsOmitted` counts them.
An argument that a call has no use for is named in the result's `warnings`. What is marked ✎ is not offered under `--profile reviewer`.
";

pub fn reference() -> String {
    let mut page = OPENING.to_owned();
    for entry in TOOLS {
        let mark = if entry.is_of_use_to(Role::Reviewer) {
            ""
        } else {
            " ✎"
        };
        page.push_str(&format!("\n## {}\n\n{}{mark}\n", entry.name, entry.about));

        if let Offers::Actions(offers) = (entry.offers)() {
            page.push_str("\n| Action | Meaning |\n| --- | --- |\n");
            for offer in offers {
                let mark = if Role::Reviewer.permits(offer.access) {
                    ""
                } else {
                    " ✎"
                };
                page.push_str(&format!("| `{}`{mark} | {} |\n", offer.name, offer.about));
            }
        }

        let mut arguments = (entry.schema)()["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        arguments.remove("action");
        if !arguments.is_empty() {
            page.push_str("\n| Argument | Meaning |\n| --- | --- |\n");
        }
        for (name, schema) in arguments {
            let meaning = schema["description"]
                .as_str()
                .unwrap_or_default()
                .replace('\n', " ");
            page.push_str(&format!("| `{name}` | {meaning} |\n"));
        }
    }
    page
}
