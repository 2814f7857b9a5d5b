//! `serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use exhibit_export::SigningKey;
use exhibit_server::{IssuerSettings, Limits, Settings, TeamServer};
use exhibit_service::{Failure, Result, read_document};
use serde::Serialize;

use super::mcp::MANUAL;
use super::token::TokenFolder;
use crate::context::{Context, variable};
use crate::output::{self, Reply};

/// Serve the page, MCP over HTTP and a remote to a team
#[derive(clap::Args)]
#[command(
    after_help = "Every request needs a token or a sign-in. It runs no command, and ends cleanly on SIGTERM.

Examples:
  exhibit serve
  exhibit serve --url https://review.example --remote s3://evidence/shop"
)]
pub(crate) struct Serve {
    /// The address and port to listen on. Port 0 is any that is free
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7340")]
    listen: SocketAddr,
    /// The address that people use, which is that of the TLS proxy [default: the one that it listens on]
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// An OAuth issuer whose tokens are taken, and through which people sign in
    #[arg(long, value_name = "URL")]
    issuer: Option<String>,
    /// The file that gives the issuer's people their scopes. Without it, none of them has any
    #[arg(long, value_name = "FILE", requires = "issuer")]
    members: Option<PathBuf>,
    /// What the issuer calls the page. Its secret, if it has one, is $EXHIBIT_CLIENT_SECRET
    #[arg(
        long,
        value_name = "ID",
        default_value = "exhibit",
        requires = "issuer"
    )]
    client_id: String,
    /// The `aud` of the issuer's access tokens [default: the server's address, with or without `/mcp`]
    #[arg(long, value_name = "TEXT", requires = "issuer")]
    audience: Option<String>,
    /// Another site whose scripts may call the server with a token. May be repeated
    #[arg(long, value_name = "URL")]
    allow_origin: Vec<String>,
    /// Sign the decisions that are made on the page with this private key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    #[command(flatten)]
    tokens: TokenFolder,
    /// The most that one pushed run or review may take, compressed
    #[arg(long, value_name = "SIZE", default_value = "2GiB")]
    max_upload: ByteSize,
    /// The most requests in flight
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    max_requests: u32,
    /// How long a client may stall
    #[arg(long, value_name = "T", default_value = "30s", value_parser = humantime::parse_duration)]
    client_timeout: Duration,
}

#[derive(Serialize)]
struct Listening<'a> {
    url: &'a str,
    listen: SocketAddr,
}

impl Serve {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        if let Some(path) = &self.key {
            SigningKey::from_pem(&read_document(path)?)?;
        }
        if self.client_timeout.is_zero() || self.client_timeout > Duration::from_secs(60 * 60) {
            return Err(Failure::invalid(
                "`--client-timeout` must be more than 0, and at most an hour",
            ));
        }
        let store = context.store_path()?;
        let given_remote = context.remote_name().filter(|name| !name.is_empty());
        if given_remote
            .as_ref()
            .is_some_and(|name| name.starts_with("http://") || name.starts_with("https://"))
        {
            return Err(Failure::invalid(
                "a server's remote is a bucket or a directory, and not another server; `--remote ''` gives it one of its own",
            ));
        }

        let settings = Settings {
            listen: self.listen,
            url: self.url,
            allowed_origins: self.allow_origin,
            issuer: self.issuer.map(|url| IssuerSettings {
                url,
                members: self.members,
                client_id: self.client_id,
                client_secret: variable("EXHIBIT_CLIENT_SECRET"),
                audience: self.audience,
            }),
            tokens: self.tokens.files(context)?,
            key: self.key,
            owns_remote: given_remote.is_none(),
            limits: Limits {
                upload_bytes: self.max_upload.as_u64(),
                requests: self.max_requests,
                patience: self.client_timeout,
            },
            manual: MANUAL,
        };
        let remote =
            given_remote.unwrap_or_else(|| store.join("remote").to_string_lossy().into_owned());
        context.progress.silence();
        // Nothing makes this directory, so it declares no check and holds no file.
        let service = context
            .with_remote(remote)
            .service(&store.join("no-checkout"));
        let server = TeamServer::bind(service, settings)?;

        let listening = Listening {
            url: server.url(),
            listen: server.address(),
        };
        output::finish(Ok(Reply::saying(&listening, listening.url)), context.json);
        server.serve()?;
        Ok(Reply::written())
    }
}
