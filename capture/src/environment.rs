//! The environment variables that a library is handed, so that it reads none itself.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const HOME_VARIABLE: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

/// A fixed set of environment variables, and the home directory. It is cheap to clone.
///
/// It decides what is looked up, and not what a child process inherits.
#[derive(Clone)]
pub struct Environment {
    variables: Arc<HashMap<OsString, OsString>>,
    home: Option<PathBuf>,
}

impl Environment {
    /// The value of `name`, unless it is unset, empty or not Unicode.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let value = self.raw_variable(name)?.to_str()?;
        if value.is_empty() { None } else { Some(value) }
    }

    /// The value of `name`, exactly as it was set.
    pub fn raw_variable(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(&lookup_key(name.into()))?;
        Some(value)
    }

    /// The user's home directory.
    pub fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }
}

/// A snapshot of this process's variables. Nothing else in the crate reads them.
impl Default for Environment {
    fn default() -> Self {
        Self {
            // This asks the system where no variable names the directory.
            home: std::env::home_dir(),
            ..std::env::vars_os().collect()
        }
    }
}

/// Only the given variables. Where a name comes twice the first value counts, as with `getenv`.
impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut variables: HashMap<OsString, OsString> = HashMap::new();
        for (name, value) in pairs {
            variables
                .entry(lookup_key(name.into()))
                .or_insert(value.into());
        }
        Self {
            home: variables.get(OsStr::new(HOME_VARIABLE)).map(PathBuf::from),
            variables: Arc::new(variables),
        }
    }
}

/// Shows no value, since any may be a secret.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").finish_non_exhaustive()
    }
}

/// Windows ignores the case of a variable's name.
fn lookup_key(name: OsString) -> OsString {
    if cfg!(windows) {
        name.to_ascii_uppercase()
    } else {
        name
    }
}

/// Keeps what `exhibit` signs, pushes and posts with from a program that the checkout chose.
pub(crate) fn remove_own_secrets(command: &mut std::process::Command) {
    for name in [
        "EXHIBIT_SIGNING_KEY",
        "EXHIBIT_TOKEN",
        "EXHIBIT_TOKEN_FILE",
        "EXHIBIT_FORGE_TOKEN",
    ] {
        command.env_remove(name);
    }
}
