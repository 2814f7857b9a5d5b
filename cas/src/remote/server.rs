//! A team server as a remote. It is read as a bucket is, and written a whole record at a time.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use crate::{Record, Result};

/// Every reply of a team server has it. One without comes from a proxy, or from some other program.
pub const PROTOCOL_HEADER: &str = "exhibit-protocol";
/// The most of a file that one request reads.
pub const MAX_RANGE_BYTES: u64 = 8 << 20;

/// A secret for one server.
#[derive(Clone)]
pub struct Token {
    /// Its text.
    pub secret: String,
    /// Where it came from, in words.
    pub source: String,
}

/// Finds the token for a server's origin, afresh each time.
pub type Tokens = Arc<dyn Fn(&str) -> Result<Option<Token>> + Send + Sync>;

/// The reads are those of [`Place`](super::place::Place).
pub(super) trait Server: Send + Sync {
    fn origin(&self) -> &str;
    /// Its origin, with the folder if it has one.
    fn name(&self) -> &str;
    fn within(&self, folder: &'static str) -> Box<dyn Server>;
    /// What it says of whoever has the token.
    fn me(&self) -> Result<serde_json::Value>;
    fn size_of(&self, path: &[&str]) -> Result<Option<u64>>;
    fn get(&self, path: &[&str], max_bytes: u64) -> Result<Option<Vec<u8>>>;
    fn get_range(&self, path: &[&str], range: Range<u64>) -> Result<Option<Vec<u8>>>;
    fn list(&self, path: &[&str]) -> Result<Vec<Vec<String>>>;
    /// Whether it wants `record` sent. If it has it already, it brings its index up to date.
    fn wants(&self, record: &Record) -> Result<bool>;
    /// Sends the [`Parcel`](super::Parcel) of `record`, and says whether it lacked that.
    fn send(&self, record: &Record, parcel: &File) -> Result<bool>;
}

#[cfg(feature = "s3")]
pub(super) fn open(location: &str, tokens: Tokens) -> Result<Box<dyn Server>> {
    Ok(Box::new(super::client::HttpServer::open(location, tokens)?))
}

#[cfg(not(feature = "s3"))]
pub(super) fn open(_: &str, _: Tokens) -> Result<Box<dyn Server>> {
    Err(super::bucket::built_without_network("http…"))
}
