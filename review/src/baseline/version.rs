//! One version of a check's approved files. It never changes.

use std::collections::{BTreeMap, HashMap};

use exhibit_capture::{Case, Original, RecordKind};
use exhibit_cas::{Draft, Id, RecordKey, Timestamp, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::approval::{Approvers, Person, Seal};
use crate::findings::key::stable_key;
use crate::publication::Manifest;
use crate::versioned::parse_versioned;
use crate::{Error, Result};

pub(super) const PROJECT_LABEL: &str = "project";
const SEALED_KIND: &str = "baseline";

/// The approved files of one check of one project.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Baseline {
    pub about: BaselineVersion,
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    /// The run that it was last approved from, with the approved files in place of that run's own.
    pub run: Manifest,
    /// A signature of all the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seal: Option<Seal>,
}

/// What a list shows of a baseline's version.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BaselineVersion {
    /// Who made it, by their own word.
    pub by: String,
    pub check: String,
    /// How many files it has.
    pub checkpoints: u64,
    pub created_at: Timestamp,
    pub project: String,
    /// What made it, in words.
    pub reason: String,
    /// It counts from 1.
    pub version: u64,
}

/// A file or an attachment, with its test.
#[derive(Clone, Copy)]
pub(super) struct Held<'a> {
    pub case: Option<&'a Case>,
    pub original: &'a Original,
}

impl Held<'_> {
    pub(super) fn name(&self) -> &str {
        self.original.name.as_ref().unwrap_or(&self.original.path)
    }
}

/// Writing this record is the compare-and-swap that moves the baseline.
pub(super) fn key_of(project: &str, check: &str, version: u64) -> RecordKey {
    RecordKind::Baseline.key(Id::derived(&[
        SEALED_KIND,
        project,
        check,
        &version.to_string(),
    ]))
}

fn identity(case: &Case) -> (&Option<String>, &Vec<String>, &str, &Option<String>, u32) {
    (
        &case.project,
        &case.suite,
        &case.name,
        &case.file,
        case.repeat,
    )
}

/// The checkpoints of `run`, by their keys.
pub(super) fn checkpoints_of(run: &Manifest) -> BTreeMap<String, Held<'_>> {
    let mut all = BTreeMap::new();
    let mut earlier_namesakes = HashMap::<_, u32>::new();
    for original in run
        .originals
        .iter()
        .filter(|original| original.role.makes_findings())
    {
        let case = original.case.map(|position| &run.cases[position]);
        if case.is_some_and(|case| case.placeholder) {
            continue;
        }
        let held = Held { case, original };
        let place = (&run.check, case.map(identity), held.name().to_owned());
        let key = stable_key(&("checkpoint", &place, earlier_namesakes.get(&place)));
        *earlier_namesakes.entry(place).or_default() += 1;
        all.insert(key, held);
    }
    all
}

impl Baseline {
    /// The version after `previous` that has these `checkpoints`, and all else from `run`.
    pub(super) fn after(
        previous: Option<&Self>,
        run: &Manifest,
        checkpoints: &BTreeMap<String, Held>,
        reason: String,
        person: &Person,
    ) -> Self {
        let version = previous.map_or(0, |previous| previous.about.version) + 1;
        let project = run.project_name();
        let mut approved = run.as_baseline(version);

        // A run of some of the tests says nothing of the rest.
        let unrun = previous
            .filter(|_| !run.is_whole())
            .into_iter()
            .flat_map(|previous| &previous.run.cases);
        let mut positions = HashMap::new();
        for case in run
            .cases
            .iter()
            .chain(unrun)
            .chain(checkpoints.values().filter_map(|held| held.case))
        {
            positions.entry(identity(case)).or_insert_with(|| {
                approved.cases.push(case.clone());
                approved.cases.len() - 1
            });
        }
        approved.counts = approved.cases.iter().collect();

        for (key, held) in checkpoints {
            let mut original = held.original.clone();
            original.blob_id.clone_from(key);
            original.case = held.case.map(|case| positions[&identity(case)]);
            approved.originals.push(original);
        }
        approved
            .originals
            .sort_by(|a, b| (a.case, &a.path).cmp(&(b.case, &b.path)));
        approved.id = Id::derived(&[SEALED_KIND, &canonical::digest(&approved).hex()]);

        let mut baseline = Self {
            about: BaselineVersion {
                by: person.name.clone(),
                check: run.check.clone(),
                checkpoints: checkpoints.len() as u64,
                created_at: Timestamp::now(),
                project: project.to_owned(),
                reason,
                version,
            },
            format_version: 1,
            run: approved,
            seal: None,
        };
        baseline.seal = person.seal(SEALED_KIND, &baseline);
        baseline
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let baseline = parse_versioned(bytes, "a baseline", |baseline: &Self| {
            baseline.format_version
        })?;
        if let Err(reason) = baseline.run.validate() {
            return Err(Error::InvalidDocument(format!(
                "a baseline is unsound: {reason}"
            )));
        }
        Ok(baseline)
    }

    pub(super) fn is_signed_by_one_of(&self, approvers: &Approvers) -> bool {
        let mut unsealed = self.clone();
        let seal = unsealed.seal.take();
        approvers.made(seal.as_ref()) && seal.is_some_and(|seal| seal.is_on(SEALED_KIND, &unsealed))
    }

    pub(crate) fn draft(&self) -> Draft {
        let about = &self.about;
        Draft::new(
            key_of(&about.project, &about.check, about.version),
            canonical::to_vec(self),
        )
        .holding(
            self.run
                .originals
                .iter()
                .map(|original| original.content_hash),
        )
        .labelled(PROJECT_LABEL, [&about.project])
        .summarised(about)
    }
}
