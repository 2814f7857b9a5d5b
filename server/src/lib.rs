//! Serves the operations of `exhibit` to agents over MCP, and to people as a live page.
//!
//! A tool parses its arguments, calls `exhibit-service`, and cuts the reply to a size that hosts
//! take. This crate is internal. Its items may change in any release.

#![expect(missing_docs, reason = "every item is internal")]

mod live;
mod mcp;

#[doc(hidden)]
pub use {
    live::LiveServer,
    mcp::{Manual, reference, serve_stdio},
};
