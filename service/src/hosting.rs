//! The service as a team server has it: with no checkout, and with the remote as the truth.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use exhibit_cas::{ErrorCode, Id};
use exhibit_review::Bounds;
use exhibit_review::host::Mirror;

use crate::{Call, Failure, Result, Service};

/// What all of one server's services share.
pub(crate) struct Hosting {
    url: String,
    /// Whether the remote is the server's own directory, which nobody else writes.
    owns_remote: bool,
    /// It sees every collection.
    whole: Service,
    mirror: Mutex<Mirror>,
}

impl Service {
    /// The same service, for the team server at `url`. It must have a remote.
    pub fn hosted_at(mut self, url: &str, owns_remote: bool) -> Result<Self> {
        self.bounds = Bounds::Store;
        self.worker = None;
        let mut service = self.reopened(self.collection.clone());
        service
            .workspace()?
            .host()?
            .remote(Default::default())
            .prepare()?;
        let hosting = Hosting {
            url: url.into(),
            owns_remote,
            whole: service.clone(),
            mirror: Mutex::default(),
        };
        service.hosting = Some(Arc::new(hosting));
        Ok(service)
    }

    /// The same service, from which nothing outside `collection` can be reached.
    pub fn confined_to(&self, collection: &str) -> Result<Self> {
        let collection: exhibit_capture::Collection = collection.parse()?;
        let mut service = self.reopened(Some(collection.into()));
        service.bounds = Bounds::Collection;
        Ok(service)
    }

    /// Brings a team server's store up to date with its remote.
    pub fn catch_up(&self) -> Result<()> {
        let Some(hosting) = &self.hosting else {
            return Ok(());
        };
        let asked_at = Instant::now();
        self.share_own()?;
        let mut mirror = hosting
            .mirror
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        Ok(hosting
            .whole
            .workspace()?
            .host()?
            .catch_up(&mut mirror, asked_at)?)
    }

    /// Lets clients pull what commands on the server's machine have published. A bucket gets only what is pushed.
    pub(crate) fn share_own(&self) -> Result<()> {
        if let Some(hosting) = self.hosting.as_ref().filter(|hosting| hosting.owns_remote) {
            let mut mirror = hosting
                .mirror
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            hosting.whole.workspace()?.host()?.share_own(&mut mirror)?;
        }
        Ok(())
    }

    /// Refuses a collection that is out of a confined service's reach.
    pub(crate) fn require_reach(&self, collection: &str) -> Result<()> {
        match &self.collection {
            Some(own) if !self.reaches(collection) => Err(Failure::new(
                ErrorCode::NotAllowed,
                format!("this token reaches only the collection `{own}`"),
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn reaches(&self, collection: &str) -> bool {
        self.bounds != Bounds::Collection
            || self.collection.as_deref() == Some(&collection.trim().to_lowercase())
    }
}

impl Call<'_> {
    pub(crate) fn is_hosted(&self) -> bool {
        self.service.hosting.is_some()
    }

    /// On a team server, puts the review, run or revision `id` in the remote before its write is answered.
    pub(crate) fn share(&self, id: Id) -> Result<()> {
        if self.is_hosted() {
            self.workspace()?.push(&id.to_string())?;
        }
        Ok(())
    }

    /// The address of this team server, or of the one that is the remote.
    pub(crate) fn server_url(&self) -> Result<Option<String>> {
        if let Some(hosting) = &self.service.hosting {
            return Ok(Some(hosting.url.clone()));
        }
        let workspace = self.workspace()?;
        Ok(workspace
            .remote()
            .and_then(|remote| remote.server())
            .map(str::to_owned))
    }

    pub(crate) fn review_url(&self, id: Id) -> Result<Option<String>> {
        Ok(self
            .server_url()?
            .map(|server| format!("{server}/reviews/{id}/")))
    }

    pub(crate) fn run_url(&self, id: Id) -> Result<Option<String>> {
        Ok(self
            .server_url()?
            .map(|server| format!("{server}/runs/{id}/")))
    }
}
