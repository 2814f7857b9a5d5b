//! Signatures on decisions and on baselines.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use exhibit_cas::canonical;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whoever decides.
pub struct Person {
    /// What they call themselves. Only a key proves anything.
    pub name: String,
    pub key: Option<SigningKey>,
}

/// An Ed25519 signature, with its key. Both are in base64.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Seal {
    public_key: String,
    signature: String,
}

/// The public keys whose word counts, in base64.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approvers(Vec<String>);

/// A signature on one `kind` of document is none on another, nor on a receipt.
fn signed_form(kind: &str, unsealed: &impl Serialize) -> Vec<u8> {
    [
        format!("exhibit {kind} 1\n").into_bytes(),
        canonical::to_vec(unsealed),
    ]
    .concat()
}

impl Person {
    /// Their own key alone, if they have one.
    pub(crate) fn as_approver(&self) -> Option<Approvers> {
        let mut approvers = Approvers::default();
        approvers.add(&self.key.as_ref()?.verifying_key());
        Some(approvers)
    }
    pub(crate) fn seal(&self, kind: &str, unsealed: &impl Serialize) -> Option<Seal> {
        let key = self.key.as_ref()?;
        Some(Seal {
            public_key: STANDARD.encode(key.verifying_key()),
            signature: STANDARD.encode(key.sign(&signed_form(kind, unsealed)).to_bytes()),
        })
    }
}

impl Seal {
    pub(crate) fn is_on(&self, kind: &str, unsealed: &impl Serialize) -> bool {
        let key = STANDARD.decode(&self.public_key).unwrap_or_default();
        let signature = STANDARD.decode(&self.signature).unwrap_or_default();
        match (
            VerifyingKey::try_from(&key[..]),
            Signature::from_slice(&signature),
        ) {
            (Ok(key), Ok(signature)) => key
                .verify_strict(&signed_form(kind, unsealed), &signature)
                .is_ok(),
            _ => false,
        }
    }

    pub(crate) fn public_key(&self) -> &str {
        &self.public_key
    }
}

impl Approvers {
    pub fn add(&mut self, key: &VerifyingKey) {
        self.0.push(STANDARD.encode(key));
    }

    /// Whether one of them has the key of `seal`, which must be known to be sound.
    pub(crate) fn made(&self, seal: Option<&Seal>) -> bool {
        seal.is_some_and(|seal| self.0.contains(&seal.public_key))
    }
}
