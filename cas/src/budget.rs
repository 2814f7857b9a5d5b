//! How full a store is, and whether it takes new work.

use crate::{CacheUsage, Error, Result, Store};

/// How much of its budgets a store has used.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Usage {
    /// Local objects, compressed and counted once.
    pub bytes: u64,
    /// The budget for them.
    pub limit_bytes: u64,
    /// The cache.
    pub cache: CacheUsage,
}

impl Store {
    /// Refuses with [`Error::Full`] once the budget is used up. Ask before new work starts: what was
    /// admitted is then kept whole, whatever its size.
    pub fn admit(&self) -> Result<()> {
        let used_bytes = self.database.read(|sql| sql.stored_bytes())?;
        let limit_bytes = self.options.store_bytes;
        if used_bytes >= limit_bytes {
            return Err(Error::Full {
                used_bytes,
                limit_bytes,
            });
        }
        Ok(())
    }

    /// How much of its budgets it has used.
    pub fn usage(&self) -> Result<Usage> {
        Ok(Usage {
            bytes: self.database.read(|sql| sql.stored_bytes())?,
            limit_bytes: self.options.store_bytes,
            cache: self.cache_usage(),
        })
    }
}
