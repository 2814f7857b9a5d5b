//! The MCP server. Each call runs on a thread of its own, and reads the store and `exhibit.toml` afresh.

mod advice;
mod batch;
mod brief;
mod handler;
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

pub use reference::reference;
pub use session::Manual;
pub use stdio::serve_stdio;
