//! Who is calling, and what they may do.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use exhibit_capture::Echo;
use exhibit_cas::ErrorCode;
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::scopes::{Scope, Scopes};

/// What an operation needs of its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// It changes no evidence.
    Read,
    /// It changes no evidence, and looks at the checkout or at this machine.
    Inspect,
    /// It adds an advisory note.
    Annotate,
    /// It keeps the knowledge pages current.
    Curate,
    /// The same, with files of the checkout or of this machine.
    Edit,
    /// It publishes what the store has, or saves a flow.
    Publish,
    /// It records or exports files, or changes what the checkout runs.
    Author,
    /// It runs the checks that `exhibit.toml` declares.
    Execute,
    /// It records a person's decision.
    Decide,
    /// It runs any command, takes any path, moves evidence between stores or deletes it.
    Person,
}

impl Access {
    /// The scope that gives it on a team server. No scope reaches the server's machine.
    pub fn scope(self) -> Option<Scope> {
        match self {
            Self::Read => Some(Scope::Read),
            Self::Annotate => Some(Scope::Annotate),
            Self::Curate | Self::Publish => Some(Scope::Write),
            Self::Decide => Some(Scope::Approve),
            Self::Inspect | Self::Edit | Self::Author | Self::Execute | Self::Person => None,
        }
    }

    pub fn only_reads(self) -> bool {
        matches!(self, Self::Read | Self::Inspect)
    }
}

/// What a caller is trusted with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An agent that reads and annotates.
    Reviewer,
    /// An agent that reads, and keeps the knowledge pages current.
    KnowledgeMaintainer,
    /// An agent that does all of that, and records, publishes and exports.
    Author,
    /// An author that may also run the declared checks.
    Executor,
    /// Somebody at a shell, who could do all of it without us.
    Person,
    /// Whoever a team server has let in.
    Member(Scopes),
}

impl Role {
    pub fn permits(self, access: Access) -> bool {
        if let Self::Member(scopes) = self {
            return access.scope().is_some_and(|scope| scopes.has(scope));
        }
        match access {
            Access::Read | Access::Inspect => true,
            Access::Annotate => self != Self::KnowledgeMaintainer,
            Access::Curate | Access::Edit => self != Self::Reviewer,
            Access::Publish | Access::Author => {
                matches!(self, Self::Author | Self::Executor | Self::Person)
            }
            Access::Execute => matches!(self, Self::Executor | Self::Person),
            Access::Decide | Access::Person => self == Self::Person,
        }
    }

    /// Refuses `what` unless this role has the `access` that it needs.
    pub fn require(self, access: Access, what: &str) -> Result<()> {
        if self.permits(access) {
            return Ok(());
        }
        let reason = match (self, access) {
            (Self::Member(_), _) => match access.scope() {
                Some(scope) => &format!("it needs the scope `{scope}`"),
                None => "a team server has no checkout, runs nothing and takes no path",
            },
            (_, Access::Decide | Access::Person) => {
                "only a person can do that, on the command line"
            }
            (Self::Reviewer, _) => "a reviewer only reads and annotates",
            (Self::KnowledgeMaintainer, _) => {
                "a knowledge maintainer only reads evidence and writes knowledge pages"
            }
            (Self::Author | Self::Executor | Self::Person, _) => {
                "the server was started without `--allow-exec`"
            }
        };
        let message = format!("`{what}` is not allowed: {reason}");
        Err(Failure::new(ErrorCode::NotAllowed, message))
    }
}

/// Whoever makes a request.
#[derive(Clone)]
pub struct Caller {
    pub role: Role,
    /// Is shown the output of the commands that the request runs.
    pub echo: Option<Echo>,
    /// Set this to a signal's number to stop those commands.
    pub cancel: Arc<AtomicUsize>,
    /// The PEM text of the key that signs a person's exports when the request names none.
    pub signing_key: Option<String>,
    /// What to call a person whom Git does not know, or a team server's member.
    pub name: Option<String>,
    /// Whether the flows that it saves may run without a further word. A person's may.
    pub trusts_flows: bool,
}

impl Caller {
    pub fn new(role: Role) -> Self {
        Self {
            role,
            echo: None,
            cancel: Arc::default(),
            signing_key: None,
            name: None,
            trusts_flows: role == Role::Person,
        }
    }

    pub(crate) fn is_person(&self) -> bool {
        self.role.permits(Access::Person)
    }
}
