//! Posts a verified bundle's comment on a pull request, and keeps it to one.

mod api;
mod body;
mod forge;
mod github;
mod images;
mod inline;
mod target;
mod token;

use std::collections::BTreeMap;
use std::path::Path;
use std::thread;
use std::time::Duration;

use exhibit_cas::ErrorCode;

use crate::PublicKey;
use crate::verify::{Reviewed, open_signed_bundle};
use body::Draft;
use forge::{Comment, Forge};
use images::Addresses;
pub use inline::Inline;
use target::{Kind, Target};

const MAX_CREATIONS: u32 = 3;
/// How long a comment whose reply was lost is given to appear.
const SETTLING: Duration = Duration::from_secs(2);

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    code: ErrorCode,
    message: String,
    /// What the forge answered, if it did.
    status: Option<u16>,
}

impl Error {
    fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            status: None,
        }
    }

    fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    pub fn kind(&self) -> ErrorCode {
        self.code
    }
}

/// The environment, without what is set to nothing.
#[derive(Default)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }
}

pub struct Options {
    /// The pull request's address. CI's by default.
    pub to: Option<String>,
    /// Tells its comment from those of other jobs.
    pub name: Option<String>,
    /// The key that must have signed the bundle.
    pub key: Option<PublicKey>,
    /// Where the review's page can be opened.
    pub page_url: Option<String>,
    /// Whether a stranger made the bundle.
    pub untrusted: bool,
    /// How long GitHub keeps the images.
    pub image_days: u32,
    pub variables: Variables,
}

/// A bundle that verifies, on its way to a pull request.
pub struct Posting<'a> {
    bundle: &'a Path,
    options: &'a Options,
    reviewed: Reviewed,
    target: Option<Target>,
}

#[derive(Default)]
pub struct Posted {
    /// The comment's address.
    pub url: String,
    pub is_new: bool,
    pub shown_images: usize,
    /// Why images were left out.
    pub warnings: Vec<String>,
}

impl<'a> Posting<'a> {
    /// Verifies the bundle. Nothing is sent.
    pub fn prepare(bundle: &'a Path, options: &'a Options) -> Result<Self> {
        if !bundle.is_dir() {
            let message = format!("`{}` is not a bundle's directory", bundle.display());
            return Err(Error::new(ErrorCode::InvalidPath, message));
        }
        let reviewed = open_signed_bundle(bundle, options.key.as_ref()).map_err(|problem| {
            let message = format!("`{}` does not verify: {problem}", bundle.display());
            Error::new(ErrorCode::VerificationFailed, message)
        })?;
        Ok(Self {
            target: Target::find(options.to.as_deref(), &options.variables)?,
            bundle,
            options,
            reviewed,
        })
    }

    pub fn is_untrusted(&self) -> bool {
        self.options.untrusted || self.target.as_ref().is_some_and(Target::is_from_fork)
    }

    pub fn inline(&self) -> Inline {
        Inline::of(&self.reviewed.findings)
    }

    /// The pull request's address, if that is known without asking.
    pub fn pull_request(&self) -> Option<String> {
        self.target.as_ref()?.address()
    }

    /// The comment, with the bundle's own paths for its images.
    pub fn preview(&self) -> Result<String> {
        let draft = self.draft()?;
        let paths = draft.images().into_iter().map(|path| (path.clone(), path));
        Ok(draft.finish(&paths.collect()))
    }

    fn draft(&self) -> Result<Draft> {
        let kind = self
            .target
            .as_ref()
            .map_or(Kind::GitHub, |target| target.kind);
        Draft::new(&self.reviewed, self.options, kind, self.is_untrusted())
    }

    pub fn post(&self) -> Result<Posted> {
        let Some(target) = &self.target else {
            return Err(Error::invalid(
                "no CI job of a pull request is running here, so `--to` must give its address",
            ));
        };
        let draft = self.draft()?;
        let forge = Forge::connect(target, &self.options.variables)?;
        self.require_current(&forge)?;
        let mut own = forge.own_comments(draft.marker())?.pop();
        let mut posted = Posted {
            is_new: own.is_none(),
            ..Posted::default()
        };

        let mut addresses = Addresses::new();
        let mut pictures = images::read(self.bundle, &draft.images(), &mut posted.warnings);
        if let Some(folder) = draft.media_url() {
            addresses = images::served_from(folder, &mut pictures);
        }
        // Gitea's images belong to a comment, so that comes first.
        if target.kind == Kind::Gitea && own.is_none() && !pictures.is_empty() {
            own = Some(create_once(&forge, &draft, &draft.finish(&addresses))?);
        }
        if let Err(error) = images::upload(&forge, own.as_ref(), &pictures, &mut addresses) {
            posted
                .warnings
                .push(format!("images are left out: {error}"));
        }

        // Uploads take time, and the job of a newer push may have posted meanwhile.
        self.require_current(&forge)?;
        let body = draft.finish(&addresses);
        let comment = match own {
            Some(comment) => forge.update(comment, &body)?,
            None => create_once(&forge, &draft, &body)?,
        };
        if let Err(error) = images::drop_old(&forge, &comment, &addresses, self.options.image_days)
        {
            posted
                .warnings
                .push(format!("old images are not removed: {error}"));
        }
        posted.url = forge.address_of(&comment);
        posted.shown_images = addresses.len();
        Ok(posted)
    }

    fn require_current(&self, forge: &Forge) -> Result<()> {
        let head = forge.head()?;
        self.reviewed.review.expect_head(&head).map_err(|error| {
            let message = format!("the bundle is not of the pull request as it is now: {error}");
            Error::new(ErrorCode::StaleReview, message)
        })
    }
}

/// Makes the comment. If another job made one at the same time, the older of the two is the one that stays.
fn create_once(forge: &Forge, draft: &Draft, body: &str) -> Result<Comment> {
    let created = create(forge, draft, body)?;
    let oldest = forge.own_comments(draft.marker())?.into_iter().next();
    match oldest {
        Some(oldest) if oldest.id < created.id => {
            forge.delete(&created)?;
            forge.update(oldest, body)
        }
        _ => Ok(created),
    }
}

/// A request whose reply is lost may have worked, so the comments are read before it is made again.
fn create(forge: &Forge, draft: &Draft, body: &str) -> Result<Comment> {
    let mut creations = 1;
    loop {
        let error = match forge.create(body) {
            Err(error) if api::may_have_worked(&error) => error,
            outcome => return outcome,
        };
        thread::sleep(SETTLING);
        if let Some(comment) = forge.own_comments(draft.marker())?.pop() {
            return forge.update(comment, body);
        }
        if creations == MAX_CREATIONS {
            return Err(error);
        }
        creations += 1;
    }
}
