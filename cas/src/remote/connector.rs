//! Keeps the status and the code of S3's refusals, which `object_store` gives only within a message.

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};

use super::refusal::Refusal;

const NOT_FOUND: u16 = 404;

/// `object_store` retries these, or gives them a type of its own.
const LEFT_ALONE: [u16; 5] = [304, 408, 409, 412, 429];

/// Of a server's errors, only these are its last word: it lacks a feature, or room.
const FINAL_SERVER_ERRORS: [u16; 2] = [501, 507];

/// Makes the usual client, with each [`Refusal`] as the source of an error.
#[derive(Debug)]
pub(super) struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Service(client)))
    }
}

#[derive(Debug)]
struct Service(HttpClient);

#[async_trait]
impl HttpService for Service {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = self.0.execute(request).await?;
        let status = response.status().as_u16();
        let is_final = (300..500).contains(&status) || FINAL_SERVER_ERRORS.contains(&status);
        if !is_final || LEFT_ALONE.contains(&status) {
            return Ok(response);
        }

        let (head, body) = response.into_parts();
        let body = body.bytes().await?;
        let mut refusal: Refusal = quick_xml::de::from_reader(&body[..]).unwrap_or_default();
        refusal.status = status;
        if status == NOT_FOUND && refusal.code != "NoSuchBucket" {
            return Ok(HttpResponse::from_parts(head, body.into()));
        }
        if let Some(region) = head.headers.get("x-amz-bucket-region") {
            refusal.region = region.to_str().ok().map(str::to_owned);
        }
        Err(HttpError::new(HttpErrorKind::Unknown, refusal))
    }
}
