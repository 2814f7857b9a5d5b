//! Ed25519 keys, in the PEM forms that OpenSSL and cosign read.

use std::io::Write;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};
use ed25519_dalek::{Signature, Signer, VerifyingKey};
use exhibit_cas::NewFile;
use exhibit_evidence::text::decode;
use exhibit_review::approval::{Approvers, Person};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

const PRIVATE_MODE: u32 = 0o600;
const PUBLIC_MODE: u32 = 0o644;

/// What comes before a key's bytes in OpenSSH's wire form: the length of the algorithm's name, that
/// name, and the length of the key.
const SSH_WIRE_PREFIX: &[u8] = b"\0\0\0\x0bssh-ed25519\0\0\0\x20";

/// A private key that signs receipts.
#[derive(Clone, Debug)]
pub struct SigningKey(ed25519_dalek::SigningKey);

/// A key that receipts are checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

/// PEM text as editors and CI settings leave it: in another encoding, indented, or with other line endings.
fn tidy(pem: &[u8]) -> String {
    let mut tidied = String::new();
    for line in decode(pem).lines().map(str::trim) {
        if !line.is_empty() {
            tidied.push_str(line);
            tidied.push('\n');
        }
    }
    tidied
}

impl SigningKey {
    /// Makes a key, and writes it to `path`, for its owner alone, and its public half to `path.pub`.
    /// Neither may exist.
    pub fn create(path: &Path) -> Result<Self> {
        let mut secret_key = [0; 32];
        getrandom::fill(&mut secret_key).map_err(|error| {
            Error::InvalidKey(format!("the system gives no random bytes: {error}"))
        })?;
        let key = Self(ed25519_dalek::SigningKey::from_bytes(&secret_key));
        // OpenSSL 3.0 cannot read the newer form of PKCS#8, which has the public key too.
        let private = KeypairBytes {
            secret_key,
            public_key: None,
        }
        .to_pkcs8_pem(LineEnding::LF)
        .expect("a key has an encoding");
        let public = key
            .0
            .verifying_key()
            .to_public_key_pem(LineEnding::LF)
            .expect("a key has an encoding");

        // Both are started before either is finished, so that a name that is taken leaves neither.
        let private_file = NewFile::create(path, PRIVATE_MODE)?;
        let public_file = NewFile::create(&path.with_added_extension("pub"), PUBLIC_MODE)?;
        for (mut file, pem) in [(private_file, private.as_str()), (public_file, &public)] {
            file.write_all(pem.as_bytes())
                .map_err(exhibit_cas::Error::io("write", path))?;
            file.finish()?;
        }
        Ok(key)
    }

    /// Reads a PKCS#8 PEM file's bytes.
    pub fn from_pem(pem: &[u8]) -> Result<Self> {
        match ed25519_dalek::SigningKey::from_pkcs8_pem(&tidy(pem)) {
            Ok(key) => Ok(Self(key)),
            Err(_) => Err(Error::InvalidKey(
                "the signing key is not an unencrypted Ed25519 private key in PKCS#8 PEM".into(),
            )),
        }
    }

    /// Its public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    /// The person `name`, who signs decisions with it.
    #[doc(hidden)]
    pub fn held_by(self, name: String) -> Person {
        Person {
            name,
            key: Some(self.0),
        }
    }
    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

/// Reads a file of SPKI PEM keys. What lies between them, such as their owners' names, is passed over.
pub fn approvers_from_pem(pem: &[u8]) -> Result<Approvers> {
    const BEGIN: &str = "-----BEGIN ";
    const END: &str = "KEY-----";

    let mut approvers = Approvers::default();
    for block in tidy(pem).split(BEGIN).skip(1) {
        let end = block
            .rfind(END)
            .map_or(block.len(), |start| start + END.len());
        approvers.add(&PublicKey::from_pem(format!("{BEGIN}{}", &block[..end]).as_bytes())?.0);
    }
    if approvers == Approvers::default() {
        return Err(Error::InvalidKey(
            "the file of approvers has no public key in SPKI PEM".into(),
        ));
    }
    Ok(approvers)
}
impl PublicKey {
    /// Reads an SPKI PEM file's bytes.
    pub fn from_pem(pem: &[u8]) -> Result<Self> {
        match VerifyingKey::from_public_key_pem(&tidy(pem)) {
            Ok(key) => Ok(Self(key)),
            Err(_) => Err(Error::InvalidKey(
                "the key is not an Ed25519 public key in SPKI PEM".into(),
            )),
        }
    }

    /// Its OpenSSH fingerprint, which is what cosign expects an envelope's `keyid` to be.
    pub fn id(&self) -> String {
        let wire_form = [SSH_WIRE_PREFIX, self.as_bytes()].concat();
        let hash = STANDARD_NO_PAD.encode(Sha256::digest(wire_form));
        format!("SHA256:{hash}")
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        VerifyingKey::try_from(bytes).ok().map(Self)
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub(crate) fn accepts(&self, message: &[u8], signature: &[u8]) -> bool {
        let Ok(signature) = Signature::from_slice(signature) else {
            return false;
        };
        self.0.verify_strict(message, &signature).is_ok()
    }
}
