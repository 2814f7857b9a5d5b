//! Creating the database file, and connecting to it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::migrate::OLDEST_VERSION;
use crate::lock;

const SCHEMA: &str = include_str!("schema.sql");

/// Creates the tables, unless an earlier attempt got that far.
pub(super) fn create(path: &Path) -> rusqlite::Result<()> {
    let connection = Connection::open(path)?;
    let version: u64 = connection.query_one("PRAGMA user_version", [], |row| row.get(0))?;
    if version != 0 {
        return Ok(());
    }
    connection.execute_batch(&format!(
        "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
         BEGIN; {SCHEMA} PRAGMA user_version = {OLDEST_VERSION}; COMMIT;"
    ))
}

/// Connects for writing where that is possible, and otherwise for reading alone.
pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    match connect_for_writing(path) {
        // Reading in WAL mode makes a file beside the database. Where that cannot be done and no log
        // is waiting, the database alone is the whole truth.
        Err(error) if cannot_write(&error) && !has_waiting_log(path) => open(
            &immutable_uri(path),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        ),
        result => result,
    }
}

pub(super) fn connect_for_writing(path: &Path) -> rusqlite::Result<Connection> {
    open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)
}

fn open(name: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let mut connection =
        Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_handler(Some(lock::wait_for_database))?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;
         PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 67108864;",
    )?;
    Ok(connection)
}

fn cannot_write(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(
            ErrorCode::CannotOpen
                | ErrorCode::DiskFull
                | ErrorCode::ReadOnly
                | ErrorCode::SystemIoFailure
        )
    )
}

/// Whether a write-ahead log with anything in it lies beside the database.
fn has_waiting_log(database: &Path) -> bool {
    let Ok(mut log) = File::open(database.with_extension("db-wal")) else {
        return false;
    };
    log.read(&mut [0]).is_ok_and(|count| count > 0)
}

/// The URI that has SQLite read `path` with no lock and no log.
fn immutable_uri(path: &Path) -> PathBuf {
    let escaped = path
        .to_string_lossy()
        .replace('%', "%25")
        .replace('?', "%3F")
        .replace('#', "%23");
    format!("file:{escaped}?immutable=1").into()
}
