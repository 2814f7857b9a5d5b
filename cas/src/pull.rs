//! Taking records from a remote. Their objects stay there until they are needed.

use foldhash::HashSet;

use crate::{Digest, Offer, Result, Store, Writer, writer};

impl Store {
    /// Adds an offered record, after those that it holds. With `keep` its objects become local ones;
    /// otherwise each is fetched when it is needed.
    pub fn accept(&self, offer: &Offer, keep: bool) -> Result<()> {
        let record = offer.record();
        let first = self.database.read(|sql| writer::existing(sql, record))?;
        // Another try of the same request stands here, and this offer's file is not that record's.
        if first.is_some_and(|first| first != *record) {
            return Ok(());
        }

        let writer = self.writer()?;
        for (digest, object) in &offer.own_objects {
            if !writer.has(digest)? {
                writer.put_object(object)?;
            }
        }
        if keep {
            self.put_held_objects(&writer, offer)?;
        }

        let remote = offer.remote();
        self.remember_remote(remote);
        writer.finish(|sql, _known| {
            let was_local = sql.record(&record.key)?.is_some() && !sql.is_remote(&record.key)?;
            let standing = writer::insert(sql, record)?;
            if keep || was_local {
                sql.mark_local(&record.key)?;
            } else {
                sql.mark_remote(&record.key, remote.name(), &offer.parts)?;
            }
            Ok(vec![standing])
        })?;
        Ok(())
    }

    /// Fetches and stores the objects that the offered record holds and this store lacks.
    fn put_held_objects(&self, writer: &Writer, offer: &Offer) -> Result<()> {
        let held: HashSet<Digest> = offer.record().held(offer)?.into_iter().collect();
        let mut is_admitted = false;
        for part in &offer.parts {
            let mut lacking = Vec::new();
            for listed in &part.spans {
                if held.contains(&listed.digest) && !writer.has(&listed.digest)? {
                    lacking.push(listed.clone());
                }
            }
            if !lacking.is_empty() && !is_admitted {
                self.admit()?;
                is_admitted = true;
            }
            part.file
                .fetch_objects(lacking, |object| writer.put_object(&object))?;
        }
        Ok(())
    }
}
