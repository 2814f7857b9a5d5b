//! Gives a comment's images addresses that load.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use exhibit_cas::{Digest, http};
use exhibit_diff::Image;
use exhibit_evidence::text::file_name;
use reqwest::Method;
use reqwest::blocking::Client;

use super::api::{Need, Payload};
use super::body::images_in;
use super::forge::{Comment, Forge};
use super::target::Kind;
use super::{Result, github};
use crate::contents::is_media_url;

const LOOK_TIMEOUT: Duration = Duration::from_secs(10);

/// Where each image can be seen, by its path in the bundle.
pub(super) type Addresses = BTreeMap<String, String>;

pub(super) struct Picture {
    /// In the bundle.
    pub path: String,
    pub bytes: Vec<u8>,
}

impl Picture {
    /// It ends in the start of its hash, so the same name is the same image.
    pub(super) fn name(&self) -> &str {
        file_name(&self.path)
    }
}

/// Reads those of `paths` that are images. A stranger's bundle could have anything under such a name.
pub(super) fn read(bundle: &Path, paths: &[String], warnings: &mut Vec<String>) -> Vec<Picture> {
    let mut pictures = Vec::new();
    for path in paths {
        match fs::read(bundle.join(path)) {
            Ok(bytes)
                if path.contains(&Digest::of(&bytes).short()) && Image::decode(&bytes).is_ok() =>
            {
                pictures.push(Picture {
                    path: path.clone(),
                    bytes,
                });
            }
            _ => warnings.push(format!("`{path}` is left out, since it does not decode")),
        }
    }
    pictures
}

/// Takes out of `pictures` those that anybody can load from the bundle's `--media-url`.
pub(super) fn served_from(folder: &str, pictures: &mut Vec<Picture>) -> Addresses {
    let mut addresses = Addresses::new();
    http::prepare_tls();
    let Ok(client) = Client::builder()
        .user_agent(http::USER_AGENT)
        .timeout(LOOK_TIMEOUT)
        .build()
    else {
        return addresses;
    };
    for picture in pictures.iter() {
        let address = format!("{}/{}", folder.trim_end_matches('/'), picture.path);
        match client
            .get(&address)
            .send()
            .and_then(|response| response.bytes())
        {
            Ok(bytes) if bytes == picture.bytes => {
                addresses.insert(picture.path.clone(), address);
            }
            Ok(_) => {}
            Err(_) => break,
        }
    }
    pictures.retain(|picture| !addresses.contains_key(&picture.path));
    addresses
}

/// Adds the address of each picture that arrives, even if a later one does not.
pub(super) fn upload(
    forge: &Forge,
    own: Option<&Comment>,
    pictures: &[Picture],
    addresses: &mut Addresses,
) -> Result<()> {
    if pictures.is_empty() {
        return Ok(());
    }
    let api = &forge.api;
    let mut earlier = BTreeMap::new();
    let (route, field, pointer) = match (forge.target.kind, own) {
        (Kind::GitHub, _) => return github::commit_images(forge, pictures, addresses),
        (Kind::GitLab, _) => {
            for image in images_in(own.map_or("", |comment| &comment.body)) {
                if image.address.starts_with("/uploads/") {
                    earlier.insert(file_name(&image.address).to_owned(), image.address);
                }
            }
            (format!("{}/uploads", forge.repository), "file", "/url")
        }
        (Kind::Gitea, Some(comment)) => {
            for asset in api.list(Need::Images, &assets_of(forge, comment))? {
                earlier.insert(
                    api.text(&asset, "/name")?,
                    api.text(&asset, "/browser_download_url")?,
                );
            }
            (
                assets_of(forge, comment),
                "attachment",
                "/browser_download_url",
            )
        }
        (Kind::Gitea, None) => return Ok(()),
    };

    for picture in pictures {
        let address = match earlier.remove(picture.name()) {
            Some(address) => address,
            None => api.text(
                &api.send(
                    Need::Images,
                    Method::POST,
                    &route,
                    &Payload::File(field, picture),
                )?,
                pointer,
            )?,
        };
        if !is_media_url(&address) && !is_media_url(&format!("https:/{address}")) {
            return Err(api.strange("a plain address for an image"));
        }
        addresses.insert(picture.path.clone(), address);
    }
    Ok(())
}

/// Removes what no comment needs any more. GitLab lets only a maintainer remove an upload.
pub(super) fn drop_old(
    forge: &Forge,
    comment: &Comment,
    shown: &Addresses,
    days: u32,
) -> Result<()> {
    let on_branch = format!("{}/{}/raw/", forge.target.root, forge.target.repository);
    match forge.target.kind {
        Kind::GitHub
            if shown
                .values()
                .any(|address| address.starts_with(&on_branch)) =>
        {
            github::drop_old_branches(forge, days)
        }
        Kind::GitHub | Kind::GitLab => Ok(()),
        Kind::Gitea => {
            // Gitea lists all of a comment's files below it.
            let assets = assets_of(forge, comment);
            for asset in forge.api.list(Need::Images, &assets)? {
                if !shown
                    .values()
                    .any(|address| asset["browser_download_url"] == **address)
                    && let Some(id) = asset["id"].as_u64()
                {
                    forge.api.send(
                        Need::Images,
                        Method::DELETE,
                        &format!("{assets}/{id}"),
                        &Payload::Nothing,
                    )?;
                }
            }
            Ok(())
        }
    }
}

fn assets_of(forge: &Forge, comment: &Comment) -> String {
    format!("{}/assets", forge.route_of(comment))
}
