//! `token`.

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use exhibit_cas::http::private_origin;
use exhibit_cas::{Remote, Timestamp};
use exhibit_evidence::text;
use exhibit_server::{Grant, TokenFiles};
use exhibit_service::operations::GetMe;
use exhibit_service::{Failure, Result, Scope, Scopes};
use serde::Serialize;
use serde_json::json;
use strum::VariantNames;

use crate::context::Context;
use crate::credentials;
use crate::output::Reply;

const MAX_TOKEN_BYTES: u64 = 16 << 10;

/// Make and revoke a team server's personal tokens, or keep one to use
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit token create ci --scope write --expires 30d
  exhibit token set https://review.example < token.txt")]
pub(crate) struct Token {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token, on the server's machine. It is shown once. With `--collection`, it reaches only that one
    #[command(
        after_help = "Example:\n  exhibit token create ci --scope write --collection acme/shop"
    )]
    Create {
        /// What the log and its decisions call it
        name: String,
        /// What it may do. Each scope includes `read`, and `write` includes `annotate`
        #[arg(long, value_name = "S", required = true, num_args = 1.., value_delimiter = ',', value_parser = PossibleValuesParser::new(Scope::VARIANTS).try_map(|name| name.parse::<Scope>()))]
        scope: Vec<Scope>,
        /// How long it lasts
        #[arg(long, value_name = "T", default_value = "90d", value_parser = humantime::parse_duration)]
        expires: Duration,
        #[command(flatten)]
        folder: TokenFolder,
    },
    /// List the tokens, on the server's machine
    #[command(after_help = "Example:\n  exhibit token list")]
    List {
        #[command(flatten)]
        folder: TokenFolder,
    },
    /// End a token and its streams at once, on the server's machine
    #[command(after_help = "Example:\n  exhibit token revoke ci")]
    Revoke {
        /// Its name
        name: String,
        #[command(flatten)]
        folder: TokenFolder,
    },
    /// Read a token from stdin, try it, and keep it for this server
    #[command(after_help = "Example:\n  exhibit token set https://review.example < token.txt")]
    Set {
        /// The server's address
        url: String,
    },
}

#[derive(clap::Args)]
pub(super) struct TokenFolder {
    /// The folder with the tokens' hashes, which several servers may share [default: `tokens` in the store]
    #[arg(long, value_name = "DIR")]
    tokens: Option<PathBuf>,
}

impl TokenFolder {
    pub(super) fn files(self, context: &Context) -> Result<TokenFiles> {
        let folder = match self.tokens {
            Some(folder) => folder,
            None => context.store_path()?.join("tokens"),
        };
        Ok(TokenFiles { folder })
    }
}

#[derive(Serialize)]
struct Created<'a> {
    token: &'a str,
    #[serde(flatten)]
    grant: &'a Grant,
}

impl Token {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        match self.action {
            Action::Create {
                name,
                scope,
                expires,
                folder,
            } => create(context, name, scope, expires, folder),
            Action::List { folder } => Ok(list(&folder.files(context)?.list()?)),
            Action::Revoke { name, folder } => {
                folder.files(context)?.revoke(&name)?;
                Ok(Reply::saying(
                    &json!({"name": name}),
                    format!("Revoked `{name}`"),
                ))
            }
            Action::Set { url } => set(&url),
        }
    }
}

fn create(
    context: &Context,
    name: String,
    scopes: Vec<Scope>,
    lifetime: Duration,
    folder: TokenFolder,
) -> Result<Reply> {
    // This also sets the store up, which a folder of tokens alone would keep from happening.
    let without_remote = context.with_remote(String::new());
    let own_collection = without_remote.call(GetMe)?.collection;
    let mut collection = None;
    if context.service(Path::new(".")).collection.is_some() {
        let missing =
            || Failure::invalid("`--collection .` needs a Git checkout with a commit or a remote");
        collection = Some(own_collection.ok_or_else(missing)?.into());
    }

    let now = Timestamp::now();
    let lifetime_ms = i64::try_from(lifetime.as_millis()).unwrap_or(i64::MAX);
    let Some(expires_at) = Timestamp::from_unix_ms(now.unix_ms().saturating_add(lifetime_ms))
    else {
        return Err(Failure::invalid("`--expires` is too far away"));
    };
    let grant = Grant {
        name,
        scopes: Scopes::of(scopes).list(),
        collection,
        created_at: now,
        expires_at,
    };
    let token = folder.files(context)?.create(&grant)?;
    let mut reply = Reply::saying(
        &Created {
            token: &token,
            grant: &grant,
        },
        &token,
    );
    reply
        .aside
        .line(format!("{}. It is not shown again.", describe(&grant)));
    Ok(reply)
}

fn list(grants: &[Grant]) -> Reply {
    let mut reply = Reply::of(&json!({"tokens": grants}));
    for grant in grants {
        reply.text.line(describe(grant));
    }
    if grants.is_empty() {
        reply
            .aside
            .line("There is no token; `exhibit token create` makes one");
    }
    reply
}

fn describe(grant: &Grant) -> String {
    let scopes: Vec<String> = grant.scopes.iter().map(Scope::to_string).collect();
    let reach = grant.collection.as_deref().unwrap_or("every collection");
    let end = if grant.has_expired() {
        "expired at"
    } else {
        "until"
    };
    format!(
        "`{}` may {} in {reach}, {end} {}",
        grant.name,
        scopes.join(", "),
        grant.expires_at
    )
}

fn set(url: &str) -> Result<Reply> {
    let origin = private_origin(url)
        .map_err(|reason| Failure::invalid(format!("the server's address: {reason}")))?;
    let token = credentials::checked(
        &read_token().map_err(exhibit_cas::Error::Input)?,
        "standard input".into(),
        &origin,
    )?;
    let tried = token.clone();
    let me = Remote::open_with(&origin, Arc::new(move |_| Ok(Some(tried.clone()))))?.me()?;
    let file = credentials::keep(&origin, &token.secret)?;

    let name = me["name"].as_str().unwrap_or_default();
    let line = format!(
        "{origin} knows you as `{name}`. The token is kept in {}",
        file.display()
    );
    let data = json!({"url": origin, "file": file.to_string_lossy(), "name": name, "scopes": me["scopes"]});
    Ok(Reply::saying(&data, line))
}

fn read_token() -> io::Result<String> {
    if io::stdin().is_terminal() {
        write!(io::stderr(), "Paste the token: ")?;
        return io::stdin().lines().next().unwrap_or(Ok(String::new()));
    }
    let mut bytes = Vec::new();
    io::stdin().take(MAX_TOKEN_BYTES).read_to_end(&mut bytes)?;
    Ok(text::decode(&bytes).into_owned())
}
