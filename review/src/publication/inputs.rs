//! Which runs had the same inputs, so that any difference between them is chance.

use exhibit_capture::Status;
use exhibit_cas::{Digest, canonical};
use exhibit_evidence::GapCode;

use super::Manifest;
use crate::sides::Side;

/// With fewer failures than this, a run is no outage however small it is.
const MIN_OUTAGE_FAILURES: u64 = 3;

/// What the confirming runs of `commit` are found by, where any other run is found by the commit itself.
pub(crate) fn rerun_address(commit: &str) -> String {
    canonical::digest(&("rerun", commit)).hex()
}

impl Manifest {
    /// Names all that it was given. It is `None` unless that is known, and it ran just that.
    pub(crate) fn inputs(&self) -> Option<Digest> {
        let observed = &self.observed;
        if !self.is_evidence_of_chance() {
            return None;
        }
        if observed.rerun_of.is_some() {
            return observed.rerun_of;
        }
        let commit = self.app_context.revision.commit.as_ref()?;
        let mut edits = None;
        if observed.dirty {
            edits = Some(observed.fingerprint?);
        }
        Some(canonical::digest(&(
            commit,
            edits,
            &self.check,
            self.shard,
            &self.test_source.command,
            observed.declaration,
            &observed.platform,
            &observed.tools,
        )))
    }

    /// Whether its failures are its tests' own, and it ran all of them or was made to confirm some.
    pub(crate) fn is_evidence_of_chance(&self) -> bool {
        let is_stopped = matches!(
            self.status,
            Status::Cancelled | Status::Interrupted | Status::Running
        );
        let is_subset = self.partial && !self.is_rerun();
        !is_stopped
            && !is_subset
            && self.observed.baseline.is_none()
            && !self.is_of_doubtful_copy()
            && !self.has_changed_inputs()
            && !self.has_gap(GapCode::means_never_started)
    }

    /// Whether it was made only to confirm another run.
    pub(crate) fn is_rerun(&self) -> bool {
        self.observed.rerun_of.is_some()
    }

    /// Whether most of its tests failed at once, which says nothing of any one of them.
    pub(crate) fn is_outage(&self) -> bool {
        let counts = self.counts;
        let ran = counts.total - counts.skipped;
        !self.partial && counts.failed >= MIN_OUTAGE_FAILURES && counts.failed * 2 > ran
    }

    /// Whether it is another try of `standing`, which is the run that stands for `side`.
    pub(crate) fn repeats(&self, standing: &Self, side: Side) -> bool {
        let (Some(own), Some(theirs)) = (self.inputs(), standing.inputs()) else {
            return false;
        };
        if self.is_rerun() {
            return own == theirs && self.id != standing.id;
        }
        // Another commit may have had the same inputs. Only the base's own may excuse anything.
        let is_of_same_files = side == Side::Head
            && self.observed.fingerprint.is_some()
            && self.observed.fingerprint == standing.observed.fingerprint
            && self.observed.platform == standing.observed.platform
            && self.observed.tools == standing.observed.tools;
        self.started_at < standing.started_at && (own == theirs || is_of_same_files)
    }
}
