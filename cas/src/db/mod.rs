//! The SQLite database. All SQL is in this module, and none of it is built from a caller's text.

mod objects;
mod records;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

pub(crate) use objects::{Location, ObjectRow, Stored};

use crate::layout::FORMAT_VERSION;
use crate::{Error, Result, lock};

/// A pool of connections. None holds a lock while it is idle.
pub(crate) struct Database {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

/// A connection, in a transaction if it came from [`Database::write`].
pub(crate) struct Sql<'a> {
    connection: &'a Connection,
    path: &'a Path,
}

/// Many small reads in few transactions, since starting one costs more than a look-up. What they see
/// may be a little out of date.
pub(crate) struct Snapshots<'a> {
    database: &'a Database,
    /// For each worker thread, a connection in a transaction, and how many more reads that is for.
    slots: Vec<Mutex<Option<(Connection, u32)>>>,
}

impl<'a> Snapshots<'a> {
    /// An open transaction keeps the log from being reset, so none lasts longer than this.
    const READS: u32 = 256;

    pub(crate) fn new(database: &'a Database) -> Self {
        Self {
            database,
            slots: (0..rayon::current_num_threads())
                .map(|_| Mutex::default())
                .collect(),
        }
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        let Some(slot) = rayon::current_thread_index().and_then(|index| self.slots.get(index))
        else {
            return self.database.read(work);
        };
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let (connection, reads_left) = slot
            .take()
            .map_or_else(|| self.database.connection().map(|fresh| (fresh, 0)), Ok)?;
        let sql = Sql {
            connection: &connection,
            path: &self.database.path,
        };
        if reads_left == 0 {
            let start = if connection.is_autocommit() {
                "BEGIN"
            } else {
                "COMMIT; BEGIN"
            };
            connection
                .execute_batch(start)
                .map_err(|error| explain(error, sql.path))?;
        }
        let result = work(&sql);
        *slot = Some((connection, reads_left.checked_sub(1).unwrap_or(Self::READS)));
        result
    }
}

impl Drop for Snapshots<'_> {
    fn drop(&mut self) {
        let open = self
            .slots
            .drain(..)
            .filter_map(|slot| slot.into_inner().ok().flatten());
        self.database.idle().extend(
            open.map(|(connection, _)| connection)
                .filter(|connection| connection.execute_batch("COMMIT").is_ok()),
        );
    }
}

/// Creates the database, unless an earlier attempt got that far.
pub(crate) fn create(path: &Path) -> Result<()> {
    let create = || {
        let connection = Connection::open(path)?;
        if connection.query_one("PRAGMA user_version", [], |row| row.get::<_, u64>(0))? == 0 {
            connection.execute_batch(&format!(
                "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
                 BEGIN; {} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;",
                include_str!("schema.sql")
            ))?;
        }
        Ok(())
    };
    create().map_err(|error| explain(error, path))
}

impl Database {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let damaged = |reason: &str| Error::Damaged {
            path: path.clone(),
            reason: reason.into(),
        };
        // SQLite would take an empty file for a new database, and discard the log beside it. The file
        // is only measured: closing a second handle on it would drop this process's POSIX locks.
        match std::fs::metadata(&path) {
            Ok(metadata) if metadata.len() == 0 => return Err(damaged("it is empty")),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                return Err(damaged("it is missing"));
            }
            _ => {}
        }
        let database = Self {
            path: path.clone(),
            idle: Mutex::default(),
        };
        match database.read(|sql| sql.one("PRAGMA user_version", []))? {
            FORMAT_VERSION => Ok(database),
            0 => Err(damaged("it has no format version")),
            version => Err(Error::NewerFormat {
                what: format!("the database `{}`", path.display()),
                version,
            }),
        }
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        self.with(|connection| {
            work(&Sql {
                connection,
                path: &self.path,
            })
        })
    }

    /// Runs `work` in one transaction, which is on the disk when this returns.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        self.with(|connection| {
            // A transaction that began as a reader cannot wait to become a writer: it just fails.
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate);
            let transaction = transaction.map_err(|error| explain(error, &self.path))?;
            let result = work(&Sql {
                connection: &transaction,
                path: &self.path,
            })?;
            transaction
                .commit()
                .map_err(|error| explain(error, &self.path))?;
            Ok(result)
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection()?;
        let result = work(&mut connection);
        self.idle().push(connection);
        result
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connection(&self) -> Result<Connection> {
        let pooled = self.idle().pop();
        pooled.map_or_else(|| self.connect(), Ok)
    }

    fn connect(&self) -> Result<Connection> {
        let open = |name: &Path, flags: OpenFlags| {
            let connection =
                Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
            connection.busy_timeout(lock::PATIENCE)?;
            connection.execute_batch(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;
                 PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 67108864;",
            )?;
            Ok(connection)
        };
        open(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)
            .or_else(|error: rusqlite::Error| {
                // Reading in WAL mode makes a file beside the database. Where that cannot be done and
                // no log is waiting, the database alone is the whole truth.
                let mut log = std::fs::File::open(self.path.with_extension("db-wal")).into_iter();
                if log.any(|mut log| log.read(&mut [0]).is_ok_and(|count| count > 0))
                    || !cannot_write(&error)
                {
                    return Err(error);
                }
                let name = self
                    .path
                    .to_string_lossy()
                    .replace('%', "%25")
                    .replace('?', "%3F")
                    .replace('#', "%23");
                open(
                    Path::new(&format!("file:{name}?immutable=1")),
                    OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
                )
            })
            .map_err(|error| explain(error, &self.path))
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

    /// Gives free pages back to the file system.
    pub(crate) fn shrink(&self) -> Result<()> {
        self.all("PRAGMA incremental_vacuum", [], |_| Ok(()))
            .map(drop)
    }

    fn run(&self, statement: &str, params: impl rusqlite::Params) -> Result<usize> {
        let result = self
            .connection
            .prepare_cached(statement)
            .and_then(|mut statement| statement.execute(params));
        result.map_err(|error| explain(error, self.path))
    }

    fn one<T: rusqlite::types::FromSql>(
        &self,
        query: &str,
        params: impl rusqlite::Params,
    ) -> Result<T> {
        self.all(query, params, |row| row.get(0))?
            .pop()
            .ok_or_else(|| explain(rusqlite::Error::QueryReturnedNoRows, self.path))
    }

    fn all<T>(
        &self,
        query: &str,
        params: impl rusqlite::Params,
        convert: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self
            .connection
            .prepare_cached(query)
            .and_then(|mut query| query.query_map(params, convert)?.collect());
        rows.map_err(|error| explain(error, self.path))
    }
}

fn cannot_write(error: &rusqlite::Error) -> bool {
    use ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
    matches!(
        error.sqlite_error_code(),
        Some(CannotOpen | DiskFull | ReadOnly | SystemIoFailure)
    )
}

fn explain(error: rusqlite::Error, path: &Path) -> Error {
    let no_room_for_index =
        error.sqlite_extended_error_code() == Some(rusqlite::ffi::SQLITE_IOERR_SHMSIZE);
    match error.sqlite_error_code() {
        _ if no_room_for_index => Error::DiskFull(path.into()),
        Some(ErrorCode::DiskFull) => Error::DiskFull(path.into()),
        Some(ErrorCode::ReadOnly) => Error::ReadOnly(path.into()),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            Error::Busy("another writer".into())
        }
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            Error::Io {
                action: "use",
                path: path.into(),
                cause: std::io::Error::other(error),
            }
        }
        // Our statements are fixed, so any other failure means that the file is not what we wrote.
        _ => Error::Damaged {
            path: path.into(),
            reason: error.to_string(),
        },
    }
}
