//! Putting a workspace's parts together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use exhibit_capture::Collection;
use exhibit_cas::{Remote, Store};

use super::Workspace;
use crate::approval::Keeper;
use crate::catalog::Catalog;
use crate::compare::Comparer;
use crate::fetch::Fetcher;
use crate::find::Finder;
use crate::history::History;
use crate::host::Host;
use crate::membership::Fence;
use crate::publish::Publisher;
use crate::read::{BlobReader, DiffReader};
use crate::reserve::Reservations;
use crate::revision::Revisions;
use crate::share::Sharer;

const DEFAULT_TEAM: &str = "local";

/// How much a workspace can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// The store, and the checkout that holds its directory.
    Checkout,
    /// The store alone, as on a team server.
    Store,
    /// Only what its collection sees of the store.
    Collection,
}

#[derive(Debug)]
pub(super) struct Setting {
    directory: PathBuf,
    pub remote: Option<Remote>,
    team: String,
    collection: Option<Collection>,
    bounds: Bounds,
}

impl Workspace {
    /// A workspace of the team `local`, with no remote.
    pub fn new(store: Store, directory: &Path) -> Self {
        let setting = Setting {
            directory: directory.into(),
            remote: None,
            team: DEFAULT_TEAM.into(),
            collection: None,
            bounds: Bounds::Checkout,
        };
        Self::assemble(Arc::new(store), setting)
    }

    /// Sets where to look for what the store lacks, and where to push.
    pub fn with_remote(mut self, remote: Remote) -> Self {
        self.setting.remote = Some(remote);
        Self::assemble(self.store, self.setting)
    }

    /// Sets the team whose selections it publishes.
    pub fn with_team(mut self, team: &str) -> Self {
        self.setting.team = team.into();
        Self::assemble(self.store, self.setting)
    }

    /// Names its project, in place of its checkout's own.
    #[doc(hidden)]
    pub fn with_collection(mut self, collection: Collection) -> Self {
        self.setting.collection = Some(collection);
        Self::assemble(self.store, self.setting)
    }

    #[doc(hidden)]
    pub fn with_bounds(mut self, bounds: Bounds) -> Self {
        self.setting.bounds = bounds;
        Self::assemble(self.store, self.setting)
    }

    fn assemble(store: Arc<Store>, setting: Setting) -> Self {
        let revisions = Arc::new(setting.revisions(&store));
        let catalog = revisions.catalog.clone();
        let fetcher = revisions.fetcher.clone();
        let finder = Arc::new(Finder::new(store.clone(), catalog.clone(), fetcher.clone()));
        let history = Arc::new(History {
            revisions: revisions.clone(),
        });
        let publisher = Arc::new(Publisher::new(
            store.clone(),
            catalog.clone(),
            finder.clone(),
            history.clone(),
            &setting.team,
        ));
        let decisions = Arc::new(Keeper {
            revisions: revisions.clone(),
        });
        let mut host = None;
        if let Some(fetcher) = fetcher.clone()
            && setting.bounds != Bounds::Checkout
        {
            host = Some(Host::new(fetcher, finder.clone(), &setting.team));
        }
        Self {
            reservations: Reservations {
                store: store.clone(),
                catalog: catalog.clone(),
                finder: finder.clone(),
            },
            comparer: Comparer {
                collection: setting.collection.clone(),
                store: store.clone(),
                directory: setting.directory.clone(),
                catalog: catalog.clone(),
                finder: finder.clone(),
                revisions: revisions.clone(),
                history: history.clone(),
                publisher: publisher.clone(),
            },
            sharer: Sharer {
                store: store.clone(),
                catalog: catalog.clone(),
                fetcher,
                finder: finder.clone(),
                revisions: revisions.clone(),
                decisions: decisions.clone(),
            },
            blobs: BlobReader::new(store.clone()),
            diffs: DiffReader::new(store.clone(), publisher.clone()),
            store,
            setting,
            host,
            catalog,
            finder,
            revisions,
            history,
            publisher,
            decisions,
        }
    }
}

impl Setting {
    fn revisions(&self, store: &Arc<Store>) -> Revisions {
        let fence = Fence(
            self.collection
                .clone()
                .filter(|_| self.bounds == Bounds::Collection),
        );
        let catalog = Arc::new(Catalog::new(store.clone(), fence));
        let fetcher = self.remote.clone().map(|remote| Fetcher {
            store: store.clone(),
            catalog: catalog.clone(),
            remote,
        });
        Revisions {
            store: store.clone(),
            collection: self.collection.clone(),
            directory: self.directory.clone(),
            has_checkout: self.bounds == Bounds::Checkout,
            catalog,
            fetcher,
        }
    }
}
