//! The receipt, an in-toto Statement v1, and the DSSE envelope that signs it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use exhibit_cas::{Digest, Id, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::contents::Layout;
use crate::{PublicKey, SigningKey};

pub(crate) const RECEIPT: &str = "receipt.json";
pub(crate) const ENVELOPE: &str = "receipt.dsse.json";
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

/// What a bundle holds, and how it was made.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Receipt {
    #[serde(rename = "_type")]
    statement_type: StatementType,
    /// Every file of the bundle but the receipt and its envelope.
    #[schemars(length(min = 1))]
    pub subject: Vec<Subject>,
    predicate_type: PredicateType,
    pub predicate: Predicate,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
enum StatementType {
    #[serde(rename = "https://in-toto.io/Statement/v1")]
    V1,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
enum PredicateType {
    #[serde(rename = "urn:exhibit:review-bundle:v1")]
    V1,
}

/// A file of the bundle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Subject {
    /// Its path in the bundle.
    pub name: String,
    pub digest: Hashes,
}

/// A file's hashes, in lower-case hex.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hashes {
    pub blake3: String,
    pub sha256: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Predicate {
    /// The review's id.
    pub id: Id,
    pub selection_hash: Digest,
    /// The version of the method that made the findings.
    pub method_version: u64,
    /// The version of the comment's and the report's layout.
    pub template_version: u64,
    pub options: Layout,
    /// The key that signed it, which shows when an envelope is lost or damaged. It is never trusted.
    pub signed_by: Option<Signer>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Signer {
    key_id: String,
    /// Its 32 bytes, in base64.
    public_key: String,
}

impl Signer {
    pub(crate) fn of(key: &PublicKey) -> Self {
        Self {
            key_id: key.id(),
            public_key: STANDARD.encode(key.as_bytes()),
        }
    }

    pub(crate) fn key(&self) -> Option<PublicKey> {
        let bytes = STANDARD.decode(&self.public_key).ok()?;
        PublicKey::from_bytes(&bytes)
    }
}

impl Receipt {
    pub(crate) fn new(subject: Vec<Subject>, predicate: Predicate) -> Self {
        Self {
            statement_type: StatementType::V1,
            subject,
            predicate_type: PredicateType::V1,
            predicate,
        }
    }
}

impl Hashes {
    /// Reads the file once, for both hashes.
    pub(crate) fn of_file(path: &Path) -> io::Result<Self> {
        let mut reader = Sha256Reader {
            file: File::open(path)?,
            hasher: Sha256::new(),
        };
        let blake3 = Digest::of_reader(&mut reader)?.hex();
        let sha256 = hex::encode(reader.hasher.finalize());
        Ok(Self { blake3, sha256 })
    }
}

/// Hashes whatever is read through it.
struct Sha256Reader {
    file: File,
    hasher: Sha256,
}

impl Read for Sha256Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload: String,
    payload_type: String,
    signatures: [Seal; 1],
}

#[derive(Serialize, Deserialize)]
struct Seal {
    keyid: String,
    sig: String,
}

/// What DSSE signs: the payload with its type, each after its length.
fn signed_form(receipt: &[u8]) -> Vec<u8> {
    let header = format!(
        "DSSEv1 {} {PAYLOAD_TYPE} {} ",
        PAYLOAD_TYPE.len(),
        receipt.len()
    );
    [header.as_bytes(), receipt].concat()
}

fn envelope(receipt: &[u8], key: &PublicKey, signature: &[u8]) -> Vec<u8> {
    let seal = Seal {
        keyid: key.id(),
        sig: STANDARD.encode(signature),
    };
    canonical::to_vec(&Envelope {
        payload: STANDARD.encode(receipt),
        payload_type: PAYLOAD_TYPE.into(),
        signatures: [seal],
    })
}

/// The envelope in which `key` signs `receipt`.
pub(crate) fn seal(receipt: &[u8], key: &SigningKey) -> Vec<u8> {
    let signature = key.sign(&signed_form(receipt));
    envelope(receipt, &key.public(), &signature)
}

/// Whether `found` is, to the byte, an envelope in which `key` signs `receipt`.
pub(crate) fn is_sealed(found: &[u8], receipt: &[u8], key: &PublicKey) -> bool {
    let Ok(parsed) = serde_json::from_slice::<Envelope>(found) else {
        return false;
    };
    let [seal] = parsed.signatures;
    let Ok(signature) = STANDARD.decode(seal.sig) else {
        return false;
    };
    key.accepts(&signed_form(receipt), &signature) && envelope(receipt, key, &signature) == found
}
