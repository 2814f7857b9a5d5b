//! The MCP server, spoken to line by line. `tests/interop` has the official clients.

pub(crate) mod client;
mod protocol;
mod tools;

pub(crate) use client::Client;
