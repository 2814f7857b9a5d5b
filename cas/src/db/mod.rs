//! The SQLite database. All SQL is in this module, and none of it is built from a caller's text.

mod connect;
mod migrate;
mod objects;
mod records;
mod scopes;
mod snapshots;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, MAIN_DB, Params, Row, TransactionBehavior, ffi};

pub(crate) use objects::{Location, ObjectRow, Stored, StoredObject};
pub(crate) use scopes::{SCOPES_SINCE, Unindexed};
pub(crate) use snapshots::Snapshots;

use self::migrate::{NEWEST_VERSION, OLDEST_VERSION};
use crate::source::Identity;
use crate::{Cancellation, Error, Result};

/// A pool of connections. None holds a lock while it is idle.
pub(crate) struct Database {
    path: PathBuf,
    /// What lay at `path` when it was opened.
    file: Identity,
    version: u64,
    idle: Mutex<Vec<Connection>>,
}

/// A connection, in a transaction if it came from [`Database::write`].
pub(crate) struct Sql<'a> {
    connection: &'a Connection,
    path: &'a Path,
}

/// Creates the database, unless an earlier attempt got that far.
pub(crate) fn create(path: &Path) -> Result<()> {
    connect::create(path).map_err(|error| explain(error, path))
}

impl Database {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        // SQLite would take an empty file for a new database, and discard the log beside it. The file
        // is only measured: closing a second handle on it would drop this process's POSIX locks.
        let metadata = match fs::metadata(&path) {
            Ok(metadata) if metadata.len() == 0 => return Err(damaged(&path, "it is empty")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(damaged(&path, "it is missing"));
            }
            result => result.map_err(Error::io("use", &path))?,
        };
        let mut database = Self {
            path,
            file: Identity::of(&metadata),
            version: OLDEST_VERSION,
            idle: Mutex::default(),
        };
        let mut version = database.read(|sql| sql.version())?;
        if version < OLDEST_VERSION {
            return Err(damaged(&database.path, "it has no format version"));
        }
        if version < NEWEST_VERSION {
            version = database.migrate(version)?;
        }
        if version > NEWEST_VERSION {
            return Err(Error::NewerFormat {
                what: format!("the database `{}`", database.path.display()),
                version,
            });
        }
        database.version = version;
        Ok(database)
    }

    /// The version of its tables, which is the newest unless it could not be written.
    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    /// Fails if its file has left its path. Connections follow the file, and objects are found by path.
    pub(crate) fn require_in_place(&self) -> Result<()> {
        match fs::metadata(&self.path) {
            Ok(metadata) if Identity::of(&metadata).is_same_file(&self.file) => Ok(()),
            _ => Err(Error::Moved(self.path.clone())),
        }
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        let connection = self.connection()?;
        let result = work(&self.sql(&connection));
        self.idle().push(connection);
        result
    }

    /// Runs `work` in one transaction, which is on the disk when this returns.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        self.require_in_place()?;
        let mut connection = self.connection_for_writing()?;
        let result = self.transact(&mut connection, work);
        self.idle().push(connection);
        self.require_in_place()?;
        result
    }

    fn transact<T>(
        &self,
        connection: &mut Connection,
        work: impl FnOnce(&Sql) -> Result<T>,
    ) -> Result<T> {
        // A transaction that began as a reader cannot wait to become a writer: it just fails.
        let transaction = connection
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .map_err(|error| self.explain(error))?;
        let result = work(&self.sql(&transaction))?;
        transaction.commit().map_err(|error| self.explain(error))?;
        Ok(result)
    }

    /// Takes an idle connection, or makes one.
    fn connection(&self) -> Result<Connection> {
        Cancellation::current().check()?;
        if let Some(connection) = self.idle().pop() {
            return Ok(connection);
        }
        self.require_in_place()?;
        connect::connect(&self.path).map_err(|error| self.explain(error))
    }

    /// A connection that was made on a full disk only reads. There may be room by now.
    fn connection_for_writing(&self) -> Result<Connection> {
        let connection = self.connection()?;
        if connection.is_readonly(MAIN_DB) != Ok(true) {
            return Ok(connection);
        }
        match connect::connect_for_writing(&self.path).map_err(|error| self.explain(error)) {
            Ok(writing) => {
                // The others would not see what this one writes.
                self.idle().clear();
                Ok(writing)
            }
            Err(full @ Error::DiskFull(_)) => Err(full),
            Err(_) => Ok(connection),
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sql<'a>(&'a self, connection: &'a Connection) -> Sql<'a> {
        Sql {
            connection,
            path: &self.path,
        }
    }

    fn explain(&self, error: rusqlite::Error) -> Error {
        explain(error, &self.path)
    }
}

impl Sql<'_> {
    /// What SQLite's own check of its pages and indexes finds.
    pub(crate) fn integrity_problems(&self) -> Result<Vec<String>> {
        let mut lines: Vec<String> =
            self.all("PRAGMA integrity_check(10)", [], |row| row.get(0))?;
        lines.retain(|line| line != "ok");
        Ok(lines)
    }

    pub(crate) fn free_pages(&self) -> Result<usize> {
        self.one("PRAGMA freelist_count", [])
    }

    /// Gives so many free `pages` back to the file system.
    pub(crate) fn shrink(&self, pages: usize) -> Result<()> {
        // It frees a page for each row that is asked of it, so it is run as a query.
        self.all(&format!("PRAGMA incremental_vacuum({pages})"), [], |_| {
            Ok(())
        })?;
        Ok(())
    }

    /// Moves what the log holds into the database, and gives the log's room back.
    pub(crate) fn empty_log(&self) -> Result<()> {
        self.all("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
        Ok(())
    }

    fn version(&self) -> Result<u64> {
        self.one("PRAGMA user_version", [])
    }

    fn run_script(&self, statements: &str) -> Result<()> {
        self.connection
            .execute_batch(statements)
            .map_err(|error| explain(error, self.path))
    }

    /// Runs a statement, and returns how many rows it changed.
    fn run(&self, statement: &str, params: impl Params) -> Result<usize> {
        self.connection
            .prepare_cached(statement)
            .and_then(|mut statement| statement.execute(params))
            .map_err(|error| explain(error, self.path))
    }

    /// The value of a query that gives one row of one column.
    fn one<T: FromSql>(&self, query: &str, params: impl Params) -> Result<T> {
        let mut values = self.all(query, params, |row| row.get(0))?;
        values
            .pop()
            .ok_or_else(|| explain(rusqlite::Error::QueryReturnedNoRows, self.path))
    }

    /// What `convert` makes of each row of a query.
    fn all<T>(
        &self,
        query: &str,
        params: impl Params,
        convert: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.connection
            .prepare_cached(query)
            .and_then(|mut query| query.query_map(params, convert)?.collect())
            .map_err(|error| explain(error, self.path))
    }
}

/// Puts a failure of SQLite in terms that a caller can act on.
fn explain(error: rusqlite::Error, path: &Path) -> Error {
    // A disk with no room for the log's index is reported as an I/O error.
    if error.sqlite_extended_error_code() == Some(ffi::SQLITE_IOERR_SHMSIZE) {
        return Error::DiskFull(path.into());
    }
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => Error::DiskFull(path.into()),
        Some(ErrorCode::ReadOnly) => Error::ReadOnly(path.into()),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            let cancelled = Cancellation::current().check().err();
            cancelled.unwrap_or(Error::Busy("another writer".into()))
        }
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            Error::Io {
                action: "use",
                path: path.into(),
                cause: io::Error::other(error),
            }
        }
        // Our statements are fixed, so any other failure means that the file is not what we wrote.
        _ => damaged(path, &error.to_string()),
    }
}

fn damaged(path: &Path, reason: &str) -> Error {
    Error::Damaged {
        path: path.into(),
        reason: reason.into(),
    }
}
