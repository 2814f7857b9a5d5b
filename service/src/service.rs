//! The one door to every operation.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Instant;

use exhibit_capture::{Collection, Environment, Project};
use exhibit_cas::{Id, Remote, Store};
use exhibit_review::{Bounds, Workspace};
use schemars::JsonSchema;
use serde::Serialize;

use crate::access::{Access, Caller};
use crate::failure::{Failure, Result};
use crate::hosting::Hosting;
use crate::memory::{Allowance, MemoryBudget};

/// What `--collection` takes to mean the checkout's own project.
const OWN_COLLECTION: &str = ".";

/// A request, which knows its reply and the access that it needs.
pub trait Operation: JsonSchema {
    const NAME: &str;
    const ACCESS: Access;
    /// How much memory it may need, if that is worth waiting for while others are in flight.
    const WORKING_BYTES: u64 = 0;
    type Reply: Serialize + JsonSchema;

    /// Does the work. Only [`Service::call`] can make a [`Call`], so the access has been checked.
    fn perform(self, call: &Call) -> Result<Self::Reply>;
}

type OpenStore = dyn Fn() -> Result<(Store, Option<Remote>)> + Send + Sync;

/// The command that performs a job in a process of its own, with this service's store and directory.
type WorkerCommand = dyn Fn(Id) -> std::io::Result<std::process::Command> + Send + Sync;

/// The operations, over one directory and one store.
#[derive(Clone)]
pub struct Service {
    directory: PathBuf,
    /// The team whose selections it publishes, if not the default one.
    pub team: Option<String>,
    /// The project, where it is not to be inferred from the directory.
    pub collection: Option<String>,
    /// Whether a person's lists too have only the project's records, where there is a project.
    pub lists_own_project: bool,
    /// Without one, no job can be detached.
    pub worker: Option<Arc<WorkerCommand>>,
    pub(crate) bounds: Bounds,
    pub(crate) hosting: Option<Arc<Hosting>>,
    open_store: Arc<OpenStore>,
    workspace: Arc<Mutex<Option<Arc<Workspace>>>>,
    background: Arc<Mutex<Vec<JoinHandle<()>>>>,
    memory: Arc<MemoryBudget>,
}

impl Service {
    /// `open_store` is called when an operation first needs the store, so `verify` needs none.
    pub fn new(
        directory: &Path,
        open_store: impl Fn() -> Result<(Store, Option<Remote>)> + Send + Sync + 'static,
    ) -> Self {
        Self {
            directory: directory.to_owned(),
            team: None,
            collection: None,
            lists_own_project: false,
            worker: None,
            bounds: Bounds::Checkout,
            hosting: None,
            open_store: Arc::new(open_store),
            workspace: Arc::default(),
            background: Arc::default(),
            memory: Arc::default(),
        }
    }

    /// Performs `request`, if `caller` may.
    pub fn call<O: Operation>(&self, caller: &Caller, request: O) -> Result<O::Reply> {
        let _span = tracing::info_span!("operation", name = O::NAME).entered();
        caller.role.require(O::ACCESS, O::NAME)?;

        let _allowance = match O::WORKING_BYTES {
            0 => None,
            bytes => Some(self.memory.take(bytes)?),
        };
        let started = Instant::now();
        let reply = request.perform(&Call {
            service: self,
            caller,
        });
        let elapsed = started.elapsed();
        match &reply {
            Ok(_) => tracing::info!(?elapsed, "done"),
            Err(failure) => tracing::info!(?elapsed, code = %failure.code, "failed"),
        }
        reply
    }

    /// Opens the store and the project now, so that a server refuses to start on bad ones.
    /// Returns whether there is a remote.
    pub fn open(&self) -> Result<bool> {
        let workspace = self.workspace()?;
        workspace.project()?;
        Ok(workspace.remote().is_some())
    }

    /// The same service, for the collection with this id or name.
    pub fn in_collection(&self, given: &str) -> Result<Self> {
        let collection = match self.workspace()?.collections().find(given)? {
            Some(created) => created.collection_id.into(),
            None => given.to_owned(),
        };
        self.require_reach(&collection)?;
        if self.bounds == Bounds::Collection {
            return Ok(self.clone());
        }
        Ok(self.reopened(Some(collection)))
    }

    /// The same service, with a workspace of its own for `collection`.
    pub(crate) fn reopened(&self, collection: Option<String>) -> Self {
        Self {
            collection,
            workspace: Arc::default(),
            ..self.clone()
        }
    }

    /// Waits for the work that outlived its request.
    pub fn wait_for_background(&self) {
        let threads = std::mem::take(
            &mut *self
                .background
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        );
        for thread in threads {
            if thread.join().is_err() {
                tracing::error!("work in the background panicked");
            }
        }
    }

    pub(crate) fn workspace(&self) -> Result<Arc<Workspace>> {
        let mut opened = self
            .workspace
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        // A server outlives a store that is moved aside, and goes on with the one in its place.
        if let Some(workspace) = &*opened
            && !workspace.store().has_moved()
        {
            return Ok(workspace.clone());
        }

        let (store, remote) = (self.open_store)()?;
        let mut workspace = Workspace::new(store, &self.directory).with_bounds(self.bounds);
        if let Some(remote) = remote {
            workspace = workspace.with_remote(remote);
        }
        if let Some(team) = &self.team {
            workspace = workspace.with_team(team);
        }
        if let Some(collection) = self.other_collection(&workspace)? {
            workspace = workspace.with_collection(collection);
        }
        Ok(opened.insert(Arc::new(workspace)).clone())
    }

    /// The project that was named or selected, unless that is the checkout's own.
    fn other_collection(&self, workspace: &Workspace) -> Result<Option<Collection>> {
        let collections = workspace.collections();
        match self.collection.as_deref() {
            // It is an id. Looking it up as a name would let whoever names a collection move the fence.
            Some(id) if self.bounds == Bounds::Collection => Ok(Some(id.parse()?)),
            Some(OWN_COLLECTION) => Ok(None),
            Some(name) => match collections.find_known(name)? {
                Some(created) => Ok(Some(created.collection_id)),
                None => Ok(Some(name.parse()?)),
            },
            None if self.bounds == Bounds::Checkout && collections.has_choices()? => {
                let project = Project::open(&self.directory)?;
                let chosen = collections.chosen(project.root())?;
                Ok(chosen.filter(|chosen| project.collection().as_ref() != Some(chosen)))
            }
            None => Ok(None),
        }
    }
}

/// One request in progress.
pub struct Call<'a> {
    pub(crate) service: &'a Service,
    pub(crate) caller: &'a Caller,
}

impl Call<'_> {
    pub(crate) fn workspace(&self) -> Result<Arc<Workspace>> {
        self.service.workspace()
    }

    /// Has the next request open the workspace afresh.
    pub(crate) fn close_workspace(&self) {
        let opened = self.service.workspace.lock();
        *opened.unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// The project that holds the service's directory. It needs no store.
    pub(crate) fn project(&self) -> Result<Project> {
        let directory = &self.service.directory;
        if self.service.bounds != Bounds::Checkout {
            return Ok(Project::without_checkout(
                directory.clone(),
                &Environment::default(),
            ));
        }
        Ok(Project::open(directory)?)
    }

    /// The project that lists are limited to. An agent sees its own, and a person the whole store
    /// unless they name one.
    pub(crate) fn listed_collection(&self) -> Result<Option<Collection>> {
        let is_named = self.service.collection.is_some();
        if self.caller.is_person() && !is_named && !self.service.lists_own_project {
            return Ok(None);
        }
        let collection = self.workspace()?.collection()?;
        if is_named && collection.is_none() {
            return Err(Failure::invalid(
                "`--collection .` needs a Git checkout with a commit or a remote",
            ));
        }
        Ok(collection)
    }

    /// Waits until `bytes` of memory are free for it. Only an operation with no `WORKING_BYTES` may ask.
    pub(crate) fn take_memory(&self, bytes: u64) -> Result<Allowance<'_>> {
        self.service.memory.take(bytes)
    }

    /// Starts work that goes on after the reply.
    pub(crate) fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        let mut threads = self
            .service
            .background
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        threads.retain(|thread| !thread.is_finished());
        threads.push(std::thread::spawn(work));
    }
}
