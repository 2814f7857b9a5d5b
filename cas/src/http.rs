//! What every HTTP client here starts from, and which addresses a secret may be sent to.

use std::time::Duration;

use url::{Host, Url};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
pub const USER_AGENT: &str = concat!("exhibit/", env!("CARGO_PKG_VERSION"));

/// Gives TLS its cryptography, unless the program has chosen its own. Call it before building a client.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, and builds a minute sooner than aws-lc"
)]
pub fn prepare_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// A client that may carry a secret to `url`. It follows no redirect, and shows no proxy a request in the clear.
pub fn client_for(url: &Url) -> reqwest::ClientBuilder {
    prepare_tls();
    let builder = reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" {
        // It needs no roots, which take long to load and which a bare container lacks.
        return builder.no_proxy().tls_certs_only([]);
    }
    builder
}

/// Parses an address at which a secret is safe: HTTPS, or plain HTTP on this machine.
///
/// The reason for a refusal does not repeat `text`, which may hold a password.
pub fn private_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).map_err(|error| format!("it is no URL: {error}"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("it must not hold a user name or a password".into());
    }
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback => Ok(url),
        _ => Err(
            "it must start with `https://`, since plain HTTP would show a token to the network"
                .into(),
        ),
    }
}

/// As [`private_url`], for a server's address, which has no path. Returns it as `scheme://host:port`.
pub fn private_origin(text: &str) -> Result<String, String> {
    let url = private_url(text)?;
    if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
        return Err("a server's address has nothing after its host and port".into());
    }
    Ok(url.origin().ascii_serialization())
}

/// The message of an error's innermost cause, which is the one that says what happened.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_private_only_on_this_machine() {
        for (given, origin) in [
            ("https://Review.Example:443/", "https://review.example"),
            ("http://127.0.0.1:7340", "http://127.0.0.1:7340"),
            ("http://[::1]:7340", "http://[::1]:7340"),
            ("http://localhost", "http://localhost"),
        ] {
            assert_eq!(private_origin(given).unwrap(), origin);
        }
        for given in [
            "http://review.example",
            "http://localhost.example",
            "http://127.0.0.1@review.example",
            "https://me:hunter2@review.example",
            "https://review.example/mcp",
            "ftp://localhost",
        ] {
            assert!(!private_origin(given).unwrap_err().contains("hunter2"));
        }
    }
}
