//! The name of an object.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Read};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Error;

const PREFIX: &str = "blake3:";
const HEX_DIGITS: usize = 64;
const SHORT_HEX_DIGITS: usize = 16;

/// Names bytes by their plain BLAKE3 hash, the one that `b3sum` prints.
///
/// Its text form is `blake3:` and 64 lower-case hex digits. Documents must spell it so;
/// [`FromStr`], which reads what people type, also takes the digits alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub(crate) [u8; 32]);

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// Hashes all that `reader` yields.
    pub fn of_reader(reader: impl Read) -> io::Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(reader)?;
        Ok(Self(hasher.finalize().into()))
    }

    /// The 64 hex digits.
    pub fn hex(&self) -> String {
        let mut digits = vec![0; HEX_DIGITS];
        hex::encode_to_slice(self.0, &mut digits).expect("there is room for two digits a byte");
        String::from_utf8(digits).expect("hex digits are UTF-8")
    }

    /// The first 16 hex digits, for names that need only be distinct within one document.
    pub fn short(&self) -> String {
        self.hex()[..SHORT_HEX_DIGITS].to_owned()
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.strip_prefix(PREFIX).unwrap_or(text);
        let hash = blake3::Hash::from_hex(digits).map_err(|_| not_a_digest(text))?;
        Ok(Self(hash.into()))
    }
}

/// Parses the one spelling that documents may use.
fn parse_exact(text: &str) -> Result<Digest, Error> {
    let has_upper_case = text.bytes().any(|byte| byte.is_ascii_uppercase());
    if has_upper_case || !text.starts_with(PREFIX) {
        return Err(not_a_digest(text));
    }
    text.parse()
}

fn not_a_digest(text: &str) -> Error {
    Error::syntax(text, "a hash of the form `blake3:` and 64 hex digits")
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_bytes(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return serde_bytes::deserialize(deserializer).map(Self);
        }
        let text = String::deserialize(deserializer)?;
        parse_exact(&text).map_err(de::Error::custom)
    }
}

impl schemars::JsonSchema for Digest {
    fn schema_name() -> Cow<'static, str> {
        "Digest".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "pattern": "^blake3:[0-9a-f]{64}$"})
    }
}
