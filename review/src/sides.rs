//! The two sides of a review.

use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// One of the two sides.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
pub enum Side {
    /// Before the change.
    Base,
    /// After it.
    Head,
}

impl Side {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Base => Self::Head,
            Self::Head => Self::Base,
        }
    }
}

/// Something for each side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Sides<T> {
    pub base: T,
    pub head: T,
}

impl<T> Sides<T> {
    /// Both, the base first.
    pub fn each(&self) -> [(Side, &T); 2] {
        [(Side::Base, &self.base), (Side::Head, &self.head)]
    }

    pub(crate) fn get(&self, side: Side) -> &T {
        match side {
            Side::Base => &self.base,
            Side::Head => &self.head,
        }
    }

    pub(crate) fn get_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Base => &mut self.base,
            Side::Head => &mut self.head,
        }
    }

    pub(crate) fn map<'a, U>(&'a self, mut make: impl FnMut(&'a T) -> U) -> Sides<U> {
        Sides {
            base: make(&self.base),
            head: make(&self.head),
        }
    }
}

impl<T> Sides<Vec<T>> {
    /// The items of both sides, the base's first.
    pub(crate) fn items(&self) -> impl Iterator<Item = (Side, &T)> + Clone {
        let base = self.base.iter().map(|item| (Side::Base, item));
        let head = self.head.iter().map(|item| (Side::Head, item));
        base.chain(head)
    }
}
