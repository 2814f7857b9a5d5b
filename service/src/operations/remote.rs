//! A team server's side of its clients' remote. A client proves whatever it reads here.

use std::fs::File;

use exhibit_capture::RecordKind;
use exhibit_cas::{ErrorCode, MAX_RANGE_BYTES, Parcel, Presence, Record};
use exhibit_review::host::Part;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Access, Call, Failure, Operation, Result, memory};

const MAX_PATH_BYTES: usize = 512;

/// A file or a folder of the remote.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RemotePath {
    pub part: Part,
    /// What follows `v1/`.
    pub path: String,
}

impl RemotePath {
    fn parts(&self) -> Result<Vec<&str>> {
        let parts: Vec<&str> = self.path.split('/').collect();
        let is_plain = |part: &&str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        if self.path.len() > MAX_PATH_BYTES || parts.len() < 2 || !parts.iter().all(is_plain) {
            return Err(Failure::invalid("`path` is no path of a remote"));
        }
        Ok(parts)
    }

    /// What `read` finds at it, if the caller may see that.
    fn read<T>(
        &self,
        call: &Call,
        read: impl FnOnce(&exhibit_cas::Remote, &[&str]) -> exhibit_cas::Result<Option<T>>,
    ) -> Result<T> {
        let workspace = call.workspace()?;
        let host = workspace.host()?;
        let parts = self.parts()?;
        let mut found = None;
        if host.shows(self.part, &parts)? {
            found = read(&host.remote(self.part), &parts)?;
        }
        found.ok_or_else(|| Failure::new(ErrorCode::NotFound, "the remote has no such file"))
    }
}

/// Lists the paths under a folder of the remote.
#[derive(JsonSchema)]
pub struct ListRemote(pub RemotePath);

impl Operation for ListRemote {
    const NAME: &str = "list_remote";
    const ACCESS: Access = Access::Read;
    type Reply = Vec<Vec<String>>;

    fn perform(self, call: &Call) -> Result<Vec<Vec<String>>> {
        call.service.share_own()?;
        Ok(call
            .workspace()?
            .host()?
            .list(self.0.part, &self.0.parts()?)?)
    }
}

/// Gives the length of a file of the remote.
#[derive(JsonSchema)]
pub struct MeasureRemote(pub RemotePath);

#[derive(Serialize, JsonSchema)]
pub struct RemoteSize {
    bytes: u64,
}

impl Operation for MeasureRemote {
    const NAME: &str = "measure_remote";
    const ACCESS: Access = Access::Read;
    type Reply = RemoteSize;

    fn perform(self, call: &Call) -> Result<RemoteSize> {
        let bytes = self.0.read(call, |remote, path| remote.size_of(path))?;
        Ok(RemoteSize { bytes })
    }
}

/// Reads a record's body or a file of the index, or else a stretch of a record's file.
#[derive(JsonSchema)]
pub struct ReadRemote {
    pub file: RemotePath,
    /// Its start and its length.
    pub stretch: Option<(u64, u64)>,
}

impl Operation for ReadRemote {
    const NAME: &str = "read_remote";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::STREAMING_BYTES;
    type Reply = Vec<u8>;

    fn perform(self, call: &Call) -> Result<Vec<u8>> {
        match self.stretch {
            None if !self.file.path.starts_with("objects/") => {
                self.file.read(call, |remote, path| remote.small_file(path))
            }
            Some((start, length @ 1..=MAX_RANGE_BYTES)) if start < u64::MAX - length => {
                self.file.read(call, |remote, path| {
                    remote.range_of(path, start..start + length)
                })
            }
            _ => Err(Failure::invalid(format!(
                "a record's file is read in ranges of 1 to {MAX_RANGE_BYTES} bytes"
            ))),
        }
    }
}

/// What it takes to add `record` to the remote.
fn access_for(record: &Record) -> Access {
    match RecordKind::of(&record.key) {
        Some(RecordKind::Annotation) => Access::Annotate,
        Some(RecordKind::Decision | RecordKind::Baseline) => Access::Decide,
        _ => Access::Publish,
    }
}

/// Refuses whoever could add no record of any kind.
fn require_some_write(call: &Call) -> Result<()> {
    let role = call.caller.role;
    if role.permits(Access::Annotate) || role.permits(Access::Decide) {
        return Ok(());
    }
    role.require(Access::Publish, "push")
}

fn require_access(call: &Call, record: &Record) -> Result<()> {
    let kind = RecordKind::of(&record.key).map_or("record", |kind| kind.into_str());
    call.caller
        .role
        .require(access_for(record), &format!("push of a {kind}"))
}

/// Says whether a record must be sent. One that must needs the access of its kind.
#[derive(JsonSchema)]
pub struct OfferRecord {
    pub part: Part,
    pub body: Vec<u8>,
}

#[derive(Serialize, JsonSchema)]
pub struct OfferedRecord {
    wanted: bool,
}

impl Operation for OfferRecord {
    const NAME: &str = "offer_record";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::STREAMING_BYTES;
    type Reply = OfferedRecord;

    fn perform(self, call: &Call) -> Result<OfferedRecord> {
        require_some_write(call)?;
        let record = Parcel::parse_record(&self.body)?;
        let wanted = match call.workspace()?.host()?.settle(self.part, &record)? {
            Presence::Current => false,
            // Whoever pushes only a note cannot renew the review that it is on, and need not.
            Presence::Aged => call.caller.role.permits(access_for(&record)),
            Presence::Absent | Presence::Cut => {
                require_access(call, &record)?;
                true
            }
        };
        Ok(OfferedRecord { wanted })
    }
}

/// Gives a nameless file on the store's disk, to receive a parcel in.
#[derive(JsonSchema)]
pub struct StartParcel;

#[derive(Serialize, JsonSchema)]
pub struct StartedParcel {
    #[serde(skip)]
    pub file: File,
}

impl Operation for StartParcel {
    const NAME: &str = "start_parcel";
    const ACCESS: Access = Access::Read;
    type Reply = StartedParcel;

    fn perform(self, call: &Call) -> Result<StartedParcel> {
        require_some_write(call)?;
        Ok(StartedParcel {
            file: call.workspace()?.store().scratch_file()?,
        })
    }
}

/// Proves a record and all of its objects, and adds it to the remote. It needs the access of its kind.
#[derive(JsonSchema)]
pub struct TakeParcel {
    pub part: Part,
    #[schemars(skip)]
    pub file: File,
}

#[derive(Serialize, JsonSchema)]
pub struct TakenParcel {
    new: bool,
}

impl Operation for TakeParcel {
    const NAME: &str = "take_parcel";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = TakenParcel;

    fn perform(self, call: &Call) -> Result<TakenParcel> {
        let take = || {
            let parcel = Parcel::open(self.file)?;
            require_access(call, parcel.record())?;
            Ok(call.workspace()?.host()?.take(self.part, &parcel)?)
        };
        match take() {
            Ok(new) => Ok(TakenParcel { new }),
            // The damage is in what was sent, and not in the server.
            Err(Failure {
                code: ErrorCode::Corrupt | ErrorCode::Missing,
                message,
            }) => Err(Failure::new(ErrorCode::InvalidPack, message)),
            Err(failure) => Err(failure),
        }
    }
}
