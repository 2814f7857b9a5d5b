//! Stops the work of a request that nobody waits for any more.
//!
//! A request's own thread is [governed](Cancellation::govern), so reads, writes and waits stop there
//! without being handed anything. A thread of rayon's pool serves several requests in turn and is never
//! governed, so work that goes to the pool takes [`Cancellation::current`] along.

use std::cell::RefCell;
use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

thread_local! {
    static CURRENT: RefCell<Cancellation> = RefCell::default();
}

/// Whether a request has been given up. Clones share that.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// What governs this thread. On most threads, that is never cancelled.
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// Does `work`, which fails with [`Error::Cancelled`] soon after this is cancelled.
    pub fn govern<T>(&self, work: impl FnOnce() -> T) -> T {
        let _outer = Restore(CURRENT.replace(self.clone()));
        work()
    }

    /// Gives the request up. It cannot be taken back.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails once it is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// Reads `input` until this is cancelled.
    pub fn reader<R>(&self, input: R) -> CancellableReader<R> {
        CancellableReader {
            input,
            cancellation: self.clone(),
        }
    }
}

/// Puts back what governed the thread before, even after a panic.
struct Restore(Cancellation);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0.clone());
    }
}

/// Its I/O error wraps [`Error::Cancelled`], which `Error::from` takes back out.
pub struct CancellableReader<R> {
    input: R,
    cancellation: Cancellation,
}

impl<R: Read> Read for CancellableReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancellation.check().map_err(io::Error::other)?;
        self.input.read(buffer)
    }
}

impl<R: BufRead> BufRead for CancellableReader<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.cancellation.check().map_err(io::Error::other)?;
        self.input.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.input.consume(amount);
    }
}
