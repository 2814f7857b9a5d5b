//! Reading remote objects on demand, through the cache. Only proved bytes enter it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use crate::cache::{Incoming, open_cached};
use crate::db::Location;
use crate::durable::{self, PRIVATE_FILE};
use crate::remote::{FileName, RemoteFile};
use crate::source::{FileSource, Identity, ObjectSpan};
use crate::{Digest, Error, Object, Result, Store};

/// How a remote object will be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// All of it, so it goes into the cache if it fits there.
    Whole,
    /// Little of it, so only the frames that are read are fetched.
    Ranges,
}

/// The objects to fetch from one file.
struct FileFetch {
    file: RemoteFile,
    wanted: Vec<ObjectSpan>,
}

/// What to fetch of some objects.
struct FetchPlan {
    files: BTreeMap<FileName, FileFetch>,
    /// Whether the cache has room for all of them.
    is_whole: bool,
}

impl Store {
    /// Opens an object that is not local, from the cache or from the first location that has it.
    pub(crate) fn open_remote(&self, digest: &Digest, access: Access) -> Result<Object> {
        let locations = self.database.read(|sql| sql.locations(digest))?;
        if locations.is_empty() {
            return Err(Error::Missing(*digest));
        }
        if let Some(object) = self.open_fetched(digest) {
            return Ok(object);
        }
        match self.open_at_any(digest, &locations, access) {
            Err(error)
                if is_fault_of_one_file(&error) && self.locate_again(&locations[0]).is_ok() =>
            {
                let locations = self.database.read(|sql| sql.locations(digest))?;
                self.open_at_any(digest, &locations, access)
            }
            result => result,
        }
    }

    /// A push may have written a record's file again, with what it had borrowed.
    fn locate_again(&self, location: &Location) -> Result<()> {
        let holder = &location.holder;
        match self.remote_named(&location.remote)?.offer(holder)? {
            Some(offer) if *offer.record() == self.record(holder)? => self
                .database
                .write(|sql| sql.mark_remote(holder, &location.remote, &offer.parts)),
            _ => Err(Error::NoRecord(holder.clone())),
        }
    }

    fn open_at_any(
        &self,
        digest: &Digest,
        locations: &[Location],
        access: Access,
    ) -> Result<Object> {
        let mut first_error = None;
        for location in locations {
            match self.open_at(digest, location, access) {
                Err(error) if is_fault_of_one_file(&error) => {
                    first_error.get_or_insert(error);
                }
                result => return result,
            }
        }
        Err(first_error.unwrap_or(Error::Missing(*digest)))
    }

    fn open_at(&self, digest: &Digest, location: &Location, access: Access) -> Result<Object> {
        let source = self.file_at(location)?.source(location.span.clone());
        // A remote file is written once, so it has no identity to watch.
        let object = self.open_source(digest, Arc::new(source), Identity::default())?;
        if access == Access::Ranges || object.stored_len() > self.options.cache_bytes {
            return Ok(object);
        }
        let incoming = self.stage_fetched(&object)?;
        self.admit_to_cache(vec![incoming], None)?;
        Ok(self.open_fetched(digest).unwrap_or(object))
    }

    /// Opens the cached object, if there is a sound one. A damaged one is dropped, to be fetched again.
    fn open_fetched(&self, digest: &Digest) -> Option<Object> {
        let path = self.layout.fetched_object(digest);
        let file = open_cached(&path)?;
        let Ok(object) = self.prove_fetched(digest, file, &path) else {
            let _ = fs::remove_file(&path);
            return None;
        };
        Some(object)
    }

    fn prove_fetched(&self, digest: &Digest, file: File, path: &Path) -> Result<Object> {
        let identity = Identity::of_file(&file, path)?.ignoring_touches();
        let source = FileSource::whole(file, path.into(), identity.len);
        let object = self.open_source(digest, Arc::new(source), identity)?;
        object.verify()?;
        Ok(object)
    }

    /// Fills the cache with as many of these objects as it has room for, in few requests. Returns
    /// whether none is left on a remote.
    pub(crate) fn fetch_together(&self, digests: &[Digest]) -> Result<bool> {
        let FetchPlan {
            files,
            mut is_whole,
        } = self.plan_fetches(digests)?;
        for FileFetch { file, wanted } in files.into_values() {
            let mut incoming = Vec::new();
            let outcome = file.fetch_objects(wanted, |object| {
                incoming.push(self.stage_fetched(&object)?);
                Ok(())
            });
            // What arrived before a failure is proved, and worth keeping.
            self.admit_to_cache(incoming, None)?;
            // Opening the object will try its other locations, and report what is left.
            match outcome {
                Ok(()) => {}
                Err(error) if is_fault_of_one_file(&error) => is_whole = false,
                Err(error) => return Err(error),
            }
        }
        Ok(is_whole)
    }

    /// Chooses the remote objects that fit in the cache together, and groups by file those it lacks.
    fn plan_fetches(&self, digests: &[Digest]) -> Result<FetchPlan> {
        let distinct: BTreeSet<&Digest> = digests.iter().collect();
        let mut room_bytes = self.options.cache_bytes;
        let mut plan = FetchPlan {
            files: BTreeMap::new(),
            is_whole: true,
        };
        for digest in distinct {
            let Some(location) = self.location_to_fetch(digest)? else {
                continue;
            };
            let stored_bytes = location.span.end - location.span.start;
            if stored_bytes > room_bytes {
                plan.is_whole = false;
                continue;
            }
            room_bytes -= stored_bytes;
            // Opening it also marks it as used, so what is fetched now does not push it out.
            if open_cached(&self.layout.fetched_object(digest)).is_some() {
                continue;
            }
            let file = self.file_at(&location)?;
            let fetch = plan.files.entry(location.file).or_insert(FileFetch {
                file,
                wanted: Vec::new(),
            });
            fetch.wanted.push(ObjectSpan {
                digest: *digest,
                span: location.span,
            });
        }
        Ok(plan)
    }

    /// The newest location of an object, unless it is local.
    fn location_to_fetch(&self, digest: &Digest) -> Result<Option<Location>> {
        self.database.read(|sql| {
            if sql.is_local(digest)? {
                return Ok(None);
            }
            Ok(sql.locations(digest)?.into_iter().next())
        })
    }

    /// Copies a remote object beside the cache's files, proving it on the way.
    fn stage_fetched(&self, object: &Object) -> Result<Incoming> {
        let target = self.layout.fetched_object(&object.digest());
        let mut file = durable::stage_file(&self.layout.fetched(), PRIVATE_FILE)?;
        object.copy_stored(&mut file, &Error::io("write", &target))?;
        self.report_progress(object.size());
        Ok(Incoming {
            staged: file.into_temp_path(),
            target,
        })
    }

    fn file_at(&self, location: &Location) -> Result<RemoteFile> {
        Ok(self
            .remote_named(&location.remote)?
            .file(location.file.clone()))
    }
}

/// Whether another file that holds the same object may still serve.
fn is_fault_of_one_file(error: &Error) -> bool {
    matches!(error, Error::Expired { .. } | Error::Corrupt { .. })
}
