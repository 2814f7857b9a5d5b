//! The OAuth issuer: where its endpoints are, which keys it has now, and whether it signed a token.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use exhibit_cas::http::{client_for, private_url, root_cause};
use exhibit_service::{Failure, Result};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header, Validation};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::members::Members;
use super::signatures;
use crate::web::{Refusal, broken};

/// A key that the issuer has withdrawn is trusted no longer than this.
const KEYS_LAST: Duration = Duration::from_secs(5 * 60);
/// Tokens with unknown keys make the issuer be asked no more often than this.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);
/// How far the issuer's clock may be from ours.
const LEEWAY_SECONDS: u64 = 5;

pub struct IssuerSettings {
    /// Exactly as its tokens have it in `iss`.
    pub url: String,
    pub members: Option<PathBuf>,
    /// What the issuer calls the page.
    pub client_id: String,
    pub client_secret: Option<String>,
    /// What its access tokens have in `aud`, if that is not the server's address.
    pub audience: Option<String>,
}

pub(super) struct Issuer {
    pub settings: IssuerSettings,
    pub members: Members,
    audiences: Vec<String>,
    client: reqwest::Client,
    known: Mutex<Option<Arc<Published>>>,
    /// When the issuer was last asked. Whoever asks holds the lock.
    last_look: tokio::sync::Mutex<Option<Instant>>,
}

/// What the issuer says of itself.
pub(super) struct Published {
    pub endpoints: Endpoints,
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched: Instant,
}

#[derive(Deserialize)]
pub(super) struct Endpoints {
    issuer: String,
    pub authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// An access token, for this server.
    Access,
    /// An ID token, for its page.
    SignIn,
}

#[derive(Deserialize)]
pub(super) struct Claims {
    pub sub: String,
    pub nonce: Option<String>,
    exp: f64,
    #[serde(default)]
    scope: Value,
    /// What some issuers call `scope`.
    #[serde(default)]
    scp: Value,
}

impl Claims {
    pub(super) fn expiry_seconds(&self) -> i64 {
        (self.exp as i64).saturating_add(LEEWAY_SECONDS as i64)
    }

    pub(super) fn scopes(&self) -> impl Iterator<Item = &str> {
        let mut texts = Vec::new();
        for claim in [&self.scope, &self.scp] {
            texts.extend(claim.as_str());
            texts.extend(
                claim
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str),
            );
        }
        texts.into_iter().flat_map(str::split_whitespace)
    }
}

impl Issuer {
    /// Nothing is sent until a token is to be checked, so a server starts while its issuer is away.
    pub(super) fn new(settings: IssuerSettings, server_url: &str) -> Result<Self> {
        let url = private_url(&settings.url)
            .map_err(|reason| Failure::invalid(format!("`--issuer`: {reason}")))?;
        let audiences = match &settings.audience {
            Some(audience) => vec![audience.clone()],
            None => vec![
                format!("{server_url}/mcp"),
                format!("{server_url}/"),
                server_url.into(),
            ],
        };
        if audiences.contains(&settings.client_id) {
            return Err(Failure::invalid(
                "`--client-id` must differ from the audience, or an agent's token would sign it in as a person",
            ));
        }
        signatures::prepare();
        Ok(Self {
            members: Members::open(settings.members.clone())?,
            client: client_for(&url).timeout(TIMEOUT).build().map_err(broken)?,
            audiences,
            settings,
            known: Mutex::default(),
            last_look: tokio::sync::Mutex::default(),
        })
    }

    pub(super) async fn verify(&self, token: &str, purpose: Purpose) -> Result<Claims, Refusal> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| invalid("it is no signed JWT"))?;
        let published = self.published(header.kid.as_deref()).await?;
        let mut validation = Validation::new(header.alg);
        validation.leeway = LEEWAY_SECONDS;
        validation.validate_nbf = true;
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.set_issuer(&[&self.settings.url]);
        match purpose {
            Purpose::Access => validation.set_audience(&self.audiences),
            Purpose::SignIn => validation.set_audience(&[&self.settings.client_id]),
        }

        for key in published.keys_for(&header) {
            let reason = match jsonwebtoken::decode::<Claims>(token, key, &validation) {
                // Only an ID token has a nonce. An access token may name the page among its audiences.
                Ok(data) if purpose == Purpose::SignIn && data.claims.nonce.is_none() => {
                    "it is no ID token"
                }
                Ok(data) => return Ok(data.claims),
                Err(error) => match error.kind() {
                    ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => continue,
                    ErrorKind::ExpiredSignature => "it has expired",
                    ErrorKind::ImmatureSignature => "it is not valid yet",
                    ErrorKind::InvalidAudience => "it is for another audience",
                    ErrorKind::InvalidIssuer => "it is from another issuer",
                    _ => {
                        "it lacks one of `iss`, `aud`, `sub` and `exp`, or has one that is malformed"
                    }
                },
            };
            return Err(invalid(reason));
        }
        Err(invalid("none of the issuer's keys signed it"))
    }

    /// Exchanges a sign-in's code for its ID token.
    pub(super) async fn redeem(
        &self,
        code: &str,
        verifier: &str,
        redirect_uri: &str,
    ) -> Result<String, Refusal> {
        #[derive(Deserialize)]
        struct Tokens {
            id_token: String,
        }

        let published = self.published(None).await?;
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", redirect_uri),
        ];
        let mut request = self
            .client
            .post(private_url(&published.endpoints.token_endpoint).map_err(away)?);
        let client_id = &self.settings.client_id;
        match &self.settings.client_secret {
            Some(secret) => {
                request = request.basic_auth(form_encoded(client_id), Some(form_encoded(secret)));
            }
            None => form.push(("client_id", client_id)),
        }
        let tokens: Tokens = receive(request.form(&form)).await.map_err(away)?;
        Ok(tokens.id_token)
    }

    /// What the issuer publishes. It is asked again if that is old, or lacks the key `key_id`.
    pub(super) async fn published(&self, key_id: Option<&str>) -> Result<Arc<Published>, Refusal> {
        let has_key = |known: &Arc<Published>| {
            key_id.is_none() || known.keys.iter().any(|(id, _)| id.as_deref() == key_id)
        };
        if let Some(known) = self.fresh().filter(has_key) {
            return Ok(known);
        }
        let asked = Instant::now();
        let mut last_look = self.last_look.lock().await;
        // A look that began after this request came has its answer, whatever that was.
        if last_look.is_none_or(|last| last < asked) {
            if let Some(last) = *last_look {
                tokio::time::sleep(BETWEEN_LOOKS.saturating_sub(last.elapsed())).await;
            }
            *last_look = Some(Instant::now());
            match self.fetch().await {
                Ok(published) => {
                    *self.known.lock().unwrap_or_else(PoisonError::into_inner) =
                        Some(Arc::new(published));
                }
                Err(reason) => tracing::error!(reason, "the issuer cannot be read"),
            }
        }
        self.fresh()
            .ok_or_else(|| away("the server's log says why".into()))
    }

    fn fresh(&self) -> Option<Arc<Published>> {
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .clone()
            .filter(|known| known.fetched.elapsed() < KEYS_LAST)
    }

    async fn fetch(&self) -> Result<Published, String> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Value>,
        }

        let endpoints = self.discover().await?;
        if endpoints.issuer != self.settings.url {
            return Err(format!(
                "it calls itself `{}`, so `--issuer` must be exactly that",
                endpoints.issuer
            ));
        }
        let set: KeySet = receive(self.client.get(private_url(&endpoints.jwks_uri)?)).await?;
        let mut keys = Vec::new();
        // A key of a kind that is not known here must not spoil the others.
        for listed in set.keys {
            if let Ok(jwk) = serde_json::from_value::<Jwk>(listed)
                && jwk.common.public_key_use != Some(PublicKeyUse::Encryption)
                && let Ok(key) = DecodingKey::from_jwk(&jwk)
            {
                keys.push((jwk.common.key_id, key));
            }
        }
        Ok(Published {
            endpoints,
            keys,
            fetched: Instant::now(),
        })
    }

    /// By OpenID Connect Discovery, or else by RFC 8414.
    async fn discover(&self) -> Result<Endpoints, String> {
        let mut address: Url = private_url(&self.settings.url)?;
        let path = address.path().trim_end_matches('/').to_owned();
        address.set_path(&format!("{path}/.well-known/openid-configuration"));
        let first_failure = match receive(self.client.get(address.clone())).await {
            Ok(endpoints) => return Ok(endpoints),
            Err(reason) => reason,
        };
        address.set_path(&format!("/.well-known/oauth-authorization-server{path}"));
        receive(self.client.get(address))
            .await
            .map_err(|_| first_failure)
    }
}

impl Published {
    fn keys_for(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let named = self
            .keys
            .iter()
            .filter(|(id, _)| header.kid.is_none() || *id == header.kid);
        named.map(|(_, key)| key)
    }
}

async fn receive<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T, String> {
    let response = request.send().await.map_err(|error| root_cause(&error))?;
    if !response.status().is_success() {
        return Err(format!(
            "`{}` answered {}",
            response.url().path(),
            response.status()
        ));
    }
    response
        .json()
        .await
        .map_err(|_| "its reply lacks what is needed".into())
}

fn form_encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn invalid(reason: &str) -> Refusal {
    Refusal::new(
        StatusCode::UNAUTHORIZED,
        format!("the token is not valid: {reason}"),
    )
}

fn away(reason: String) -> Refusal {
    Refusal::new(
        StatusCode::SERVICE_UNAVAILABLE,
        format!("the issuer gave no usable answer: {reason}"),
    )
}
