//! The version of the store's format.

/// Written in the file `format`. It covers the directory's layout and the objects; the database has a
/// version of its own, which `db/migrate.rs` moves on.
pub(crate) const FORMAT_VERSION: u64 = 1;
