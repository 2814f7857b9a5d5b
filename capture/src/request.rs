//! The digest that tells a retry of a run from another request under the same id.
//!
//! Stores hold these digests, so the hashed form is frozen, and shares no `Serialize` with the
//! public options. A later option must be left out at its default, or a retry across an upgrade
//! would be a conflict.

use exhibit_cas::{Digest, canonical};
use serde::{Serialize, Serializer};

use crate::{Options, Shard};

/// What a run was asked to record.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Subject<'a> {
    /// The digest of the files' names and contents.
    Files(Digest),
    /// The words of a command, and what to collect after it.
    Command(&'a [String], &'a [String]),
}

struct HashedRequest<'a> {
    check: Option<&'a str>,
    commit: Option<&'a str>,
    status: Option<String>,
    shard: Option<HashedShard>,
    partial: bool,
    redact_env: &'a [String],
    withhold: &'a [String],
    subject: Subject<'a>,
}

#[derive(Serialize)]
struct HashedShard {
    index: u32,
    total: u32,
}

/// An array of the fields, in this order.
impl Serialize for HashedRequest<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = (
            self.check,
            self.commit,
            &self.status,
            &self.shard,
            self.partial,
            self.redact_env,
            self.withhold,
            &self.subject,
        );
        fields.serialize(serializer)
    }
}

impl Options {
    /// What a retry must repeat: these options and `subject`, wherever the files lie.
    pub(crate) fn request(&self, subject: Subject) -> Digest {
        // Every field is named, so that a new one does not compile until it is placed.
        let Self {
            check,
            commit,
            status,
            shard,
            partial,
            redact_env,
            withhold,
            repeats,
            // The id is what the digest is stored under.
            id: _,
            // These say where the run is made, which a retry may change.
            root: _,
            detached: _,
            collection: _,
            environment: _,
        } = self;
        let request = HashedRequest {
            check: check.as_deref(),
            commit: commit.as_deref(),
            status: status.map(|status| status.to_string()),
            shard: shard.map(|Shard { index, total }| HashedShard { index, total }),
            partial: *partial,
            redact_env,
            withhold,
            subject,
        };
        if repeats.is_separate() {
            return canonical::digest(&request);
        }
        canonical::digest(&(request, repeats))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Status;

    #[test]
    fn the_hashed_form_of_a_request_is_frozen() {
        let files = Digest::of(b"files");
        let bare = format!(r#"[null,null,null,null,false,[],[],"{files}"]"#);
        assert_eq!(
            Options::default().request(Subject::Files(files)),
            Digest::of(bare.as_bytes())
        );

        let options = Options {
            check: Some("e2e".into()),
            commit: Some("main".into()),
            status: Some(Status::TimedOut),
            shard: Some(Shard { index: 2, total: 4 }),
            partial: true,
            redact_env: vec!["TOKEN".into()],
            withhold: vec!["*.pem".into()],
            ..Options::default()
        };
        let full = concat!(
            r#"["e2e","main","timed_out",{"index":2,"total":4},true,"#,
            r#"["TOKEN"],["*.pem"],[["make"],["out"]]]"#
        );
        assert_eq!(
            options.request(Subject::Command(&["make".into()], &["out".into()])),
            Digest::of(full.as_bytes())
        );
    }
}
