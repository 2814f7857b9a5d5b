//! The tokens that this user has for team servers.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use exhibit_cas::http::private_origin;
use exhibit_cas::{Error, Result, Token, Tokens};
use exhibit_evidence::text;
use serde::{Deserialize, Serialize};

use crate::context::variable;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Credentials {
    version: u64,
    /// By origin.
    #[serde(default)]
    servers: BTreeMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    token: String,
}

/// Looks in the file. `EXHIBIT_TOKEN` outranks it, but only for the `remote` that was named with it:
/// a store may remember other servers.
pub(crate) fn tokens(remote: Option<&str>) -> Tokens {
    let named_origin = remote.and_then(|remote| private_origin(remote).ok());
    Arc::new(move |origin| {
        if let Some(secret) = variable("EXHIBIT_TOKEN")
            && named_origin.as_deref() == Some(origin)
        {
            return checked(&secret, "`EXHIBIT_TOKEN`".into(), origin).map(Some);
        }
        let path = file_path()?;
        let servers = read(&path)?.servers;
        let is_for_it = |name: &str| private_origin(name).is_ok_and(|named| named == origin);
        let Some((_, entry)) = servers.iter().find(|(name, _)| is_for_it(name)) else {
            return Ok(None);
        };
        warn_if_readable_by_others(&path);
        checked(&entry.token, format!("`{}`", path.display()), origin).map(Some)
    })
}

/// Refuses what could not be sent in a header.
pub(crate) fn checked(secret: &str, source: String, origin: &str) -> Result<Token> {
    let secret = secret.trim();
    if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::RemoteConfig {
            remote: origin.into(),
            reason: format!("what came from {source} is no token, which is one word of ASCII"),
        });
    }
    Ok(Token {
        secret: secret.into(),
        source,
    })
}

/// Keeps `token` beside those for other servers, and returns the file's path.
pub(crate) fn keep(origin: &str, token: &str) -> Result<PathBuf> {
    let path = std::path::absolute(file_path()?)?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder).map_err(Error::io("write", folder))?;
    let lock = File::create(path.with_extension("lock")).map_err(Error::io("write", folder))?;
    lock.lock().map_err(Error::io("lock", &path))?;

    let mut credentials = read(&path)?;
    credentials
        .servers
        .retain(|name, _| private_origin(name).ok().as_deref() != Some(origin));
    credentials.servers.insert(
        origin.into(),
        Entry {
            token: token.into(),
        },
    );
    replace(&path, folder, &credentials).map_err(Error::io("write", &path))?;
    Ok(path)
}

/// A temporary file has mode 600 from its start.
fn replace(path: &Path, folder: &Path, credentials: &Credentials) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", serde_json::to_string_pretty(credentials)?)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn file_path() -> Result<PathBuf> {
    if let Some(path) = variable("EXHIBIT_TOKEN_FILE") {
        return Ok(path.into());
    }
    match directories::BaseDirs::new() {
        Some(home) => Ok(home.config_dir().join("exhibit").join("credentials.json")),
        None => Err(Error::Input(io::Error::other(
            "there is no home directory, so `EXHIBIT_TOKEN_FILE` must name the file of tokens",
        ))),
    }
}

fn read(path: &Path) -> Result<Credentials> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        result => result.map_err(Error::io("read", path))?,
    };
    if bytes.is_empty() {
        return Ok(Credentials {
            version: VERSION,
            servers: BTreeMap::new(),
        });
    }
    // The parser's own message could quote a token.
    let credentials: Credentials =
        serde_json::from_str(&text::decode(&bytes)).map_err(|error| {
            let reason = format!("it is no file of tokens, from line {} on", error.line());
            Error::io("read", path)(io::Error::other(reason))
        })?;
    if credentials.version > VERSION {
        return Err(Error::NewerFormat {
            what: format!("`{}`", path.display()),
            version: credentials.version,
        });
    }
    Ok(credentials)
}

fn warn_if_readable_by_others(path: &Path) {
    static WARNING: Once = Once::new();
    if is_readable_by_others(path) {
        let path = path.display();
        WARNING.call_once(|| {
            let _ = writeln!(
                io::stderr(),
                "warning: others can read the tokens in `{path}`; run `chmod 600` on it"
            );
        });
    }
}

#[cfg(unix)]
fn is_readable_by_others(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;

    path.metadata()
        .is_ok_and(|metadata| metadata.permissions().mode() & 0o044 != 0)
}

#[cfg(not(unix))]
fn is_readable_by_others(_: &Path) -> bool {
    false
}
