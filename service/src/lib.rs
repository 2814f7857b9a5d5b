//! Every operation of `exhibit`, once, as a typed request and reply.
//!
//! The command line and the MCP server both build a request, pass it to `Service::call` with a
//! `Caller`, and render the reply. The rules about access, paths and secrets live here, so no front
//! end can forget one.
//!
//! This crate is internal. Its items may change in any release.
//!
//! ```
//! use exhibit_service::operations::{ListRuns, Taint};
//! use exhibit_service::{Caller, Role, Service};
//!
//! # let dir = tempfile::tempdir()?;
//! let store = dir.path().join("store");
//! let service = Service::new(dir.path(), move || Ok((exhibit_cas::Store::open(&store)?, None)));
//! let reviewer = Caller::new(Role::Reviewer);
//!
//! assert!(service.call(&reviewer, ListRuns::default())?.runs.is_empty());
//!
//! let taint = Taint { check: "e2e".into(), request_id: None };
//! assert!(service.call(&reviewer, taint).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![expect(missing_docs, reason = "every item is internal")]

mod access;
mod advice;
mod failure;
mod hosting;
mod memory;
#[doc(hidden)]
pub mod operations;
mod paging;
mod paths;
mod references;
mod scopes;
mod secrets;
mod service;

#[doc(hidden)]
pub use {
    access::{Access, Caller, Role},
    advice::{Exit, exit_for, hint_for},
    failure::{Failure, FailureReply, Result},
    paging::Paging,
    paths::read_document,
    references::{OriginalRef, ResolvedFrom, ReviewRef},
    scopes::{Scope, Scopes},
    secrets::Secrets,
    service::{Call, Operation, Service},
};
