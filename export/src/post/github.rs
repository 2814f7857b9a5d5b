//! What only GitHub needs: an app's name, a fork's pull request, and branches for images.
//!
//! Each month's images have a branch with no history in common with any other. Adding to one only ever moves it
//! forward, so two jobs cannot lose each other's images, and deleting one frees all that it held.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use exhibit_cas::{ErrorCode, Timestamp};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Value, json};

use super::api::{Api, Need, Payload};
use super::forge::Forge;
use super::images::{Addresses, Picture};
use super::{Error, Result};

const BRANCH_START: &str = "heads/exhibit-images/";
const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// Each loss means that another job won.
const MAX_RACES: u32 = 8;

/// The token of an app, which that of Actions is, may not read `/user`.
pub(super) fn name_of_app(api: &Api) -> Result<String> {
    let address = format!("{}/graphql", api.root.trim_end_matches("/v3"));
    let query = Payload::Json(json!({"query": "{ viewer { login } }"}));
    let reply = api.send(Need::Identify, Method::POST, &address, &query)?;
    let login = api.text(&reply, "/data/viewer/login")?;
    Ok(format!("{}[bot]", login.trim_end_matches("[bot]")))
}

/// The open pull request from `source` whose head is `commit`.
pub(super) fn number_of(api: &Api, repository: &str, source: &str, commit: &str) -> Result<u64> {
    let source = utf8_percent_encode(source, NON_ALPHANUMERIC);
    let mut open = api.list(
        Need::Read,
        &format!("{repository}/pulls?state=open&head={source}"),
    )?;
    open.retain(|request| request["head"]["sha"] == commit);
    match &open[..] {
        [only] => only["number"]
            .as_u64()
            .ok_or_else(|| api.strange("a pull request's number")),
        [] => Err(Error::new(
            ErrorCode::StaleReview,
            "the commit that was tested is the head of no open pull request",
        )),
        _ => Err(Error::invalid(
            "several open pull requests have the commit that was tested, so `--to` must name one",
        )),
    }
}

/// Commits `pictures` to this month's branch. Their addresses name the commit, so they never change.
pub(super) fn commit_images(
    forge: &Forge,
    pictures: &[Picture],
    addresses: &mut Addresses,
) -> Result<()> {
    let mut entries = Vec::new();
    for picture in pictures {
        let blob = create(
            forge,
            "blobs",
            json!({"content": STANDARD.encode(&picture.bytes), "encoding": "base64"}),
        )?;
        entries
            .push(json!({"path": picture.name(), "mode": "100644", "type": "blob", "sha": blob}));
    }
    let tree = create(forge, "trees", json!({"tree": entries}))?;

    let mut races = 0;
    let commit = loop {
        match advance(forge, &tree) {
            Err(error) if matches!(error.status, Some(409 | 422)) && races < MAX_RACES => {
                races += 1;
            }
            outcome => break outcome?,
        }
    };
    let target = forge.target;
    for picture in pictures {
        let address = format!(
            "{}/{}/raw/{commit}/{}",
            target.root,
            target.repository,
            picture.name()
        );
        addresses.insert(picture.path.clone(), address);
    }
    Ok(())
}

/// Puts a commit of `tree` on top of the branch, unless that has moved meanwhile.
fn advance(forge: &Forge, tree: &str) -> Result<String> {
    let branch = branch_at(Timestamp::now());
    let git = format!("{}/git", forge.repository);
    let parent = match forge.api.get(Need::Images, &format!("{git}/ref/{branch}")) {
        Ok(found) => Some(forge.api.text(&found, "/object/sha")?),
        Err(error) if error.status == Some(404) => None,
        Err(error) => return Err(error),
    };
    let message = "Keep the images of a review [skip ci]";
    let commit = create(
        forge,
        "commits",
        json!({"message": message, "tree": tree, "parents": parent.as_slice()}),
    )?;
    let (method, address, body) = match parent {
        Some(_) => (
            Method::PATCH,
            format!("{git}/refs/{branch}"),
            json!({"sha": commit, "force": false}),
        ),
        None => (
            Method::POST,
            format!("{git}/refs"),
            json!({"sha": commit, "ref": format!("refs/{branch}")}),
        ),
    };
    forge
        .api
        .send(Need::Images, method, &address, &Payload::Json(body))?;
    Ok(commit)
}

/// Deletes the branches of the months that ended more than `days` ago.
pub(super) fn drop_old_branches(forge: &Forge, days: u32) -> Result<()> {
    let Some(oldest_kept) =
        Timestamp::from_unix_ms(Timestamp::now().unix_ms() - i64::from(days) * DAY_MS)
    else {
        return Ok(());
    };
    let oldest_kept = branch_at(oldest_kept);
    let git = format!("{}/git", forge.repository);
    for listed in forge
        .api
        .list(Need::Images, &format!("{git}/matching-refs/{BRANCH_START}"))?
    {
        let name = forge.api.text(&listed, "/ref")?;
        let branch = name.trim_start_matches("refs/");
        if branch.strip_prefix(BRANCH_START).is_some_and(is_month) && *branch < *oldest_kept {
            forge.api.send(
                Need::Images,
                Method::DELETE,
                &format!("{git}/refs/{branch}"),
                &Payload::Nothing,
            )?;
        }
    }
    Ok(())
}

fn branch_at(time: Timestamp) -> String {
    let month: String = time.to_string().chars().take("2000-01".len()).collect();
    format!("{BRANCH_START}{month}")
}

fn is_month(text: &str) -> bool {
    text.replace(|character: char| character.is_ascii_digit(), "0") == "0000-00"
}

/// Makes a Git object, and returns its id.
fn create(forge: &Forge, kind: &str, body: Value) -> Result<String> {
    let address = format!("{}/git/{kind}", forge.repository);
    let reply = forge
        .api
        .send(Need::Images, Method::POST, &address, &Payload::Json(body))?;
    forge.api.text(&reply, "/sha")
}
