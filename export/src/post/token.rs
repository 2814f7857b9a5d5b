//! Which token may go to a forge.

use exhibit_cas::ErrorCode;
use url::Url;

use super::target::{Kind, Target};
use super::{Error, Result, Variables};

/// It has no other use, so it goes to whichever forge is posted to.
const OWN_VARIABLE: &str = "EXHIBIT_FORGE_TOKEN";

/// A variable that other programs use too, and so may hold another forge's token.
struct Usual {
    name: &'static str,
    kinds: &'static [Kind],
    /// The first of these that is set says which forge the token is for.
    host_variables: &'static [&'static str],
    /// Whose it is when none is set. Gitea has no one home.
    home: Option<&'static str>,
}

const USUAL: [Usual; 6] = [
    Usual {
        name: "GH_TOKEN",
        kinds: &[Kind::GitHub],
        host_variables: &["GITHUB_SERVER_URL"],
        home: Some("github.com"),
    },
    Usual {
        name: "GH_ENTERPRISE_TOKEN",
        kinds: &[Kind::GitHub],
        host_variables: &["GH_HOST", "GITHUB_SERVER_URL"],
        home: Some(""),
    },
    Usual {
        name: "GITLAB_TOKEN",
        kinds: &[Kind::GitLab],
        host_variables: &["GITLAB_HOST", "CI_SERVER_URL"],
        home: Some("gitlab.com"),
    },
    Usual {
        name: "GITEA_TOKEN",
        kinds: &[Kind::Gitea],
        host_variables: &["GITEA_SERVER_URL", "GITHUB_SERVER_URL"],
        home: None,
    },
    Usual {
        name: "FORGEJO_TOKEN",
        kinds: &[Kind::Gitea],
        host_variables: &["FORGEJO_SERVER_URL", "GITHUB_SERVER_URL"],
        home: None,
    },
    Usual {
        name: "GITHUB_TOKEN",
        kinds: &[Kind::GitHub, Kind::Gitea],
        host_variables: &["GITHUB_SERVER_URL"],
        home: Some("github.com"),
    },
];

pub(super) struct Token {
    pub secret: String,
    pub variable: &'static str,
}

pub(super) fn find(target: &Target, variables: &Variables) -> Result<Token> {
    if let Some(secret) = variables.get(OWN_VARIABLE) {
        return checked(secret, OWN_VARIABLE);
    }
    let mut message = format!("there is no token for {}", target.root);
    for usual in USUAL
        .iter()
        .filter(|usual| usual.kinds.contains(&target.kind))
    {
        let Some(secret) = variables.get(usual.name) else {
            continue;
        };
        let named = usual
            .host_variables
            .iter()
            .find_map(|name| variables.get(name));
        if named
            .or(usual.home)
            .is_none_or(|host| origin_of(host) == origin_of(&target.root))
        {
            return checked(secret, usual.name);
        }
        message.push_str(&format!(
            "; `{}` is not sent there unless `{}` names it",
            usual.name, usual.host_variables[0]
        ));
    }
    Err(Error::new(ErrorCode::ForgeDenied, message))
}

fn origin_of(host: &str) -> Option<url::Origin> {
    let address = if host.contains("://") {
        host.into()
    } else {
        format!("https://{host}")
    };
    Some(Url::parse(&address).ok()?.origin())
}

fn checked(secret: &str, variable: &'static str) -> Result<Token> {
    if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::invalid(format!(
            "`{variable}` holds no token, which is one word of ASCII"
        )));
    }
    Ok(Token {
        secret: secret.into(),
        variable,
    })
}
