//! RFC 8785 JSON: the one text of a value, and so the one hash.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Digest;

const PLAIN_DATA: &str = "documents have string keys and finite numbers";

/// Debug builds take a longer text on trust, since checking it is slow.
const MAX_CHECKED_BYTES: usize = 1 << 20;

/// The RFC 8785 text of `value`.
///
/// # Panics
///
/// If `value` has no JSON form: a map with other keys than strings, or a number that is not finite.
pub fn to_vec(value: &impl Serialize) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).expect(PLAIN_DATA)
}

/// The RFC 8785 text of a value whose fields are declared in sorted order and which holds no floats.
///
/// `serde_json` already writes such a value canonically, many times faster than sorting each object,
/// which is felt in a manifest of 100,000 cases. Debug builds check the claim.
///
/// # Panics
///
/// As [`to_vec`] does.
pub fn to_vec_presorted(value: &impl Serialize) -> Vec<u8> {
    let text = serde_json::to_vec(value).expect(PLAIN_DATA);
    debug_assert_presorted(&text, value);
    text
}

pub(crate) fn debug_assert_presorted(text: &[u8], value: &impl Serialize) {
    debug_assert!(
        text.len() > MAX_CHECKED_BYTES || text == to_vec(value),
        "fields are not in sorted order"
    );
}

/// The digest of the RFC 8785 text of `value`.
pub fn digest(value: &impl Serialize) -> Digest {
    Digest::of(&to_vec(value))
}

/// Parses a document. The error names the field at fault.
pub fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    serde_json::from_slice(bytes).map_err(|error| describe_failure::<T>(bytes, &error))
}

/// Parses `bytes` again to find the field at fault. Tracking the path is slow, so only a document that
/// fails pays for it.
fn describe_failure<T: DeserializeOwned>(bytes: &[u8], error: &serde_json::Error) -> String {
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    if let Err(tracked) = serde_path_to_error::deserialize::<_, T>(&mut deserializer)
        && error.is_data()
        && tracked.path().iter().next().is_some()
    {
        return format!("`{}`: {error}", tracked.path());
    }
    error.to_string()
}
