//! The MCP server. Each call runs on a thread of its own, and reads the store and `exhibit.toml` afresh.

mod advice;
mod batch;
mod brief;
mod handler;
mod http;
mod reference;
mod reply;
mod schema;
mod session;
mod stdio;
mod table;
mod tool;
mod tools;
mod unique_keys;
mod waiting;
mod window;

pub(crate) use http::HttpCall;
pub use reference::reference;
pub use session::Manual;
pub use stdio::serve_stdio;
pub use table::tool_actions;
