//! A content-addressed store that never returns an unproved byte.
//!
//! A [`Store`] holds two things. An *object* is bytes named by their BLAKE3 [`Digest`]. A
//! [`Record`] is written once under a [`RecordKey`], and keeps the objects and records that it
//! holds from collection. Records move between stores in a [`Pack`] or through a [`Remote`].
//!
//! The default feature `s3` brings an HTTP client and TLS. Without it, a remote can only be a directory.
//!
//! ```
//! use exhibit_cas::{Draft, Objects, RecordKey, Store};
//!
//! # let dir = tempfile::tempdir()?;
//! let store = Store::open(dir.path())?;
//! let writer = store.writer()?;
//! let log = writer.put(b"3 passed\n")?;
//! let draft = Draft::new(RecordKey::new("note", "first"), b"{}".to_vec()).holding([log]);
//! writer.commit(vec![draft])?;
//!
//! assert_eq!(store.read(&log)?, b"3 passed\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod cache;
mod cancellation;
pub mod canonical;
mod check;
mod code;
mod db;
mod digest;
mod document;
mod durable;
mod encode;
mod error;
mod event;
mod fetch;
mod frames;
mod gc;
#[doc(hidden)]
#[allow(missing_docs, reason = "it is internal")]
#[cfg(feature = "s3")]
pub mod http;
mod id;
mod index;
mod journal;
mod layout;
mod lease;
mod lock;
mod object;
mod outgoing;
mod pack;
mod proof;
mod proof_cache;
mod pull;
mod push;
mod read;
mod record;
mod remote;
mod reserve;
mod scope;
mod source;
mod store;
mod text_index;
mod time;
mod trailer;
mod version;
mod writeback;
mod writer;

pub use budget::Usage;
pub use cache::CacheUsage;
#[doc(hidden)]
pub use cancellation::{CancellableReader, Cancellation};
pub use check::{CheckReport, Damage};
#[doc(hidden)]
pub use code::ErrorCode;
pub use digest::Digest;
#[doc(hidden)]
pub use document::Document;
pub use durable::{NewDirectory, NewFile};
pub use error::{Error, Result};
pub use event::Event;
pub use gc::{Collector, Forgetting, Garbage};
pub use id::{Id, IdPrefix};
#[doc(hidden)]
pub use index::IndexFile;
pub use lease::Lease;
pub use object::{Object, ObjectReader, Objects};
#[doc(hidden)]
pub use outgoing::Outgoing;
pub use pack::Pack;
pub use record::{Draft, Query, Record, RecordKey};
#[doc(hidden)]
pub use remote::{MAX_RANGE_BYTES, PROTOCOL_HEADER, Parcel, Presence, Token, Tokens};
pub use remote::{Offer, Remote};
pub use store::{Options, Store};
#[doc(hidden)]
pub use text_index::IndexedText;
pub use time::Timestamp;
pub use writer::Writer;
