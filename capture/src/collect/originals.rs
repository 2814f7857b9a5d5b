//! Lists a run's originals, and what was withheld in their place.

use std::collections::HashMap;

use exhibit_cas::Digest;
use exhibit_evidence::formats::{Attached, Content};
use exhibit_evidence::{GapCode, content_type};

use super::ingest::StoreOutcome;
use super::inventory::Inventory;
use super::roles::RunnerFolders;
use super::tidy::Tidier;
use crate::privacy::Policy;
use crate::{Evidence, Gap, MaskMatch, Original, Role, Withheld, WithheldReason};

/// Something that a case, or a report itself, attached.
pub(super) struct Attachment {
    /// The position of its report in the inventory.
    pub report: usize,
    /// The position of its case in the evidence.
    pub case: Option<usize>,
    pub item: Attached,
}

/// Adds `attachments` to `evidence`, and then every other file of the `inventory`.
pub(super) fn list(
    evidence: &mut Evidence,
    inventory: &Inventory,
    attachments: Vec<Attachment>,
    policy: &Policy,
    tidier: &Tidier,
) {
    let mut listing = Listing {
        evidence,
        inventory,
        policy,
        tidier,
        folders: RunnerFolders::of(inventory),
        is_claimed: vec![false; inventory.files.len()],
        name_counts: HashMap::new(),
        blob_ids: foldhash::HashSet::default(),
    };
    for mut attachment in attachments {
        listing.number_if_namesake(&mut attachment);
        match inventory.reports[attachment.report].body_of(&attachment.item) {
            Some(outcome) => listing.add_body(attachment, outcome),
            None => listing.add_reference(attachment),
        }
    }
    listing.add_unclaimed_files();
}

pub(super) fn withheld_secret(path: &str) -> Gap {
    let message = format!("`{path}` holds a secret that cannot be cut out, and was withheld");
    Gap::of(GapCode::WithheldSecret, message)
}

/// What must tell one attachment from another.
#[derive(PartialEq, Eq, Hash)]
struct AttachmentKey {
    case: Option<usize>,
    attempt: Option<u32>,
    makes_findings: bool,
    name: String,
}

/// What is said of an original, whether it is stored or withheld.
struct Description {
    path: String,
    role: Role,
    case: Option<usize>,
    name: Option<String>,
    declared_type: Option<String>,
    attempt: Option<u32>,
    mask_matches: Option<Vec<MaskMatch>>,
}

impl Description {
    fn of_file(path: String, role: Role) -> Self {
        Self {
            path,
            role,
            case: None,
            name: None,
            declared_type: None,
            attempt: None,
            mask_matches: None,
        }
    }

    fn of_attachment(path: String, attachment: Attachment) -> Self {
        let Attachment { case, item, .. } = attachment;
        Self {
            path,
            role: item.role,
            case,
            name: Some(item.name),
            declared_type: item.content_type,
            attempt: item.attempt,
            mask_matches: item.mask_matches,
        }
    }

    fn tidy(&mut self, tidier: &Tidier) {
        tidier.tidy_name(&mut self.path);
        if let Some(name) = &mut self.name {
            tidier.tidy_name(name);
        }
        if let Some(masks) = &mut self.mask_matches {
            for mask in masks {
                tidier.tidy_name(&mut mask.selector);
            }
        }
    }
}

struct Listing<'a> {
    evidence: &'a mut Evidence,
    inventory: &'a Inventory,
    policy: &'a Policy,
    tidier: &'a Tidier<'a>,
    folders: RunnerFolders,
    /// For each file of the inventory, whether it is listed as an attachment.
    is_claimed: Vec<bool>,
    name_counts: HashMap<AttachmentKey, u32>,
    blob_ids: foldhash::HashSet<String>,
}

impl Listing<'_> {
    /// Makes the second `shot` of one attempt `shot (2)`.
    fn number_if_namesake(&mut self, attachment: &mut Attachment) {
        let item = &mut attachment.item;
        let key = AttachmentKey {
            case: attachment.case,
            attempt: item.attempt,
            makes_findings: item.role.makes_findings(),
            name: item.name.clone(),
        };
        let count = self.name_counts.entry(key).or_default();
        *count += 1;
        if *count > 1 {
            item.name = format!("{} ({count})", item.name);
        }
    }

    /// Adds an attachment whose content lay inside its report.
    fn add_body(&mut self, attachment: Attachment, outcome: StoreOutcome) {
        let path = self.path_inside_report(&attachment, attachment.item.attempt);
        self.add(Description::of_attachment(path, attachment), outcome);
    }

    /// Adds an attachment that its report only names, or a gap for it.
    fn add_reference(&mut self, attachment: Attachment) {
        let report = &self.inventory.reports[attachment.report];
        if let Some(position) = report.file_of(&attachment.item) {
            self.add_attached_file(attachment, position);
        } else if self.policy.withholds(&attachment.item.name) {
            let path = self.path_inside_report(&attachment, None);
            let outcome = StoreOutcome::Withheld(WithheldReason::Pattern);
            self.add(Description::of_attachment(path, attachment), outcome);
        } else {
            self.add_missing(&attachment);
        }
    }

    fn add_attached_file(&mut self, attachment: Attachment, position: usize) {
        let name = &self.inventory.files[position].name;
        if self.inventory.was_collected(position)
            && self.folders.is_committed(name, &attachment.item.name)
        {
            // It is listed later, as a file.
            return;
        }
        self.is_claimed[position] = true;
        if let Some(outcome) = self.inventory.ingested[position].outcome {
            let description = Description::of_attachment(name.clone(), attachment);
            self.add(description, outcome);
        }
    }

    fn add_missing(&mut self, attachment: &Attachment) {
        let name = &attachment.item.name;
        let owner = self.owner_of(attachment);
        let fault = match &attachment.item.content {
            Content::Path(path) => format!("is not under the root: `{path}`"),
            _ => "has no readable content".to_owned(),
        };
        let message = format!("the attachment `{name}` of `{owner}` {fault}");
        self.evidence
            .gaps
            .push(Gap::of(GapCode::MissingAttachment, message));
    }

    fn path_inside_report(&self, attachment: &Attachment, attempt: Option<u32>) -> String {
        let report = &self.inventory.reports[attachment.report].name;
        let owner = self.owner_of(attachment);
        let name = &attachment.item.name;
        match attempt {
            Some(attempt) => format!("{report}#{owner}/attempt {attempt}/{name}"),
            None => format!("{report}#{owner}/{name}"),
        }
    }

    /// The label of its case. What a report itself attached has none.
    fn owner_of(&self, attachment: &Attachment) -> String {
        match attachment.case {
            Some(case) => self.evidence.cases[case].label(),
            None => String::new(),
        }
    }

    fn add_unclaimed_files(&mut self) {
        let inventory = self.inventory;
        let report_roles: HashMap<&str, Role> = inventory
            .reports
            .iter()
            .map(|named| (named.name.as_str(), named.format.role()))
            .collect();
        for (position, file) in inventory.files.iter().enumerate() {
            if self.is_claimed[position] {
                continue;
            }
            let ingested = &inventory.ingested[position];
            let Some(outcome) = ingested.outcome else {
                continue;
            };
            let role = if inventory.is_log(position) {
                Role::Log
            } else if let Some(role) = report_roles.get(file.name.as_str()) {
                *role
            } else if ingested.is_html_report {
                Role::Report
            } else if !inventory.was_collected(position) {
                Role::Diagnostic
            } else {
                self.folders.role_of(&file.name)
            };
            self.add(Description::of_file(file.name.clone(), role), outcome);
        }
    }

    fn add(&mut self, mut description: Description, outcome: StoreOutcome) {
        description.tidy(self.tidier);
        let blob_id = self.new_blob_id(&description);
        let Description {
            path,
            role,
            case,
            name,
            declared_type,
            attempt,
            mask_matches,
        } = description;
        match outcome {
            StoreOutcome::Stored {
                digest,
                size_bytes,
                content_type,
            } => {
                self.evidence.originals.push(Original {
                    attempt,
                    blob_id,
                    bytes: size_bytes,
                    case,
                    content_hash: digest,
                    content_type: content_type::refine(content_type, declared_type.as_deref()),
                    mask_matches,
                    name,
                    path,
                    role,
                });
            }
            StoreOutcome::Withheld(reason) => {
                if reason == WithheldReason::Secret && role.makes_findings() {
                    self.evidence.gaps.push(withheld_secret(&path));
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

    /// The hash of the path, unless that is taken: several cases may attach one file.
    fn new_blob_id(&mut self, description: &Description) -> String {
        let Description {
            path, case, name, ..
        } = description;
        let mut blob_id = Digest::of(path.as_bytes()).short();
        let mut tries = 0_u64;
        while !self.blob_ids.insert(blob_id.clone()) {
            let salted = format!("{path}\0{case:?}\0{name:?}\0{tries}");
            blob_id = Digest::of(salted.as_bytes()).short();
            tries += 1;
        }
        blob_id
    }
}
