//! Exports a review as a bundle for a pull request, and verifies one with no store and no network.
//!
//! [`export`] writes the comment, the report, their media, the hashed documents and a receipt.
//! [`verify`] checks the receipt, computes the findings again and renders them again, so a bundle whose
//! receipt was fixed up after an edit is still caught.
//!
//! ```
//! use exhibit_export::{Expectations, ExportOptions, export, verify};
//! use exhibit_review::{CompareOptions, Workspace};
//!
//! # let dir = tempfile::tempdir()?;
//! # let workspace = Workspace::new(exhibit_cas::Store::open(&dir.path().join("store"))?, dir.path());
//! # std::fs::write(dir.path().join("base.txt"), "490\n")?;
//! # std::fs::write(dir.path().join("head.txt"), "590\n")?;
//! let side = |name: &str| workspace.side(name.as_ref());
//! let review = workspace.compare(side("base.txt")?, side("head.txt")?, &CompareOptions::default())?;
//!
//! let bundle = dir.path().join("review");
//! export(&workspace, &review, &bundle, &ExportOptions::default())?;
//! assert!(verify(&bundle, &Expectations::default())?.ok);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod bundle;
mod contents;
mod error;
mod keys;
mod live;
mod markdown;
mod media;
mod page;
#[doc(hidden)]
#[allow(missing_docs, reason = "it is internal")]
pub mod post;
mod receipt;
mod template;
mod template1;
mod verify;
mod worded;

pub use bundle::{ExportOptions, Exported, comment, export};
pub use contents::Comment;
pub use error::{Error, Result};
pub use keys::{PublicKey, SigningKey};
pub use verify::{Expectations, Problem, Recomputed, Signature, Verification, verify};
#[doc(hidden)]
pub use {
    bundle::export_approved,
    keys::approvers_from_pem,
    live::LivePage,
    media::{image_at, media_type_at},
    page::{Heading, page_without_review},
    verify::{Reviewed, open_bundle},
};

/// The JSON Schemas of the documents that this crate writes, by name.
pub fn schemas() -> Vec<(&'static str, schemars::Schema)> {
    vec![
        ("annotations", schemars::schema_for!(bundle::Annotations)),
        ("receipt", schemars::schema_for!(receipt::Receipt)),
    ]
}
