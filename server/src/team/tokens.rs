//! Personal tokens. Each is a file, named by the token's hash, that says what it grants.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use exhibit_cas::{Digest, Error, ErrorCode, NewFile, Timestamp};
use exhibit_service::{Failure, Result, Scope};
use serde::{Deserialize, Serialize};

use crate::web::random_text;

/// Tells a personal token from the issuer's, and lets a scanner find one that has leaked.
pub(super) const PREFIX: &str = "exh_";
const SECRET_BYTES: usize = 32;
const MAX_NAME_BYTES: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grant {
    pub name: String,
    pub scopes: Vec<Scope>,
    /// The only one that it reaches, if there is one.
    pub collection: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Grant {
    pub fn has_expired(&self) -> bool {
        self.expires_at <= Timestamp::now()
    }
}

/// A folder of tokens. A server reads it at each request, so a change needs no restart.
pub struct TokenFiles {
    pub folder: PathBuf,
}

impl TokenFiles {
    /// Returns the token itself, which nothing keeps.
    pub fn create(&self, grant: &Grant) -> Result<String> {
        let name = &grant.name;
        if name.trim().is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control)
        {
            return Err(Failure::invalid(format!(
                "a token's name must have 1 to {MAX_NAME_BYTES} bytes, and no control characters"
            )));
        }
        let _turn = self.lock().map_err(Error::io("write", &self.folder))?;
        if self.list()?.iter().any(|other| other.name == *name) {
            let message = format!(
                "a token is named `{name}` already; revoke it first, or choose another name"
            );
            return Err(Failure::new(ErrorCode::Conflict, message));
        }

        let token = format!("{PREFIX}{}", random_text(SECRET_BYTES)?);
        let path = self.path_of(&Digest::of(token.as_bytes()));
        let mut file = NewFile::create(&path, 0o600)?;
        let text = serde_json::to_string(grant).expect("a grant is plain data");
        writeln!(file, "{text}").map_err(Error::io("write", &path))?;
        file.finish()?;
        Ok(token)
    }

    /// By name.
    pub fn list(&self) -> Result<Vec<Grant>> {
        let mut grants: Vec<Grant> = self.all()?.into_iter().map(|(_, grant)| grant).collect();
        grants.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(grants)
    }

    /// A name that no token has is an error, lest a slip of the keys leave a token in force.
    pub fn revoke(&self, name: &str) -> Result<()> {
        let mut named = self.all()?;
        named.retain(|(_, grant)| grant.name == name);
        if named.is_empty() {
            let message =
                format!("no token is named `{name}`; `exhibit token list` has their names");
            return Err(Failure::new(ErrorCode::NotFound, message));
        }
        for (path, _) in named {
            fs::remove_file(&path).map_err(Error::io("remove", &path))?;
        }
        // A crash must not bring it back.
        #[cfg(unix)]
        File::open(&self.folder)
            .and_then(|folder| folder.sync_all())
            .map_err(Error::io("write", &self.folder))?;
        Ok(())
    }

    pub(super) fn find(&self, hash: &Digest) -> Result<Option<Grant>> {
        read(&self.path_of(hash))
    }

    fn all(&self) -> Result<Vec<(PathBuf, Grant)>> {
        let mut all = Vec::new();
        if !self.folder.exists() {
            return Ok(all);
        }
        for entry in fs::read_dir(&self.folder).map_err(Error::io("list", &self.folder))? {
            let path = entry.map_err(Error::io("list", &self.folder))?.path();
            if path
                .extension()
                .is_some_and(|extension| extension == "json")
                && let Some(grant) = read(&path)?
            {
                all.push((path, grant));
            }
        }
        Ok(all)
    }

    fn path_of(&self, hash: &Digest) -> PathBuf {
        self.folder.join(format!("{}.json", hash.hex()))
    }

    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        let file = File::create(self.folder.join(".lock"))?;
        file.lock()?;
        Ok(file)
    }
}

fn read(path: &Path) -> Result<Option<Grant>> {
    match fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map(Some).map_err(|error| {
            let message = format!(
                "`{}` is not a token's file, so remove it: {error}",
                path.display()
            );
            Failure::new(ErrorCode::Corrupt, message)
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", path)(error).into()),
    }
}
