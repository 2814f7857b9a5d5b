//! Setting up an S3 client from the environment.

use std::env;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::{BackoffConfig, ClientConfigKey, RetryConfig};

use super::connector::Connector;
use crate::{Error, Result};

const RETRY: RetryConfig = RetryConfig {
    backoff: BackoffConfig {
        init_backoff: Duration::from_millis(200),
        max_backoff: Duration::from_secs(2),
        base: 2.0,
    },
    max_retries: 4,
    retry_timeout: Duration::from_secs(20),
};

pub(super) fn is_bucket_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    !text.is_empty() && text.bytes().all(is_allowed)
}

/// The settings for `bucket`. Errors call the remote `location`.
pub(super) fn configure(bucket: &str, location: &str) -> Result<AmazonS3Builder> {
    crate::http::prepare_tls();
    let builder = from_environment();
    if !has_credentials(&builder) && !may_use_instance_credentials() {
        return Err(Error::RemoteCredentials(location.into()));
    }
    let allow_http = has_plain_http_endpoint(&builder);
    Ok(builder
        .with_bucket_name(bucket)
        .with_allow_http(allow_http)
        .with_http_connector(Connector)
        .with_retry(RETRY))
}

/// Our timeouts, overridden by whatever the `AWS_*` variables set.
fn from_environment() -> AmazonS3Builder {
    let mut builder = AmazonS3Builder::new()
        .with_config(Setting::Client(ClientConfigKey::ConnectTimeout), "5s")
        .with_config(Setting::Client(ClientConfigKey::Timeout), "5m")
        .with_config(Setting::Client(ClientConfigKey::ReadTimeout), "30s");
    for (name, value) in env::vars_os() {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else {
            continue;
        };
        // CI gives a fork's secrets as empty variables, which must count as unset.
        if !name.starts_with("AWS_") || value.is_empty() {
            continue;
        }
        if let Ok(setting) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(setting, value);
        }
    }
    builder
}

/// These are the cases in which `object_store` stops short of the instance metadata address.
fn has_credentials(builder: &AmazonS3Builder) -> bool {
    let has = |setting| builder.get_config_value(&setting).is_some();
    let skips_signing = builder
        .get_config_value(&Setting::SkipSignature)
        .is_some_and(|value| value == "true");
    has(Setting::AccessKeyId)
        || has(Setting::SecretAccessKey)
        || (has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn))
        || has(Setting::ContainerCredentialsRelativeUri)
        || (has(Setting::ContainerCredentialsFullUri)
            && has(Setting::ContainerAuthorizationTokenFile))
        || skips_signing
}

fn may_use_instance_credentials() -> bool {
    env::var_os("EXHIBIT_INSTANCE_CREDENTIALS").is_some_and(|value| value == "1")
}

fn has_plain_http_endpoint(builder: &AmazonS3Builder) -> bool {
    [Setting::Endpoint, Setting::S3Endpoint]
        .iter()
        .filter_map(|setting| builder.get_config_value(setting))
        .any(|endpoint| endpoint.starts_with("http://"))
}
