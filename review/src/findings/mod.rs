//! What differs between two sides.
//!
//! Findings depend on the selection and the originals alone: never on the clock, the locale, the
//! thread count or the checkout. Any change to what this module produces needs a new method version.

mod cases;
mod contents;
pub(crate) mod coverage;
mod describe;
mod files;
mod gaps;
mod model;

use std::collections::{BTreeMap, HashMap};

use exhibit_capture::{Counts, Kind, NamePattern};
use exhibit_cas::{Digest, Draft, Objects, RecordKey, canonical};
use rayon::prelude::*;

pub use contents::Picture;
pub use model::*;

use crate::{Error, Manifest, Result, Review, Sides};
use contents::{Comparer, Verdict};

pub(crate) const KIND: &str = "findings";

/// How many pairs of originals are fetched from a remote at once, and how much.
const BATCH_PAIRS: usize = 2048;
const BATCH_BYTES: u64 = 64 << 20;

pub(crate) fn key(review: &Review) -> RecordKey {
    RecordKey::new(
        KIND,
        format!("{}-{}", review.hash().hex(), Findings::METHOD_VERSION),
    )
}

/// A short name that is the same wherever `parts` are.
fn stable_key(parts: &impl serde::Serialize) -> String {
    Digest::of(&canonical::to_vec_presorted(parts)).short()
}

/// One check, with each side's shards of it in order.
struct Check<'a> {
    name: &'a str,
    runs: Sides<Vec<&'a Manifest>>,
}

impl Findings {
    /// The version of the method by which this release makes findings.
    pub const METHOD_VERSION: u64 = 1;

    /// Computes a review's findings from its originals. Each picture goes to `keep`, which names it.
    pub fn compute(
        review: &Review,
        objects: &dyn Objects,
        keep: &(dyn Fn(Picture) -> Result<Digest> + Sync),
    ) -> Result<Self> {
        let comparer = Comparer::new(review, objects, keep)?;
        Self::build(review, &|mut files| {
            let mut verdicts = Vec::new();
            while !files.is_empty() {
                let sizes = files.iter().take(BATCH_PAIRS).map(|file| {
                    contents::needed(file)
                        .map(|blob| blob.bytes)
                        .fold(0, u64::saturating_add)
                });
                let count = sizes
                    .scan(0_u64, |total, bytes| {
                        Some(std::mem::replace(total, total.saturating_add(bytes)))
                    })
                    .take_while(|before| *before < BATCH_BYTES)
                    .count();
                let batch = files.split_off_mut(..count).unwrap_or_default();
                objects.prefetch(
                    &batch
                        .iter()
                        .flat_map(|file| contents::needed(file).map(|blob| blob.content_hash))
                        .collect::<Vec<_>>(),
                )?;
                verdicts.extend(
                    batch
                        .par_iter_mut()
                        .with_max_len(1)
                        .map(|file| comparer.compare(file))
                        .collect::<Result<Vec<_>>>()?,
                );
            }
            Ok(verdicts)
        })
    }

    /// Computes a review's findings from its manifests alone. What only the originals could show of a
    /// file is taken from the `claimed` findings, where it is possible at all.
    pub fn replay(review: &Review, claimed: &Self) -> Result<Self> {
        let files: HashMap<&str, &FileFinding> = claimed
            .files
            .iter()
            .map(|file| (file.key.as_str(), file))
            .collect();
        let equivalent: HashMap<&str, &Equivalent> = claimed
            .equivalent
            .iter()
            .map(|same| (same.key.as_str(), same))
            .collect();
        let has_rules = !review.selection().compare.rules.is_empty();
        let replay = |file: &mut FileFinding| {
            let could_be_same = file.change == FileChange::Changed
                && (matches!(file.kind, Kind::Image | Kind::Json)
                    || (file.kind == Kind::Text && has_rules));
            if let Some(same) = equivalent.get(file.key.as_str()).filter(|_| could_be_same) {
                file.masked_pixels.clone_from(&same.masked_pixels);
                return Verdict::Same;
            }
            if let Some(claim) = files
                .get(file.key.as_str())
                .filter(|_| contents::needed(file).next().is_some())
            {
                let FileFinding {
                    image,
                    json,
                    json_omitted,
                    masked_pixels,
                    pictures,
                    text,
                    uncompared,
                    ..
                } = (*claim).clone();
                let kind = if file.kind == Kind::Json && text.is_some() {
                    Kind::Text
                } else {
                    file.kind
                };
                *file = FileFinding {
                    image,
                    json,
                    json_omitted,
                    kind,
                    masked_pixels,
                    pictures,
                    text,
                    uncompared,
                    ..file.clone()
                };
            }
            Verdict::Differs
        };
        Self::build(review, &|files| Ok(files.iter_mut().map(replay).collect()))
    }

    /// `detail` fills in how each file differs, and says whether it does.
    fn build(
        review: &Review,
        detail: &dyn Fn(&mut [FileFinding]) -> Result<Vec<Verdict>>,
    ) -> Result<Self> {
        let selection = review.selection();
        let mut checks = BTreeMap::<&str, Check>::new();
        for (side, publication) in review.publications() {
            let name = publication.manifest().check.as_str();
            let runs = &mut checks
                .entry(name)
                .or_insert_with(|| Check {
                    name,
                    runs: Sides::default(),
                })
                .runs;
            if side == crate::Side::Base {
                &mut runs.base
            } else {
                &mut runs.head
            }
            .push(publication.manifest());
        }
        let counts: Sides<Counts> = review.publications.map(|side| {
            side.iter()
                .flat_map(|publication| &publication.manifest().cases)
                .collect()
        });
        let patterns = selection
            .compare
            .masks
            .iter()
            .map(|mask| mask.glob.parse())
            .collect::<Result<Vec<NamePattern>, _>>()
            .map_err(Error::from)?;
        let mut masks: Vec<MaskUse> = selection.compare.masks.iter().map(MaskUse::new).collect();
        let mut see_image = |name: &str| {
            masks
                .iter_mut()
                .zip(&patterns)
                .for_each(|(mask, pattern)| mask.images += u64::from(pattern.matches(name)))
        };

        let (mut cases, mut candidates, mut gaps) =
            (Vec::new(), Vec::new(), gaps::of_sides(review));
        for check in checks.values() {
            let paired = cases::Paired::new(check, gaps::is_head_incomplete(check, selection));
            let found = paired.findings(check.name);
            gaps.extend(gaps::of_check(check, selection, &found));
            candidates.extend(files::pair(
                check,
                &paired,
                selection.compare.single_file,
                &mut see_image,
            ));
            cases.extend(found);
        }
        let verdicts = detail(&mut candidates)?;
        let (mut files, mut equivalent) = (Vec::new(), Vec::new());
        for (file, verdict) in candidates.into_iter().zip(verdicts) {
            masks
                .iter_mut()
                .zip(&file.masked_pixels)
                .for_each(|(mask, hidden)| {
                    mask.hidden_pixels = mask.hidden_pixels.saturating_add(*hidden)
                });
            gaps.extend(gaps::of_file(&file));
            match verdict {
                Verdict::Same => equivalent.push(Equivalent {
                    key: file.key,
                    masked_pixels: file.masked_pixels,
                    name: file.name,
                }),
                Verdict::Differs => files.push(file),
            }
        }
        cases.sort_by(|a, b| {
            (a.rank(), &a.check, &a.name, &a.project).cmp(&(
                b.rank(),
                &b.check,
                &b.name,
                &b.project,
            ))
        });
        files.sort_by(|a, b| {
            (a.change, a.kind, &a.check, &a.case, &a.name, &a.project)
                .cmp(&(b.change, b.kind, &b.check, &b.case, &b.name, &b.project))
        });
        let coverage = coverage::compare(review);
        let notes = gaps::notes(review, &masks, &coverage);
        let (ready, knowledge) = (gaps.is_empty(), knowledge_changes(review));
        Ok(Self {
            cases,
            counts,
            coverage,
            equivalent,
            files,
            format_version: 1,
            gaps,
            knowledge,
            masks,
            method_version: Self::METHOD_VERSION,
            notes,
            ready,
            selection_hash: review.hash(),
        })
    }

    /// Their RFC 8785 text.
    pub fn to_bytes(&self) -> Vec<u8> {
        canonical::to_vec_presorted(self)
    }

    pub(crate) fn draft(&self, review: &Review) -> Draft {
        Draft::new(key(review), self.to_bytes())
            .requested_by(review.hash())
            .holding(
                self.files
                    .iter()
                    .filter_map(|file| file.pictures)
                    .flat_map(|pictures| [pictures.crop, pictures.diff]),
            )
            .needing([review.key()])
            .labelled("review", [review.selection().id])
    }

    pub(crate) fn has_key(&self, key: &str) -> bool {
        let keys = self
            .cases
            .iter()
            .map(|case| &case.id)
            .chain(self.files.iter().map(|file| &file.key));
        keys.chain(self.coverage.iter().map(|file| &file.key))
            .chain(self.knowledge.iter().map(|page| &page.key))
            .any(|own| own == key)
    }

    /// How many things differ. A test that fails as it did before is not one.
    pub fn change_count(&self) -> usize {
        self.cases
            .iter()
            .filter(|case| case.reason_changed != Some(false))
            .count()
            + self.files.len()
            + self.coverage.len()
            + self.knowledge.len()
    }
}

fn knowledge_changes(review: &Review) -> Vec<PageFinding> {
    let mut pages = BTreeMap::<&str, Sides<Option<BlobRef>>>::new();
    for (side, manifest) in review
        .knowledge
        .each()
        .into_iter()
        .filter_map(|(side, revision)| Some((side, &revision.as_ref()?.manifest)))
    {
        for page in &manifest.pages {
            let blob = BlobRef {
                blob_id: page.path.clone(),
                bytes: page.bytes,
                content_hash: page.content_hash,
                content_type: "text/markdown".into(),
                source_id: manifest.id,
            };
            let pair = pages.entry(&page.path).or_default();
            *if side == crate::Side::Base {
                &mut pair.base
            } else {
                &mut pair.head
            } = Some(blob);
        }
    }
    let finding = |(path, Sides { base, head }): (&str, Sides<Option<BlobRef>>)| {
        let change = FileChange::between(
            base.as_ref().map(|blob| blob.content_hash),
            head.as_ref().map(|blob| blob.content_hash),
        )?;
        Some(PageFinding {
            base,
            change,
            head,
            key: stable_key(&("knowledge", path)),
            path: path.into(),
        })
    };
    pages.into_iter().filter_map(finding).collect()
}

impl FileChange {
    fn between(base: Option<Digest>, head: Option<Digest>) -> Option<Self> {
        match (base, head) {
            _ if base == head => None,
            (None, _) => Some(Self::Added),
            (_, None) => Some(Self::Removed),
            _ => Some(Self::Changed),
        }
    }
}
