//! From what a request shows to who is asking.

use axum::http::{HeaderMap, StatusCode, header};
use exhibit_cas::{Digest, Timestamp};
use exhibit_service::{Scope, Scopes};

use super::issuer::{Claims, Issuer, Purpose};
use super::members::Member;
use super::{Team, sign_in, tokens};
use crate::web::{Door, Refusal};

/// A personal token, or one that the issuer signed.
pub(super) struct Credential {
    pub text: String,
    pub is_cookie: bool,
}

pub(super) struct Identity {
    pub name: String,
    pub scopes: Scopes,
    /// The only one that they reach, if there is one.
    pub collection: Option<String>,
    pub is_by_cookie: bool,
    basis: Basis,
}

enum Basis {
    /// The personal token with this hash.
    Token(Digest),
    Member {
        member: Member,
        until_seconds: i64,
    },
}

impl Credential {
    /// A browser sends its cookie unasked, so that counts for the page alone.
    pub(super) fn of(headers: &HeaderMap, team: &Team, door: Door) -> Option<Self> {
        if let Some(value) = headers.get(header::AUTHORIZATION) {
            let (scheme, text) = value.to_str().ok()?.split_once(' ')?;
            return scheme.eq_ignore_ascii_case("bearer").then(|| Self {
                text: text.trim().into(),
                is_cookie: false,
            });
        }
        if !matches!(door, Door::Page(_)) {
            return None;
        }
        Some(Self {
            text: sign_in::session_of(team, headers)?.into(),
            is_cookie: true,
        })
    }

    pub(super) async fn identify(&self, team: &Team) -> Result<Identity, Refusal> {
        match &team.issuer {
            Some(issuer) if !self.text.starts_with(tokens::PREFIX) => self.by_issuer(issuer).await,
            _ => self.by_token(team),
        }
    }

    fn by_token(&self, team: &Team) -> Result<Identity, Refusal> {
        let hash = Digest::of(self.text.as_bytes());
        let Some(grant) = team.settings.tokens.find(&hash)? else {
            return Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "the token is not known here, or was revoked",
            ));
        };
        if grant.has_expired() {
            let message = format!("the token expired at {}", grant.expires_at);
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
        }
        Ok(Identity {
            name: grant.name,
            scopes: Scopes::of(grant.scopes),
            collection: grant.collection,
            is_by_cookie: self.is_cookie,
            basis: Basis::Token(hash),
        })
    }

    async fn by_issuer(&self, issuer: &Issuer) -> Result<Identity, Refusal> {
        let purpose = if self.is_cookie {
            Purpose::SignIn
        } else {
            Purpose::Access
        };
        let claims = issuer.verify(&self.text, purpose).await?;
        let Some(member) = issuer.members.find(&claims.sub)? else {
            let message = format!(
                "the issuer knows you as `{}`, whom this server's operator has not listed",
                claims.sub
            );
            return Err(Refusal::new(StatusCode::FORBIDDEN, message));
        };
        let mut scopes = Scopes::of(member.scopes.clone());
        if purpose == Purpose::Access {
            // An access token is held by a program.
            scopes = scopes.within(granted(&claims)).for_agent();
        }
        Ok(Identity {
            name: member.name.clone(),
            scopes,
            collection: member.collection.clone(),
            is_by_cookie: self.is_cookie,
            basis: Basis::Member {
                member,
                until_seconds: claims.expiry_seconds(),
            },
        })
    }
}

fn granted(claims: &Claims) -> Scopes {
    Scopes::of(
        claims
            .scopes()
            .filter_map(|name| name.parse::<Scope>().ok()),
    )
}

impl Identity {
    pub(super) fn still_holds(&self, team: &Team) -> bool {
        match (&self.basis, &team.issuer) {
            (Basis::Token(hash), _) => {
                matches!(team.settings.tokens.find(hash), Ok(Some(grant)) if !grant.has_expired())
            }
            (
                Basis::Member {
                    member,
                    until_seconds,
                },
                Some(issuer),
            ) => {
                let is_listed =
                    matches!(issuer.members.find(&member.subject), Ok(Some(now)) if now == *member);
                is_listed && Timestamp::now().unix_ms() / 1000 <= *until_seconds
            }
            (Basis::Member { .. }, None) => false,
        }
    }
}
