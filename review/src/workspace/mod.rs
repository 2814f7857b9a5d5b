//! A store with its surroundings: the one way into this crate's parts.
//!
//! [`Workspace`] holds no rules. Each part has one job, owns its caches, and uses only parts that
//! come before it here:
//!
//! | Part | Job | Caches |
//! | --- | --- | --- |
//! | [`Catalog`] | Reads what the store has | Publications |
//! | `Fetcher` | Takes records from the remote | |
//! | [`Finder`] | Finds things by id, in either | Reviews |
//! | [`Revisions`] | Finds the runs of a Git revision | |
//! | [`History`] | Reads each test's outcomes over time | |
//! | [`Reservations`] | Publishes a run under its author's labels | |
//! | [`Publisher`] | Publishes reviews, their findings and their notes | Findings |
//! | [`Comparer`] | Makes a review of two sides | |
//! | [`Keeper`] | Finds and keeps decisions | |
//! | [`Baselines`] | Checks runs against approved files, and moves those | |
//! | [`Sharer`] | Packs, unpacks, pushes and pulls | |
//! | [`Host`] | Keeps the remote for a team server's clients | Projects of records |
//! | [`BlobReader`] | Reads pages of originals | Text indexes |
//! | [`DiffReader`] | Reads pages of diffs | Open diffs |

mod knowledge;
mod setting;

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use exhibit_capture::{ApplyOptions, Collection, Project};
use exhibit_cas::{Digest, Forgetting, Id, Object, RecordKey, Remote, Store, Timestamp};

use crate::annotation::{Annotation, AnnotationContent};
use crate::approval::{Decision, Decisions, Keeper};
use crate::baseline::{Baselines, Checkpoints, Heads};
use crate::catalog::Catalog;
use crate::compare::{CompareOptions, Comparer, SideSource};
use crate::fetch::Originals;
use crate::find::Finder;
use crate::findings::{CoverageFinding, Findings};
use crate::history::{self, History, HistoryQuery, TestHistory};
use crate::host::Host;
use crate::publication::Publication;
use crate::publish::Publisher;
use crate::read::{Blob, BlobReader, DiffReader, Match, Page, PageRequest, Search, Slice};
use crate::reserve::{Expected, PublicationState, Reservation, Reservations};
use crate::review::{Review, ReviewSummary};
use crate::revision::Revisions;
use crate::share::Sharer;
use crate::sides::{Side, Sides};
use crate::subject::{Resolved, Subject};
use crate::{Error, Result, forget};
pub use setting::Bounds;
use setting::Setting;

/// A store, the directory that paths and revisions are read from, and perhaps a remote.
#[derive(Debug)]
pub struct Workspace {
    store: Arc<Store>,
    setting: Setting,
    host: Option<Host>,
    catalog: Arc<Catalog>,
    finder: Arc<Finder>,
    revisions: Arc<Revisions>,
    history: Arc<History>,
    reservations: Reservations,
    publisher: Arc<Publisher>,
    comparer: Comparer,
    decisions: Arc<Keeper>,
    sharer: Sharer,
    blobs: BlobReader,
    diffs: DiffReader,
}

/// What it is made of.
impl Workspace {
    /// Its store.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Its remote.
    pub fn remote(&self) -> Option<&Remote> {
        self.setting.remote.as_ref()
    }

    /// What a team server does with it. Any other workspace refuses.
    #[doc(hidden)]
    pub fn host(&self) -> Result<&Host> {
        self.host.as_ref().ok_or(Error::NoRemote)
    }

    /// Its team.
    pub fn team(&self) -> &str {
        self.publisher.team()
    }

    /// The project that holds its directory.
    pub fn project(&self) -> Result<Project> {
        self.comparer.project()
    }

    /// The name of its project. Outside any checkout it has none, unless it was given one.
    #[doc(hidden)]
    pub fn collection(&self) -> Result<Option<Collection>> {
        Ok(self.project()?.collection())
    }

    /// The name of its project, which it must have.
    #[doc(hidden)]
    pub fn own_collection(&self) -> Result<Collection> {
        self.collection()?.ok_or_else(|| {
            Error::Invalid(
                "this is no Git checkout with a commit or a remote, so name or select a collection"
                    .into(),
            )
        })
    }

    /// The options that record a run into its project.
    #[doc(hidden)]
    pub fn recording_options(&self) -> exhibit_capture::Options {
        let mut options = exhibit_capture::Options::default();
        options.collection = self.comparer.collection.clone();
        options
    }
}

/// Finding and listing.
impl Workspace {
    /// Finds the one of `subjects` whose id starts with `prefix`: in the store, or else in the remote,
    /// from where its manifests are then fetched.
    pub fn resolve(&self, prefix: &str, subjects: &[Subject]) -> Result<Resolved> {
        self.finder.resolve(prefix, subjects)
    }

    /// The publication `id` or, if it is a run that has none, what its default one would be. It writes nothing.
    pub fn publication(&self, id: Id) -> Result<Arc<Publication>> {
        self.catalog.publication(id)
    }

    /// The review `id`.
    pub fn review(&self, id: Id) -> Result<Arc<Review>> {
        self.finder.review(id)
    }

    /// At most `limit` publications after the first `offset`, newest first. They may come from other stores.
    pub fn publications(&self, offset: usize, limit: usize) -> Result<Vec<Arc<Publication>>> {
        self.publications_in(None, offset, limit)
    }

    /// As [`publications`](Self::publications), but only those that `collection` sees.
    #[doc(hidden)]
    pub fn publications_in(
        &self,
        collection: Option<&Collection>,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<Arc<Publication>>> {
        self.catalog.publications(collection, offset, limit)
    }

    /// At most `limit` reviews after the first `offset`, newest first.
    pub fn reviews(&self, offset: usize, limit: usize) -> Result<Vec<ReviewSummary>> {
        self.reviews_in(None, offset, limit)
    }

    /// As [`reviews`](Self::reviews), but only those that `collection` sees.
    #[doc(hidden)]
    pub fn reviews_in(
        &self,
        collection: Option<&Collection>,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<ReviewSummary>> {
        if let Some(host) = &self.host {
            return host.reviews(collection, offset, limit);
        }
        self.catalog.reviews(collection, offset, limit)
    }

    /// The notes on the review `id`, oldest first.
    pub fn annotations(&self, id: Id) -> Result<Vec<Annotation>> {
        if let Some(host) = &self.host {
            host.fetch_annotations(id)?;
        }
        self.catalog.annotations(id)
    }

    /// At most `limit` of its project's tests after the first `offset`, each with its history.
    #[doc(hidden)]
    pub fn history(
        &self,
        query: &HistoryQuery,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<TestHistory>> {
        self.history.query(query, offset, limit)
    }

    /// The whole id of the commit that `revision` names here. A whole id needs no repository.
    pub fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        self.revisions.commit_of(revision)
    }
}

/// Publishing.
impl Workspace {
    /// What a reservation of `run` must expect. Any run that has ended can be published.
    pub fn review_source(&self, run: Id) -> Result<Expected> {
        self.reservations.expected(run)
    }

    /// Fixes a publication's manifest, and holds its originals.
    pub fn reserve(&self, request: &Reservation) -> Result<Arc<Publication>> {
        self.reservations.reserve(request)
    }

    /// Publishes the reservation `id`, after verifying every original.
    pub fn publish_reserved(&self, id: Id, manifest_hash: Digest) -> Result<Arc<Publication>> {
        self.reservations.publish(id, manifest_hash)
    }

    /// How far the publication `id` has got, if it is known here. It writes nothing.
    pub fn publication_state(
        &self,
        id: Id,
    ) -> Result<Option<(PublicationState, Arc<Publication>)>> {
        self.reservations.state(id)
    }

    /// What publishing `selection` would give. It keeps nothing, not even the pictures that the findings name.
    pub fn rehearse(&self, selection: &[u8]) -> Result<(Review, Findings)> {
        self.publisher.rehearse(selection)
    }

    /// Publishes a selection as a review, with its findings. The same selection again is the same review.
    pub fn publish(&self, selection: &[u8]) -> Result<Review> {
        self.publisher.publish(selection)
    }

    /// A review's findings. They are computed if this store has none yet, and never change after.
    pub fn findings(&self, review: &Review) -> Result<Arc<Findings>> {
        self.publisher.findings(review)
    }

    /// Adds a note to a review, or to its finding `key`. Repeating an `id` returns the first note.
    pub fn annotate(
        &self,
        review: &Review,
        id: Id,
        content: AnnotationContent,
        key: Option<String>,
    ) -> Result<Annotation> {
        self.publisher.annotate(review, id, content, key)
    }
}

/// Comparing.
impl Workspace {
    /// Finds what `given` names: a file or directory, ids of runs with commas between them, or a Git revision.
    pub fn side(&self, given: &OsStr) -> Result<SideSource> {
        self.comparer.side(given)
    }

    /// As [`side`](Self::side), but never a path.
    pub fn recorded_side(&self, given: &str) -> Result<SideSource> {
        self.comparer.recorded_side(given)
    }

    /// The runs of the nearest of `ancestors` commits before the revision `given` that has any.
    #[doc(hidden)]
    pub fn side_before(&self, given: &str, ancestors: u32) -> Result<SideSource> {
        self.comparer.side_before(given, ancestors)
    }

    /// Publishes both sides and their review. A side that is a path is recorded first.
    pub fn compare(
        &self,
        base: SideSource,
        head: SideSource,
        options: &CompareOptions,
    ) -> Result<Arc<Review>> {
        self.comparer.compare(&Sides { base, head }, options)
    }

    /// Compares the coverage of two recorded sides. It writes nothing.
    pub fn compare_coverage(
        &self,
        base: SideSource,
        head: SideSource,
    ) -> Result<Vec<CoverageFinding>> {
        self.comparer.compare_coverage(Sides { base, head })
    }

    /// Runs the declared checks where need be, and compares the checkout with where it left `base`: by
    /// default the default branch or, on CI's merge commit, its first parent.
    pub fn review_branch(
        &self,
        base: Option<&str>,
        apply: &ApplyOptions,
        options: &CompareOptions,
    ) -> Result<Arc<Review>> {
        self.comparer.review_branch(base, apply, options)
    }

    /// Makes the cross-runs that a review of the checkout would, and nothing else.
    #[doc(hidden)]
    pub fn cross(&self, base: Option<&str>, apply: &ApplyOptions) -> Result<Vec<Arc<Publication>>> {
        self.comparer.cross(base, apply)
    }
}

/// Approving.
#[doc(hidden)]
impl Workspace {
    /// The decisions on the keys of `findings` that the store, the remote and the head's own file have.
    pub fn decisions(&self, review: &Review, findings: &Findings) -> Result<Decisions> {
        self.decisions.gather(review, findings)
    }

    /// Records `decisions`, and shares them if there is a remote.
    pub fn keep_decisions(&self, decisions: &[Decision]) -> Result<()> {
        self.decisions.keep(decisions)
    }

    pub fn baselines(&self) -> Baselines<'_> {
        Baselines {
            comparer: &self.comparer,
            heads: Heads {
                revisions: self.revisions.clone(),
            },
        }
    }

    /// What the last check of the run `id` against its baseline showed. It writes nothing.
    pub fn checkpoints(&self, id: Id) -> Result<Option<Checkpoints>> {
        Checkpoints::newest(&self.store, id)
    }
}

/// Reading originals.
impl Workspace {
    /// Opens a blob, after hashing all of it.
    pub fn open(&self, blob: &Blob) -> Result<Object> {
        self.blobs.open(blob)
    }

    /// The path of a verified private copy of a blob, in the cache.
    pub fn copy(&self, blob: &Blob) -> Result<PathBuf> {
        self.blobs.copy(blob)
    }

    /// Reads one page of a blob.
    pub fn page(&self, blob: &Blob, request: &PageRequest) -> Result<Page> {
        self.blobs.page(blob, request)
    }

    /// At most `limit` matches after the first `offset`, in the text originals of `sources`.
    pub fn search(
        &self,
        sources: &[(Option<Side>, Arc<Publication>)],
        search: &Search,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<Match>> {
        search.matches(&self.store, sources, offset, limit)
    }

    /// A temporary file with the unified diff of the text finding `key`. The review's rules apply, and line endings count.
    pub fn changes(&self, review: &Review, key: &str) -> Result<File> {
        self.diffs.write(review, key)
    }

    /// One page of that diff, from `offset` bytes into it.
    pub fn text_changes(&self, review: &Review, key: &str, offset: u64) -> Result<Slice> {
        self.diffs.page(review, key, offset)
    }
}

/// Sharing and forgetting.
impl Workspace {
    /// Writes a pack of the run, review or knowledge revision `id`. Errors call the output `name`.
    pub fn pack(&self, id: &str, output: &mut dyn Write, name: &Path) -> Result<Resolved> {
        self.sharer.pack(id, output, name)
    }

    /// Adds what the pack at `path` holds, after proving all of it, and returns its records' keys.
    pub fn unpack(&self, path: &Path) -> Result<Vec<RecordKey>> {
        self.sharer.unpack(path)
    }

    /// Sends `id` and all that it holds to the remote, and returns the records that the remote lacked.
    pub fn push(&self, id: &str) -> Result<(Resolved, Vec<RecordKey>)> {
        self.sharer.push(id)
    }

    /// Takes from the remote what an id names, or the publications that a Git revision stands for.
    /// With `keep` their originals become local; otherwise each is fetched when it is needed.
    pub fn pull(&self, what: &str, keep: bool) -> Result<Vec<(Subject, Id)>> {
        let originals = if keep {
            Originals::Keep
        } else {
            Originals::LeaveRemote
        };
        self.sharer.pull(what, originals)
    }

    /// Forgets what `ids` name and all that this store received `before` a time, or with `dry_run` only
    /// plans to. A publication that a review holds stays, and so does a run that is still going.
    pub fn forget(
        &self,
        ids: &[String],
        before: Option<Timestamp>,
        dry_run: bool,
    ) -> Result<Forgetting> {
        let collector = self.store.collector()?;
        let keys = forget::keys_to_forget(&self.store, &self.catalog, ids, before)?;
        if dry_run {
            return Ok(collector.plan_forget(&keys)?);
        }
        let forgetting = collector.forget(&keys)?;
        history::drop_forgotten(&self.store)?;
        Ok(forgetting)
    }
}
