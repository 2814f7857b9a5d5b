//! Lists only the records of one scope, such as a project.
//!
//! A shared record must be exactly what its manifest gives, so a new way to look records up cannot be
//! a label. It goes into an index, which is filled when a query needs it and may be thrown away.

use crate::db::{SCOPES_SINCE, Unindexed};
use crate::record::ScopeFilter;
use crate::{Query, Record, Result, Store};

/// Says which scope a record is in. One that is in none is seen from every scope.
type ScopeOf<'a> = &'a dyn Fn(&Record) -> Result<Option<String>>;

impl Store {
    /// Limits `query` to what `scope` sees. `scope_of` is asked only of records that the index lacks.
    #[doc(hidden)]
    pub fn limit_to_scope(
        &self,
        mut query: Query,
        scope: &str,
        scope_of: ScopeOf,
    ) -> Result<Query> {
        let has_index = self.database.version() >= SCOPES_SINCE;
        let mut last_indexed = 0;
        if has_index {
            last_indexed = self.database.read(|sql| sql.last_indexed(&query.kind))?;
        }

        let mut filter = ScopeFilter {
            scope: scope.to_owned(),
            has_index,
            also: Vec::new(),
        };
        let mut entries = Vec::new();
        for entry in self
            .database
            .read(|sql| sql.records_after(&query.kind, last_indexed))?
        {
            let found = scope_of(&entry.record)?;
            // The query names these itself, so that it is right even if the index cannot be written.
            if found.as_ref().is_none_or(|found| found == scope) {
                filter.also.push(entry.seq);
            }
            entries.push((entry, found));
        }
        if has_index && !entries.is_empty() {
            self.add_to_index(&query.kind, last_indexed, &entries)?;
        }
        query.scope = Some(filter);
        Ok(query)
    }

    fn add_to_index(
        &self,
        kind: &str,
        after: i64,
        entries: &[(Unindexed, Option<String>)],
    ) -> Result<()> {
        let written = self.database.write(|sql| {
            // If the index was thrown away meanwhile, these entries would hide the hole before them.
            if sql.last_indexed(kind)? < after {
                return Ok(());
            }
            for (entry, scope) in entries {
                sql.insert_scope(entry, scope.as_deref())?;
            }
            Ok(())
        });
        match written {
            Err(error) if error.is_unwritable() => Ok(()),
            result => result,
        }
    }

    /// Throws every index away, and returns how many entries that of scopes had.
    #[doc(hidden)]
    pub fn drop_index(&self) -> Result<usize> {
        for file in self.index_files() {
            file.remove()?;
        }
        if self.database.version() < SCOPES_SINCE {
            return Ok(0);
        }
        self.database.write(|sql| sql.delete_scopes())
    }
}
