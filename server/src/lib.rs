//! Serves the operations of `exhibit` to agents over MCP, and to people as a live page, and to a team as both and as a remote.
//!
//! A tool parses its arguments, calls `exhibit-service`, and cuts the reply to a size that hosts
//! take. This crate is internal. Its items may change in any release.

#![expect(missing_docs, reason = "every item is internal")]

mod live;
mod mcp;
mod team;
mod web;

#[doc(hidden)]
pub use {
    live::LiveServer,
    mcp::{Manual, reference, serve_stdio, tool_actions},
    team::{Grant, IssuerSettings, Limits, Settings, TeamServer, TokenFiles, routes},
    web::Route,
};
