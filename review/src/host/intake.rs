//! Takes a client's record into the remote, once it is proved.

use exhibit_capture::RecordKind;
use exhibit_cas::{Objects, Parcel, Presence, Record};

use super::{Host, Part};
use crate::annotation::Annotation;
use crate::approval::Decision;
use crate::publication::Manifest;
use crate::{Error, Result, foreign, remote_index};

impl Host {
    /// How the remote has `record`. If it has it whole, it is indexed again, in case a push stopped short of that.
    pub fn settle(&self, part: Part, record: &Record) -> Result<Presence> {
        check_kind(part, record)?;
        let remote = self.remote(part);
        let presence = remote.renew(record)?;
        if !presence.is_whole() {
            return Ok(presence);
        }
        match remote.offer(&record.key)? {
            Some(offer) if self.shows_record(part, &record.key)? => {
                remote_index::add(&remote, offer.record(), &offer)?;
                Ok(presence)
            }
            _ => Ok(Presence::Absent),
        }
    }

    /// Writes the parcel's record, and says whether the remote lacked it.
    pub fn take(&self, part: Part, parcel: &Parcel) -> Result<bool> {
        let record = parcel.record();
        check_kind(part, record)?;
        foreign::check_record(record, parcel)?;
        self.check_projects(part, parcel)?;
        self.check_meaning(parcel)?;
        self.fetcher.catalog.check_hides_no_run(record)?;
        parcel.verify()?;

        let mut series = None;
        if RecordKind::of(&record.key) == Some(RecordKind::Publication) {
            series = Some(Manifest::parse(&parcel.read(&record.manifest)?)?.series());
        }
        let remote = self.remote(part);
        let is_new = remote.put(record, parcel, series.as_deref(), || {
            self.fetcher.store.scratch_file()
        })?;
        remote_index::add(&remote, record, parcel)?;
        Ok(is_new)
    }

    fn check_projects(&self, part: Part, parcel: &Parcel) -> Result<()> {
        let key = &parcel.record().key;
        let Some(projects) = self.projects_of(part, parcel.record(), parcel)? else {
            return Err(Error::InvalidDocument(format!(
                "{key} holds a record that was not pushed before it"
            )));
        };
        let fence = self.fence();
        let is_own = projects.iter().any(|project| fence.owns(project))
            && projects.iter().all(|project| fence.shows(project));
        match &fence.0 {
            Some(own) if !is_own => Err(Error::NotAllowed(format!(
                "{key} is not of the collection `{own}`, which is the only one that this token reaches"
            ))),
            _ => Ok(()),
        }
    }

    /// Refuses what follows from its manifest, and would still fail whoever opened it.
    fn check_meaning(&self, parcel: &Parcel) -> Result<()> {
        let record = parcel.record();
        let manifest = || parcel.read(&record.manifest);
        match RecordKind::of(&record.key) {
            Some(RecordKind::Review) => {
                let review = self.finder.prepare_with(&manifest()?, parcel)?;
                if review.selection().team_id != self.team {
                    return Err(Error::InvalidSelection(format!(
                        "the review is of another team than this server; set `EXHIBIT_TEAM` to `{}`, and compare again",
                        self.team
                    )));
                }
            }
            Some(RecordKind::Annotation) => {
                let note = Annotation::parse(&manifest()?)?;
                let review = self
                    .fetcher
                    .remote
                    .offer(&RecordKind::Review.key(note.review_id))?;
                if review.is_none_or(|review| review.record().manifest != note.selection_hash) {
                    return Err(Error::SelectionMismatch(note.review_id));
                }
            }
            Some(RecordKind::Decision) if !Decision::parse(&manifest()?)?.is_sound() => {
                return Err(Error::InvalidDocument(format!(
                    "the signature of {} is not of it",
                    record.key
                )));
            }
            _ => {}
        }
        Ok(())
    }
}

fn check_kind(part: Part, record: &Record) -> Result<()> {
    let is_known = RecordKind::of(&record.key).is_some_and(|kind| part.kinds().contains(&kind));
    if !is_known || record.key.id.parse::<exhibit_cas::Id>().is_err() {
        return Err(Error::InvalidDocument(
            "this part of a remote holds no such record".into(),
        ));
    }
    Ok(())
}
