//! What every tool and action must say of itself.

use exhibit_service::{Access, Failure, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use strum::IntoEnumIterator;

use super::reply::Reply;
use super::session::Session;

/// A tool, as the type of its arguments.
pub(super) trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const ABOUT: &str;
    /// Whether it may read from the remote, where there is one.
    const READS_STORE: bool = true;
    /// A longer result than hosts usually show in full, if it may give one.
    const MAX_RESULT_CHARS: Option<usize> = None;
    /// Whether it writes nothing, though it needs more access than reading.
    const ONLY_READS: bool = false;
    /// Whether it is listed for those who cannot author. A review has the source of each flow that it ran.
    const FOR_REVIEWERS: bool = true;

    fn offers() -> Offers;

    /// The schema of its result, if that is small and has no image. Such a result is given as structured content too.
    fn output_schema() -> Option<Map<String, Value>> {
        None
    }

    /// The arguments that it was given and, with the others as they are, has no use for.
    fn idle_arguments(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn call(self, session: &Session) -> Result<Reply>;
}

/// What a tool can do, with the access that each thing needs.
pub(super) enum Offers {
    One(Access),
    /// The values of its `action` argument.
    Actions(Vec<Offer>),
}

pub(super) struct Offer {
    pub name: &'static str,
    pub access: Access,
    pub about: &'static str,
    pub arguments: Vec<&'static str>,
}

/// The enum of a tool's `action` argument.
pub(super) trait Action: Copy + IntoEnumIterator + Into<&'static str> {
    /// The access that it needs, and what it does.
    fn describe(self) -> (Access, &'static str);

    /// The arguments that it uses, with spaces between them.
    fn arguments(self) -> &'static str;

    fn offers() -> Offers {
        let mut offers = Vec::new();
        for action in Self::iter() {
            let (access, about) = action.describe();
            offers.push(Offer {
                name: action.into(),
                access,
                about,
                arguments: action.arguments().split_whitespace().collect(),
            });
        }
        Offers::Actions(offers)
    }
}

/// The names of those `arguments` that were given.
pub(super) fn given(arguments: &[(&'static str, bool)]) -> Vec<&'static str> {
    arguments
        .iter()
        .filter(|(_, is_given)| *is_given)
        .map(|(name, _)| *name)
        .collect()
}

/// An argument that an action cannot do without.
pub(super) fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Failure::invalid(format!("`{name}` is required for this action")))
}

/// Parses the argument `name`.
pub(super) fn parsed<T>(text: &str, name: &str) -> Result<T>
where
    T: std::str::FromStr<Err: std::fmt::Display>,
{
    text.parse()
        .map_err(|error| Failure::invalid(format!("`{name}`: {error}")))
}
