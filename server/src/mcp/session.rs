//! What a tool has to work with.

use std::sync::Arc;

use exhibit_service::{Caller, Operation, Result, Service};
use tokio::sync::OwnedSemaphorePermit;

use super::reply::Reply;
use super::unique_keys::RepeatedKey;
use crate::web::Visit;

/// The manual's pages, each after its topic. The first is the one that `get_guide` opens.
pub type Manual = &'static [(&'static str, &'static str)];

/// One agent's connection. A tool reaches the service only through it, so only as that agent.
#[derive(Clone)]
pub(super) struct Session {
    service: Arc<Service>,
    pub caller: Caller,
    pub manual: Manual,
    pub has_remote: bool,
    /// Tells the host how the present call is getting on, if it asked.
    pub progress: Option<Arc<dyn Fn(String) + Send + Sync>>,
    /// Set if the transport has found that the present request says two things.
    pub repeated_key: Option<RepeatedKey>,
    /// Keeps a request over HTTP among those in flight until its work has ended.
    _place: Option<Arc<OwnedSemaphorePermit>>,
}

impl Session {
    pub(super) fn open(service: Arc<Service>, caller: Caller, manual: Manual) -> Result<Self> {
        let has_remote = service.open()?;
        Ok(Self {
            service,
            caller,
            manual,
            has_remote,
            progress: None,
            repeated_key: None,
            _place: None,
        })
    }

    pub(super) fn over_http(visit: &Visit, caller: Caller, manual: Manual) -> Self {
        Self {
            service: visit.service.clone(),
            caller,
            manual,
            has_remote: true,
            progress: None,
            repeated_key: None,
            _place: visit.place.clone(),
        }
    }

    pub(super) fn call<O: Operation>(&self, request: O) -> Result<O::Reply> {
        self.service.call(&self.caller, request)
    }

    /// The operation's reply as it is, for one that is small and holds no evidence.
    pub(super) fn reply_to<O: Operation>(&self, request: O) -> Result<Reply> {
        Ok(Reply::new(self.call(request)?))
    }

    /// The same session, for the collection `app` if one is named.
    pub(super) fn in_collection(&self, app: Option<&str>) -> Result<Self> {
        let mut session = self.clone();
        if let Some(app) = app {
            session.service = Arc::new(self.service.in_collection(app)?);
        }
        Ok(session)
    }
}
