//! The version of the store's format.

/// Written both in the file `format` and in the database, and checked in each.
pub(crate) const FORMAT_VERSION: u64 = 1;
