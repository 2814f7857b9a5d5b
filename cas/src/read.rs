//! Where a store looks for an object: among its own, and then on its remotes.

use crate::fetch::Access;
use crate::{Digest, Object, Objects, Result, Store};

impl Objects for Store {
    fn open(&self, digest: &Digest) -> Result<Object> {
        match self.open_local(digest)? {
            Some(object) => Ok(object),
            None => self.open_remote(digest, Access::Whole),
        }
    }

    fn open_for_ranges(&self, digest: &Digest) -> Result<Object> {
        match self.open_local(digest)? {
            Some(object) => Ok(object),
            None => self.open_remote(digest, Access::Ranges),
        }
    }

    fn prefetch(&self, digests: &[Digest]) -> Result<()> {
        self.fetch_together(digests)?;
        Ok(())
    }

    fn prefetch_all(&self, digests: &[Digest]) -> Result<bool> {
        self.fetch_together(digests)
    }
}
