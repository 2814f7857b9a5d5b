//! Lists a run's originals, and what was withheld in their place.

use exhibit_cas::Digest;

use super::ingest::Kept;
use super::tidy::Tidier;
use crate::formats::Attached;
use crate::{Evidence, Gap, Original, Role, Withheld, WithheldReason, content_type};

pub(super) struct Originals<'a> {
    pub evidence: &'a mut Evidence,
    pub tidier: &'a Tidier<'a>,
    pub blob_ids: foldhash::HashSet<String>,
}

impl Originals<'_> {
    pub(super) fn add_file(&mut self, path: String, role: Role, kept: Kept) {
        self.add(path, role, kept, None);
    }

    /// Adds what the case at a position, or a report itself, attached.
    pub(super) fn add_attached(
        &mut self,
        path: String,
        kept: Kept,
        case: Option<usize>,
        attached: Attached,
    ) {
        self.add(path, attached.role, kept, Some((case, attached)));
    }

    fn add(
        &mut self,
        mut path: String,
        role: Role,
        kept: Kept,
        attached: Option<(Option<usize>, Attached)>,
    ) {
        self.tidier.name(&mut path);
        let (case, mut name, declared, attempt, mut mask_matches) = match attached {
            Some((case, item)) => (
                case,
                Some(item.name),
                item.content_type,
                item.attempt,
                item.mask_matches,
            ),
            None => Default::default(),
        };
        name.iter_mut()
            .chain(
                mask_matches
                    .iter_mut()
                    .flatten()
                    .map(|mask| &mut mask.selector),
            )
            .for_each(|text| self.tidier.name(text));
        // Several cases may attach one file.
        let mut blob_id = Digest::of(path.as_bytes()).short();
        for uses in 0_u64.. {
            if self.blob_ids.insert(blob_id.clone()) {
                break;
            }
            blob_id = Digest::of(format!("{path}\0{case:?}\0{name:?}\0{uses}").as_bytes()).short();
        }
        match kept {
            Kept::Stored {
                digest,
                size_bytes,
                content_type,
            } => self.evidence.originals.push(Original {
                attempt,
                blob_id,
                bytes: size_bytes,
                case,
                content_hash: digest,
                content_type: content_type::refine(content_type, declared.as_deref()),
                mask_matches,
                name,
                path,
                role,
            }),
            Kept::Withheld(reason) => {
                if reason == WithheldReason::Secret && role.makes_findings() {
                    let message =
                        format!("`{path}` holds a secret that cannot be cut out, and was withheld");
                    self.evidence
                        .gaps
                        .push(Gap::of(crate::GapCode::WithheldSecret, message));
                }
                self.evidence.privacy.withheld.push(Withheld {
                    blob_id,
                    case,
                    name,
                    path,
                    reason,
                    role,
                });
            }
        }
    }
}
