//! Reading originals in bounded pieces, none of which is served before it is proved.

mod blob;
mod changes;
mod page;
mod reader;
mod scan;
mod search;
mod text_index;

pub use blob::Blob;
pub(crate) use changes::DiffReader;
pub use page::{Content, Page, PageRequest, Slice, Verification};
pub(crate) use reader::BlobReader;
pub use scan::Hit;
pub use search::{Match, Search};
