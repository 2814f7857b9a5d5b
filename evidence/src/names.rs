//! What parsing an enum's name says when the name is unknown.

use serde::de::Error as _;
use strum::VariantNames;

/// The error of `FromStr` for the public enums. It is part of their released signatures.
pub type NameError = serde::de::value::Error;

/// An error that lists the names that `T` has.
pub fn unknown_name<T: VariantNames>(name: &str) -> NameError {
    NameError::unknown_variant(name, T::VARIANTS)
}
