//! Lets a request through to its route, for as long as its credential holds.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use exhibit_service::{Access, Caller, Role, Scope};
use futures::StreamExt;

use super::front::Admitted;
use super::identity::{Credential, Identity};
use super::{Team, bodies, notice, sign_in};
use crate::web::{Answer, Door, Refusal, Visit};

/// How often a request that lasts looks whether its credential still holds.
const WATCH_PERIOD: Duration = Duration::from_millis(200);

/// What an agent asks the issuer for. It gets no more than the operator gave its person.
pub(super) const AGENT_SCOPES: [&str; 3] = ["read", "annotate", "write"];

/// A refusal's word on the scope that would have let the request through.
#[derive(Clone, Copy)]
pub(super) struct Lacking(pub Option<Scope>);

pub(super) async fn guard(
    State((team, door)): State<(Arc<Team>, Door)>,
    request: Request,
    next: Next,
) -> Response {
    if door == Door::Open {
        return match bodies::gathered(request, bodies::MAX_FORM_BYTES, team.settings.limits).await {
            Ok(request) => next.run(request).await,
            Err(refusal) => refusal.into_response(),
        };
    }

    let credential = Credential::of(request.headers(), &team, door);
    let has_credential = credential.is_some();
    let identity = match credential {
        Some(credential) => credential.identify(&team).await,
        None => Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "this server answers only those who have a token or have signed in",
        )),
    };
    let mut response = match identity {
        Ok(identity) => {
            let name = Admitted(identity.name.clone());
            let mut response = admit(&team, door, identity, request, next)
                .await
                .into_response();
            response.extensions_mut().insert(name);
            response
        }
        Err(refusal) => {
            let is_browsing = matches!(door, Door::Page(_))
                && request.method() == Method::GET
                && notice::is_wanted(request.headers());
            if let Some(issuer) = &team.issuer
                && is_browsing
                && refusal.status == StatusCode::UNAUTHORIZED
            {
                let path = request.uri().path().to_owned();
                return sign_in::start(&team, issuer, &path).await.into_response();
            }
            refusal.into_response()
        }
    };
    add_challenge(&team, &mut response, has_credential);
    response
}

/// A refusal for want of `access`, unless `role` has it.
pub(super) fn refusal_for(role: Role, access: Access, what: &str) -> Option<Response> {
    let failure = role.require(access, what).err()?;
    let mut response = Refusal::from(failure).into_response();
    response.extensions_mut().insert(Lacking(access.scope()));
    Some(response)
}

async fn admit(
    team: &Arc<Team>,
    door: Door,
    identity: Identity,
    mut request: Request,
    next: Next,
) -> Answer {
    let mut caller = Caller::new(Role::Member(identity.scopes));
    caller.name = Some(identity.name.clone());
    let access = match door {
        Door::Page(access) => access,
        Door::Open | Door::Program | Door::Upload => Access::Read,
    };
    let what = if access == Access::Read {
        "read"
    } else {
        "approve"
    };
    if let Some(refusal) = refusal_for(caller.role, access, what) {
        return Ok(refusal);
    }
    if identity.is_by_cookie && !request.method().is_safe() {
        sign_in::require_own_origin(team, request.headers())?;
    }
    let Ok(place) = team.places.clone().try_acquire_owned() else {
        return Err(Refusal::new(
            StatusCode::TOO_MANY_REQUESTS,
            "the server has too many requests in flight",
        ));
    };
    let visit = Arc::new(Visit {
        service: team.service_for(identity.collection.as_deref())?,
        caller,
        key: team.settings.key.clone(),
        place: Some(Arc::new(place)),
    });
    request.extensions_mut().insert(visit.clone());

    let answering = async {
        if door != Door::Upload {
            request =
                bodies::gathered(request, bodies::MAX_REQUEST_BYTES, team.settings.limits).await?;
        }
        Ok::<_, Refusal>(next.run(request).await)
    };
    let mut lapse = Box::pin(lapse_of(team.clone(), identity));
    let response = tokio::select! {
        response = answering => response?,
        refusal = &mut lapse => return Err(refusal),
    };
    if response.body().size_hint().exact().is_some() {
        return Ok(response);
    }
    Ok(response.map(|body| cut_off_by(lapse, body, visit)))
}

/// Ends when the identity's token is revoked or expires, or its person is no longer the member they were.
async fn lapse_of(team: Arc<Team>, identity: Identity) -> Refusal {
    loop {
        tokio::time::sleep(WATCH_PERIOD).await;
        if !identity.still_holds(&team) {
            return Refusal::new(
                StatusCode::UNAUTHORIZED,
                "the token was revoked, or has expired",
            );
        }
    }
}

/// A stream that is cut off ends in an error, so that no client takes it for whole.
fn cut_off_by(
    lapse: impl Future<Output = Refusal> + Send + Unpin + 'static,
    body: Body,
    visit: Arc<Visit>,
) -> Body {
    let state = Some((body.into_data_stream(), lapse, visit));
    Body::from_stream(futures::stream::unfold(state, |state| async {
        let (mut pieces, mut lapse, visit) = state?;
        let piece = tokio::select! {
            biased;
            refusal = &mut lapse => return Some((Err(axum::Error::new(refusal.failure)), None)),
            piece = pieces.next() => piece?,
        };
        Some((piece, Some((pieces, lapse, visit))))
    }))
}

/// Tells a client how to do better, as RFC 6750 and RFC 9728 have it.
fn add_challenge(team: &Team, response: &mut Response, has_credential: bool) {
    let mut fields = vec![r#"realm="exhibit""#.to_owned()];
    let mut scopes = AGENT_SCOPES.join(" ");
    match response.status() {
        StatusCode::UNAUTHORIZED if has_credential => {
            fields.push(r#"error="invalid_token""#.into());
        }
        StatusCode::UNAUTHORIZED => {}
        StatusCode::FORBIDDEN => {
            fields.push(r#"error="insufficient_scope""#.into());
            if let Some(Lacking(Some(scope))) = response.extensions().get() {
                scopes = scope.to_string();
            }
        }
        _ => return,
    }
    fields.push(format!(r#"scope="{scopes}""#));
    if team.issuer.is_some() {
        fields.push(format!(
            r#"resource_metadata="{}/.well-known/oauth-protected-resource/mcp""#,
            team.url
        ));
    }
    if let Ok(challenge) = HeaderValue::try_from(format!("Bearer {}", fields.join(", "))) {
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, challenge);
    }
}
