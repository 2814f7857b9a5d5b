//! `get_run_evidence`, and how any image is handed to an agent.

use std::sync::Arc;

use exhibit_capture::{Kind, Original};
use exhibit_cas::Id;
use exhibit_diff::{Image, Region};
use exhibit_review::{Blob, Manifest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::reply::{Reply, Window, brief, fit, pruned};
use super::tools::Call;
use super::{Server, runs};
use crate::failure::{Failure, Result};
use crate::views::{self, merged};

const MAX_TEXT_BYTES: u64 = 64 * 1024;
const MAX_DOWNLOAD_BYTES: u64 = 32 << 20;

/// A larger image can fail a host's whole request.
const MAX_SIDE: u32 = 2000;
const MAX_IMAGE_BYTES: usize = 3 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetRunEvidence {
    /// A run or a publication.
    run_id: String,
    /// The original to read. Without it, they are listed.
    evidence_id: Option<String>,
    /// List and read originals that are not images too.
    include_artifacts: Option<bool>,
    /// Give the path of a verified private copy, and not the content.
    download: Option<bool>,
    /// Add what each image's producer saw of the elements that it masked.
    include_mask_matches: Option<bool>,
    /// Crop an image to this, at full resolution.
    region: Option<Region>,
    /// How many to list: 20 by default, 50 at most.
    limit: Option<u32>,
    /// Where to go on, from `next_offset`.
    offset: Option<u32>,
}

impl Call for GetRunEvidence {
    const NAME: &str = "get_run_evidence";
    const ABOUT: &str = "Lists a run's images, and with include_artifacts its other originals, or reads one. UTF-8 up to 64 KiB comes back as text; anything else that is not an image as a verified `device_path`, up to 32 MiB.";

    fn call(self, server: &Arc<Server>) -> Result<Reply> {
        let (window, (found, publication)) = (
            Window::new(self.offset, self.limit)?,
            runs::open(server, &self.run_id)?,
        );
        let (run, with_artifacts) = (publication.manifest(), self.include_artifacts == Some(true));
        let describe = |original: &Original| {
            let has_masks =
                self.include_mask_matches == Some(true) && original.kind() == Kind::Image;
            merged(
                entry(run, original),
                if has_masks {
                    json!({"mask_matches": mask_matches(original)})
                } else {
                    Value::Null
                },
            )
        };
        let Some(id) = &self.evidence_id else {
            let listed = run
                .originals
                .iter()
                .filter(|original| with_artifacts || original.kind() == Kind::Image);
            let total = listed.clone().count() + run.privacy.withheld.len();
            let withheld = run.privacy.withheld.iter().map(|item| {
                let masks = (self.include_mask_matches == Some(true)).then(|| json!({"status": "unavailable"}));
                pruned(json!({"evidence_id": item.blob_id, "name": item.name.as_ref().unwrap_or(&item.path), "withheld": true, "reason": item.reason, "mask_matches": masks}), 160)
            });
            let (evidence, next) =
                window.fill(listed.map(describe).chain(withheld).skip(window.offset));
            return Ok(Reply::untrusted(views::resolved(
                json!({"run_id": run.id, "evidence": evidence, "total": total, "next_offset": next}),
                &found,
            )));
        };
        let (original, blob) = (publication.original(id)?, publication.blob(id)?);
        if original.kind() != Kind::Image && !with_artifacts {
            return Err(Failure::new(
                "include_artifacts_required",
                format!("`{}` is not an image", brief(id, 200)),
            ));
        }
        let inline = match original.kind() {
            _ if self.download == Some(true) => None,
            Kind::Image => picture(server, &blob, self.region)?,
            Kind::Text | Kind::Json if blob.bytes <= MAX_TEXT_BYTES => String::from_utf8(
                server
                    .workspace
                    .open(&blob)?
                    .read_at(0, MAX_TEXT_BYTES as usize)?,
            )
            .ok()
            .map(|text| json!({"text": text}).into()),
            _ => None,
        };
        let Reply { json, images } =
            inline.map_or_else(|| download(server, &blob).map(Reply::from), Ok)?;
        let json = merged(
            merged(
                describe(original),
                json!({"content_hash": blob.content_hash}),
            ),
            json,
        );
        Ok(Reply {
            images,
            ..Reply::untrusted(views::resolved(json, &found))
        })
    }
}

pub(super) fn entry(run: &Manifest, original: &Original) -> Value {
    let (name, case) = (
        original.name.as_ref().unwrap_or(&original.path),
        original.case.map(|case| run.cases[case].label()),
    );
    let json = json!({"evidence_id": original.blob_id, "name": name, "case": case, "attempt": original.attempt, "role": original.role, "content_type": original.content_type, "bytes": original.bytes});
    pruned(json, 160)
}

/// The arguments that read an original.
pub(super) fn reference(run: Id, original: &Original) -> Value {
    json!({"run_id": run, "evidence_id": original.blob_id, "include_artifacts": true})
}

fn mask_matches(original: &Original) -> Value {
    let Some(matches) = &original.mask_matches else {
        return json!({"status": "not_recorded"});
    };
    let entry = |found: &exhibit_capture::MaskMatch| {
        let selector = brief(
            &exhibit_evidence::text::visible(&found.selector, false),
            200,
        );
        merged(
            json!(found),
            if selector == found.selector {
                Value::Null
            } else {
                json!({"selector": selector, "selector_modified": true})
            },
        )
    };
    let (entries, is_cut) = fit(matches.iter().map(entry), 4000);
    let more = if is_cut {
        json!({"entries_omitted": matches.len() - entries.len(), "more": "the manifest has them all"})
    } else {
        Value::Null
    };
    merged(json!({"status": "recorded", "entries": entries}), more)
}

/// A verified private copy in the cache.
pub(super) fn download(server: &Server, blob: &Blob) -> Result<Value> {
    if blob.bytes > MAX_DOWNLOAD_BYTES {
        return Err(Failure::new(
            "too_large",
            format!(
                "the original has {} bytes, and a download at most {MAX_DOWNLOAD_BYTES}; read it in pages",
                blob.bytes
            ),
        ));
    }
    let sha256 = Sha256::digest(
        server
            .workspace
            .open(blob)?
            .read_at(0, MAX_DOWNLOAD_BYTES as usize)?,
    );
    Ok(
        json!({"device_path": server.workspace.copy(blob)?.to_string_lossy(), "download_sha256": sha256.iter().map(|byte| format!("{byte:02x}")).collect::<String>()}),
    )
}

/// An image, or a `region` of it, as image content: as it is where hosts take that, and else scaled.
/// `None` if it does not decode, or is too large to try.
pub(super) fn picture(
    server: &Server,
    blob: &Blob,
    region: Option<Region>,
) -> Result<Option<Reply>> {
    if blob.bytes > MAX_DOWNLOAD_BYTES {
        return Ok(None);
    }
    let file = server
        .workspace
        .open(blob)?
        .read_at(0, MAX_DOWNLOAD_BYTES as usize)?;
    let Ok(whole) = Image::decode(&file) else {
        return Ok(None);
    };
    let size = whole.size();
    let outside = || {
        Failure::invalid(format!(
            "`region` is empty or outside the image, which is {} by {}",
            size.width, size.height
        ))
    };
    let image = region
        .map_or(Ok(None), |region| {
            whole.crop(region).map(Some).ok_or_else(outside)
        })?
        .unwrap_or(whole);
    let (mut side, mut media_type) = (
        image.size().width.max(image.size().height),
        blob.content_type.clone(),
    );
    let mut json = json!({"width": size.width, "height": size.height, "scaled": false});
    let mut shown = if region.is_some() {
        image.to_png()
    } else {
        file
    };
    while side > MAX_SIDE || shown.len() > MAX_IMAGE_BYTES {
        side = (side * 3 / 4).min(MAX_SIDE);
        let preview = image.fitted(side);
        (shown, json["scaled"], json["preview"]) =
            (preview.to_png(), true.into(), json!(preview.size()));
    }
    if json["scaled"] == true {
        json = merged(
            merged(json, download(server, blob)?),
            json!({"note": "This preview is scaled down. Pass `region` to see a part at full resolution."}),
        );
    }
    if json["scaled"] == true || region.is_some() {
        media_type = "image/png".into();
    }
    Ok(Some(Reply {
        json: merged(
            json,
            region.map_or(Value::Null, |region| json!({"region": region})),
        ),
        images: vec![(shown, media_type)],
    }))
}
