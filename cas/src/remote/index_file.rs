//! Files of a remote's index that hold something, and that many writers add to.

use super::place::Place;
use super::{Remote, index_path};
use crate::index::{self, MAX_INDEX_BYTES};
use crate::{Error, Result};

/// Each loss means that another writer won, so this many can push at one instant.
const MAX_RACES: usize = 64;

impl Remote {
    /// What the index file `entry` holds, if it is there and sound.
    #[doc(hidden)]
    pub fn read_index_file(&self, entry: &[String]) -> Result<Option<Vec<u8>>> {
        let file = self.place.get(&index_path(entry), MAX_INDEX_BYTES)?;
        Ok(file.and_then(|stored| index::decode(&stored)))
    }

    /// Replaces the index file `entry` with what `change` makes of it, unless that is nothing.
    /// If another writer gets in between, `change` is asked again.
    #[doc(hidden)]
    pub fn update_index_file(
        &self,
        entry: &[String],
        change: impl Fn(Option<Vec<u8>>) -> Option<Vec<u8>>,
    ) -> Result<()> {
        // A team server writes its own index.
        let Place::Bucket(bucket) = &*self.place else {
            return Ok(());
        };
        let key = bucket.key(&index_path(entry));
        let _turn = bucket.lock_directory()?;
        for _ in 0..MAX_RACES {
            let file = bucket.get(&key, MAX_INDEX_BYTES)?;
            let old = file.as_ref().and_then(|(stored, _)| index::decode(stored));
            let Some(new) = change(old) else {
                return Ok(());
            };
            let stored = index::encode(&new);
            let is_written = match &file {
                Some((_, facts)) => bucket.put_if_unchanged(&key, stored, facts)?,
                None => bucket.put_new(&key, stored)?,
            };
            if is_written {
                return Ok(());
            }
        }
        Err(Error::Busy(format!("other pushes to `{}`", self.name())))
    }
}
