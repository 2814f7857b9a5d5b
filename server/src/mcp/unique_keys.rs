//! Finds a key that a request's JSON repeats. The SDK would keep the last value without a word, and a
//! request that says two things must not be taken to say one.

use std::collections::HashSet;
use std::fmt;

use exhibit_cas::ErrorCode;
use exhibit_service::Failure;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_path_to_error::Segment;

use super::brief::brief;

/// A transport that sees a request's text attaches this to the request.
#[derive(Clone, Debug)]
pub(super) struct RepeatedKey {
    message: String,
    is_in_selection: bool,
}

impl RepeatedKey {
    pub(super) fn find(json: &[u8]) -> Option<Self> {
        let mut deserializer = serde_json::Deserializer::from_slice(json);
        let error = serde_path_to_error::deserialize::<_, UniqueKeys>(&mut deserializer).err()?;
        if !error.inner().is_data() {
            return None;
        }
        let is_selection =
            |segment: &Segment| matches!(segment, Segment::Map { key } if key == "selection");
        Some(Self {
            message: brief(&error.to_string(), 300),
            is_in_selection: error.path().iter().any(is_selection),
        })
    }

    pub(super) fn failure(&self) -> Failure {
        let code = if self.is_in_selection {
            ErrorCode::InvalidSelection
        } else {
            ErrorCode::InvalidArgument
        };
        Failure::new(code, &self.message)
    }
}

/// Any JSON value in which no object repeats a key.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some((key, Self)) = object.next_entry::<String, Self>()? {
            if let Some(key) = seen.replace(key) {
                return Err(Error::custom(format!("duplicate field `{key}`")));
            }
        }
        Ok(Self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        while list.next_element::<Self>()?.is_some() {}
        Ok(Self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(Self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(Self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(Self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(Self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(Self)
    }
}
