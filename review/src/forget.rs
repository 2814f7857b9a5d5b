//! Which records go together when something is forgotten.

use exhibit_capture::{Application, Plan, Run, RunFilter, Status};
use exhibit_cas::{Forgetting, Query, RecordKey, Timestamp};

use crate::{
    Error, Result, Subject, Workspace, annotation, compare, findings, knowledge, publication,
    publish, review,
};

impl Workspace {
    /// Forgets what `ids` name and all that this store received `before` a time, or with `dry_run` only
    /// plans to. A publication that a review holds stays, and so does a run that is still going.
    pub fn forget(
        &self,
        ids: &[String],
        before: Option<Timestamp>,
        dry_run: bool,
    ) -> Result<Forgetting> {
        let collector = self.store.collector()?;
        let mut filter = RunFilter::default();
        filter.status = Some(Status::Running);
        let running: Vec<String> = filter
            .list(&self.store, 0, usize::MAX)?
            .iter()
            .map(|run| run.run_id.to_string())
            .collect();
        let mut keys = Vec::new();
        for id in ids {
            let found = self.resolve_here(
                &id.parse()?,
                &[
                    Subject::Review,
                    Subject::Run,
                    Subject::Knowledge,
                    Subject::Reservation,
                ],
            )?;
            let found = found.ok_or_else(|| {
                Error::NotFound(format!("nothing in the store has the id `{id}`"))
            })?;
            if running.contains(&found.id.to_string()) {
                return Err(Error::Nonterminal(found.id));
            }
            keys.extend(
                found
                    .subject
                    .kinds()
                    .iter()
                    .chain(&[publish::RESERVATION])
                    .map(|kind| RecordKey::new(kind, found.id)),
            );
        }
        if let Some(time) = before {
            for kind in [
                Run::KINDS[0],
                publish::RESERVATION,
                publication::KIND,
                review::KIND,
                knowledge::KIND,
                Application::KIND,
                Plan::TAINT_KIND,
            ] {
                keys.extend(
                    self.store
                        .list(&Query::new(kind).before(time))?
                        .into_iter()
                        .map(|record| record.key)
                        .filter(|key| !running.contains(&key.id)),
                );
            }
        }
        for key in keys.clone() {
            if key.kind == Run::KINDS[0] {
                keys.extend(
                    Run::KINDS[1..]
                        .iter()
                        .map(|kind| RecordKey::new(kind, &key.id)),
                );
            }
            for kind in [findings::KIND, annotation::KIND, compare::KIND]
                .into_iter()
                .filter(|_| key.kind == review::KIND)
            {
                keys.extend(
                    self.store
                        .list(&Query::new(kind).labelled("review", &key.id))?
                        .into_iter()
                        .map(|record| record.key),
                );
            }
        }
        Ok(if dry_run {
            collector.plan_forget(&keys)
        } else {
            collector.forget(&keys)
        }?)
    }
}
