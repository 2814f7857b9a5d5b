//! Adding a pack to a store.

use rayon::prelude::*;

use super::Pack;
use crate::{Objects, Result, Store, writer};

impl Store {
    /// Adds the records of `pack` and their objects, together or not at all.
    pub fn unpack(&self, pack: &Pack) -> Result<()> {
        if self.lacks_any_record_of(pack)? {
            self.admit()?;
        }
        let writer = self.writer()?;
        pack.digests().try_for_each(|digest| {
            if writer.has(digest)? {
                return Ok(());
            }
            writer.put_object(&pack.open(digest)?)
        })?;
        writer.finish(|sql, _known| {
            let mut records = Vec::new();
            for record in pack.records() {
                let standing = writer::insert(sql, record)?;
                // Another try of the same request may hold objects that this pack does not bring.
                if standing == *record {
                    sql.mark_local(&record.key)?;
                }
                records.push(standing);
            }
            Ok(records)
        })?;
        Ok(())
    }

    /// Looks at every record, so that a conflict is found before anything is written.
    fn lacks_any_record_of(&self, pack: &Pack) -> Result<bool> {
        let mut lacks_any = false;
        for record in pack.records() {
            let first = self.database.read(|sql| writer::existing(sql, record))?;
            if first.is_none() {
                lacks_any = true;
            }
        }
        Ok(lacks_any)
    }
}
