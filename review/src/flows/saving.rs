//! Creating a flow, and saving its next version.

use std::time::Duration;

use exhibit_capture::FlowDeclaration;
use exhibit_cas::{Digest, Id, Lease};
use schemars::JsonSchema;

use super::{FlowBase, FlowSummary, Known, SavedFlow, files};
use crate::collections::Storage;
use crate::{Error, Result};

const MAX_NAME_BYTES: usize = 200;
const MAX_SLUG_BYTES: usize = 60;
const PATIENCE: Duration = Duration::from_secs(60);

/// What a save changes, and what it started from.
#[derive(Default, JsonSchema)]
pub struct FlowEdit {
    pub source: Option<String>,
    pub name: Option<String>,
    /// A retired flow joins no plan, and stays readable.
    pub retired: Option<bool>,
    pub base_version: Option<u64>,
    /// For one in the repository, whose file may have been edited by hand.
    pub base_hash: Option<Digest>,
}

fn checked_name(name: &str) -> Result<String> {
    let name = name.trim();
    if name.is_empty()
        || name.len() > MAX_NAME_BYTES
        || name.contains(|c: char| c.is_control() || c == '`')
    {
        return Err(Error::Invalid(format!(
            "a flow's name must have 1 to {MAX_NAME_BYTES} bytes, without backticks or control characters"
        )));
    }
    Ok(name.to_owned())
}

/// A slug for `name` that none of the `taken` has.
fn free_slug(name: &str, taken: &[String]) -> String {
    let name = name.to_ascii_lowercase();
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let mut stem = if words.is_empty() {
        "flow".to_owned()
    } else {
        words.join("-")
    };
    stem.truncate(MAX_SLUG_BYTES);
    let mut slug = stem.clone();
    for number in 2.. {
        if !taken.contains(&slug) {
            break;
        }
        slug = format!("{stem}-{number}");
    }
    slug
}

impl FlowBase<'_> {
    /// A file and a head change together, so one process at a time writes either.
    pub(super) fn take_turn(&self) -> Result<Lease> {
        let turn = self.heads.store.lease(
            &format!("flows {}", self.heads.project),
            "another writer of flows",
            PATIENCE,
        )?;
        self.pull()?;
        Ok(turn)
    }

    fn check_source(&self, source: &str) -> Result<()> {
        FlowDeclaration::parse(source)?;
        if self.project.secrets(&[])?.are_in(source.as_bytes()) {
            return Err(Error::Invalid(
                "the source holds a secret that `exhibit.toml` declares in `redact_env`".into(),
            ));
        }
        Ok(())
    }

    /// Repeating a `request_id` gives the same flow.
    pub fn create(
        &self,
        name: &str,
        source: &str,
        storage: Storage,
        request_id: Option<&str>,
        is_trusted: bool,
    ) -> Result<FlowSummary> {
        let name = checked_name(name)?;
        self.check_source(source)?;
        let _turn = self.take_turn()?;
        let id = match request_id {
            Some(request) => Id::derived(&["flow", &self.heads.project, request]),
            None => Id::random(),
        };
        let taken: Vec<String> = self.all()?.iter().map(|known| known.now().slug).collect();
        let saved = SavedFlow {
            slug: free_slug(&name, &taken),
            name,
            source: source.to_owned(),
            version: 1,
            storage,
            retired: false,
            transfer: None,
        };
        if storage == Storage::Repository
            && self.heads.current::<SavedFlow>(&id.to_string())?.is_none()
        {
            files::has_same_text(
                self.project.root(),
                &files::path_of(&saved.slug, id),
                source,
            )?;
        }
        self.heads.advance(&id.to_string(), None, saved.clone())?;

        let known = self.find(&id.to_string())?;
        let first = &known.versions[0].value;
        if (&first.name, &first.source) != (&saved.name, &saved.source) {
            return Err(Error::Conflict(
                "that `request_id` created a flow with another name or source".into(),
            ));
        }
        if is_trusted {
            self.record_trust(id, source)?;
        }
        // The head comes first, so that the file is never taken for one that a person wrote.
        if first.storage == Storage::Repository && known.versions.len() == 1 && known.file.is_none()
        {
            files::create(
                self.project.root(),
                &files::path_of(&first.slug, id),
                source,
            )?;
        }
        self.read(&id.to_string(), None)
    }

    pub fn save(&self, flow: &str, edit: FlowEdit, is_trusted: bool) -> Result<FlowSummary> {
        let _turn = self.take_turn()?;
        let known = self.find(flow)?;
        let now = known.now();
        if now.storage == Storage::Repository && known.file.is_none() && edit.source.is_some() {
            return Err(Error::NotFound(format!(
                "the repository keeps `{}`, and this checkout lacks its file",
                now.slug
            )));
        }
        let mut next = SavedFlow {
            version: now.version + 1,
            transfer: None,
            ..now.clone()
        };
        if let Some(source) = &edit.source {
            self.check_source(source)?;
            next.source.clone_from(source);
        }
        if let Some(name) = &edit.name {
            next.name = checked_name(name)?;
        }
        next.retired = edit.retired.unwrap_or(now.retired);

        let was_trusted = self.is_trusted(&known, &now.source)?;
        if !has_saved(&known, &edit, &next) {
            check_base(&known, &edit)?;
            if self
                .heads
                .advance(&known.id.to_string(), known.head(), next.clone())?
                .is_none()
            {
                return Err(Error::Conflict(format!(
                    "somebody else has just saved the flow `{}`; read it again",
                    now.slug
                )));
            }
        }
        if (is_trusted && edit.source.is_some()) || (was_trusted && next.source == now.source) {
            self.record_trust(known.id, &next.source)?;
        }
        if let Some(file) = known
            .ruling_file()
            .filter(|file| file.source != next.source)
        {
            check_file_base(&known, &edit)?;
            files::replace(self.project.root(), &file.path, &next.source)?;
        }
        self.read(&known.id.to_string(), None)
    }
}

fn hash_of(source: &str) -> Digest {
    Digest::of(source.as_bytes())
}

/// Whether the newest version is this very save, whose reply was lost.
fn has_saved(known: &Known, edit: &FlowEdit, next: &SavedFlow) -> bool {
    let Some(head) = known.head().map(|head| &head.value) else {
        return false;
    };
    let follows_base = match (edit.base_version, edit.base_hash) {
        (Some(base), _) => head.version.checked_sub(1) == Some(base),
        (None, Some(base)) => hash_of(&head.source) != base,
        (None, None) => false,
    };
    follows_base
        && (&head.source, &head.name, head.retired) == (&next.source, &next.name, next.retired)
}

fn check_base(known: &Known, edit: &FlowEdit) -> Result<()> {
    let now = known.now();
    let is_current = match (edit.base_version, edit.base_hash) {
        (_, Some(hash)) if now.storage == Storage::Repository => hash == hash_of(&now.source),
        (Some(version), _) => {
            version == now.version && known.version_with(&now.source) == Some(version)
        }
        _ => {
            let name = if now.storage == Storage::Repository {
                "base_hash"
            } else {
                "base_version"
            };
            return Err(Error::Invalid(format!(
                "a save must name what it started from, in `{name}`"
            )));
        }
    };
    if !is_current {
        return Err(moved_on(&now));
    }
    Ok(())
}

/// A retry finds its version saved. It still must not overwrite a file that was edited since.
fn check_file_base(known: &Known, edit: &FlowEdit) -> Result<()> {
    let now = known.now();
    let is_base = edit.base_hash == Some(hash_of(&now.source))
        || known.versions.iter().any(|saved| {
            Some(saved.value.version) == edit.base_version
                && files::is_same_text(&saved.value.source, &now.source)
        });
    if is_base { Ok(()) } else { Err(moved_on(&now)) }
}

fn moved_on(now: &SavedFlow) -> Error {
    Error::Conflict(format!(
        "the flow `{}` has changed: its last version is {}, and its source has the hash `{}`; read it again",
        now.slug,
        now.version,
        hash_of(&now.source)
    ))
}
