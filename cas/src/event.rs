//! What a store tells its observer.

/// Something that a person may like to hear of while they wait.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A lock is taken, and this is what the wait is for.
    Waiting(&'a str),
    /// This many more bytes were stored or read.
    Progress(u64),
}
