//! The keys that name a finding in every review.

use exhibit_cas::{Digest, canonical};
use serde::Serialize;

/// A short name that is the same wherever `parts` are.
pub(crate) fn stable_key(parts: &impl Serialize) -> String {
    Digest::of(&canonical::to_vec_presorted(parts)).short()
}
