//! Moves a flow between the knowledge base and the repository.
//!
//! The move takes effect in one write, the flow's next head, which names the transfer. All before that can be
//! cancelled, and each step looks at the files afresh, so any step can be repeated after a crash.

use exhibit_capture::RecordKind;
use exhibit_cas::{Digest, Id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FlowBase, Known, SavedFlow, files};
use crate::collections::Storage;
use crate::heads::{Value, Version};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TransferState {
    Previewed,
    Staged,
    Committed,
    Cancelled,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Transfer {
    flow_id: Id,
    to: Storage,
    /// The number of the flow's head at the preview.
    pin: u64,
    path: String,
    source: String,
    /// Whether the file was there at the preview, and so is not ours to take away.
    had_file: bool,
    state: TransferState,
}

impl Value for Transfer {
    const KIND: RecordKind = RecordKind::Transfer;
    const IS_SHARED: bool = false;
}

#[derive(Serialize, JsonSchema)]
pub struct TransferView {
    pub transfer_id: Id,
    pub flow_id: Id,
    pub to: Storage,
    pub state: TransferState,
    /// The flow's file, from the checkout's root.
    pub path: String,
    pub source_hash: Digest,
    /// Whether that file is `absent`, the `same` or `different`.
    pub file: &'static str,
    /// Whether the checked-out commit has it, with the same text.
    pub in_git: bool,
    /// Where the flow is kept now.
    pub storage: Storage,
    pub next: String,
}

/// A transfer, with its flow as that is now.
struct Opened {
    id: Id,
    record: Version<Transfer>,
    known: Known,
}

impl Opened {
    fn state(&self) -> TransferState {
        let has_moved = self
            .known
            .versions
            .iter()
            .any(|saved| saved.value.transfer == Some(self.id));
        if has_moved {
            TransferState::Committed
        } else {
            self.record.value.state
        }
    }

    fn refuse(&self, step: &str) -> Error {
        Error::Conflict(format!(
            "the move is {}, so it cannot be {step}",
            self.state()
        ))
    }

    fn check_unchanged(&self) -> Result<()> {
        let transfer = &self.record.value;
        if self.known.head().map_or(0, |head| head.number) != transfer.pin
            || self.known.now().source != transfer.source
        {
            return Err(Error::Conflict(
                "the flow has changed since the preview; cancel this move, and preview another"
                    .into(),
            ));
        }
        Ok(())
    }
}

impl FlowBase<'_> {
    fn open_transfer(&self, id: Id) -> Result<Opened> {
        let Some(record) = self.heads.current::<Transfer>(&id.to_string())? else {
            return Err(Error::NotFound(format!("no move has the id `{id}`")));
        };
        Ok(Opened {
            id,
            known: self.find(&record.value.flow_id.to_string())?,
            record,
        })
    }

    fn set_state(&self, opened: &Opened, state: TransferState) -> Result<()> {
        if opened.record.value.state != state {
            let next = Transfer {
                state,
                ..opened.record.value.clone()
            };
            self.heads
                .advance(&opened.record.name, Some(&opened.record), next)?;
        }
        Ok(())
    }

    /// Says what a move would do. It changes neither the flow nor the checkout.
    pub fn preview_move(&self, flow: &str, to: Storage) -> Result<TransferView> {
        let _turn = self.take_turn()?;
        let known = self.find(flow)?;
        let now = known.now();
        if now.storage == to {
            return Err(Error::Invalid(format!(
                "the flow `{}` is kept there already",
                now.slug
            )));
        }
        if self.project.git().is_none() || (to == Storage::KnowledgeBase && known.file.is_none()) {
            return Err(Error::Invalid(format!(
                "moving `{}` needs a Git checkout that can have its file",
                now.slug
            )));
        }
        let path = match &known.file {
            Some(file) => file.path.clone(),
            None => files::path_of(&now.slug, known.id),
        };
        let transfer = Transfer {
            flow_id: known.id,
            to,
            pin: known.head().map_or(0, |head| head.number),
            had_file: files::has_same_text(self.project.root(), &path, &now.source)?,
            path,
            source: now.source,
            state: TransferState::Previewed,
        };
        let id = Id::random();
        self.heads.advance(&id.to_string(), None, transfer)?;
        self.inspect_move(id)
    }

    /// Puts the copy in its new place. The old one still rules.
    pub fn stage_move(&self, id: Id) -> Result<TransferView> {
        let _turn = self.take_turn()?;
        let opened = self.open_transfer(id)?;
        let transfer = &opened.record.value;
        match opened.state() {
            TransferState::Cancelled => return Err(opened.refuse("staged")),
            TransferState::Committed => return self.inspect_move(id),
            TransferState::Previewed | TransferState::Staged => opened.check_unchanged()?,
        }
        if transfer.to == Storage::Repository {
            files::create(self.project.root(), &transfer.path, &transfer.source)?;
        }
        self.set_state(&opened, TransferState::Staged)?;
        self.inspect_move(id)
    }

    pub fn commit_move(&self, id: Id) -> Result<TransferView> {
        let _turn = self.take_turn()?;
        let opened = self.open_transfer(id)?;
        let (transfer, known) = (&opened.record.value, &opened.known);
        match opened.state() {
            TransferState::Previewed | TransferState::Cancelled => {
                return Err(opened.refuse("committed"));
            }
            TransferState::Committed => return self.inspect_move(id),
            TransferState::Staged => opened.check_unchanged()?,
        }
        let has_file = files::has_same_text(self.project.root(), &transfer.path, &transfer.source)?;
        if transfer.to == Storage::Repository
            && !(has_file && files::is_committed(&self.project, &transfer.path, &transfer.source))
        {
            return Err(Error::Conflict(format!(
                "commit `{}` to Git first; until then the shared copy rules",
                transfer.path
            )));
        }

        let mut moved = SavedFlow {
            storage: transfer.to,
            transfer: Some(id),
            ..known.now()
        };
        if known.version_with(&moved.source) != Some(moved.version) {
            moved.version += 1;
        }
        if self.is_trusted(known, &moved.source)? {
            self.record_trust(known.id, &moved.source)?;
        }
        if self
            .heads
            .advance(&known.id.to_string(), known.head(), moved)?
            .is_none()
        {
            return Err(Error::Conflict(
                "somebody else has just saved the flow; cancel this move, and preview another"
                    .into(),
            ));
        }
        self.inspect_move(id)
    }

    /// Takes a staged file away again, unless somebody has edited or committed it.
    pub fn cancel_move(&self, id: Id) -> Result<TransferView> {
        let _turn = self.take_turn()?;
        let opened = self.open_transfer(id)?;
        let transfer = &opened.record.value;
        match opened.state() {
            TransferState::Committed => return Err(opened.refuse("cancelled")),
            TransferState::Cancelled => return self.inspect_move(id),
            TransferState::Previewed | TransferState::Staged => {}
        }
        let is_ours = !transfer.had_file
            && opened.known.ruling_file().is_none()
            && files::read(self.project.root(), &transfer.path)?.as_ref() == Some(&transfer.source)
            && !files::is_committed(&self.project, &transfer.path, &transfer.source);
        if is_ours {
            files::remove(self.project.root(), &transfer.path)?;
        }
        self.set_state(&opened, TransferState::Cancelled)?;
        self.inspect_move(id)
    }

    pub fn inspect_move(&self, id: Id) -> Result<TransferView> {
        let opened = self.open_transfer(id)?;
        let state = opened.state();
        let is_stale = opened.check_unchanged().is_err();
        let Transfer {
            flow_id,
            to,
            path,
            source,
            ..
        } = opened.record.value;
        let in_git = files::is_committed(&self.project, &path, &source);
        let file = match files::read(self.project.root(), &path)? {
            None => "absent",
            Some(found) if files::is_same_text(&found, &source) => "same",
            Some(_) => "different",
        };
        let next = match state {
            TransferState::Committed if to == Storage::KnowledgeBase && file != "absent" => {
                format!("delete `{path}`, which no longer runs")
            }
            TransferState::Committed | TransferState::Cancelled => "nothing".to_owned(),
            _ if is_stale || file == "different" => {
                "cancel the move, since the flow or its file has changed".to_owned()
            }
            TransferState::Staged if file == "same" && (in_git || to == Storage::KnowledgeBase) => {
                "commit the move".to_owned()
            }
            TransferState::Staged if file == "same" => {
                format!("commit `{path}` to Git, and then commit the move")
            }
            TransferState::Previewed | TransferState::Staged => "stage the move".to_owned(),
        };
        Ok(TransferView {
            transfer_id: id,
            flow_id,
            to,
            state,
            path,
            source_hash: Digest::of(source.as_bytes()),
            file,
            in_git,
            storage: opened.known.now().storage,
            next,
        })
    }
}
