//! The MCP server, spoken to line by line. `tests/interop` has the official clients.

mod brief;
pub(crate) mod client;
mod hosts;
mod protocol;
mod tools;
mod work;

pub(crate) use client::Client;
