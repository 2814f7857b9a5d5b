//! Which part of a list a result gives.

use exhibit_service::{Failure, Paging, Result};
use serde::Serialize;

use super::brief::fit;

/// What a result's main list may take. The rest is for the fields around it.
pub(super) const LIST_BYTES: usize = 8400;
/// What it may take when the caller asked for more items than the default.
const ASKED_BYTES: usize = 45_000;
const DEFAULT_LIMIT: usize = 20;
const MAX_LIMIT: usize = 50;

#[derive(Clone, Copy)]
pub(super) struct Window {
    pub offset: usize,
    limit: usize,
    pub max_bytes: usize,
}

/// One page of a list.
pub(super) struct Page<T> {
    pub items: Vec<T>,
    pub next_offset: Option<usize>,
}

impl Window {
    pub(super) fn new(offset: Option<u32>, limit: Option<u32>) -> Result<Self> {
        let limit = limit.map_or(DEFAULT_LIMIT, |limit| limit as usize);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Failure::invalid(format!(
                "`limit` must be from 1 to {MAX_LIMIT}"
            )));
        }
        Ok(Self {
            offset: offset.unwrap_or(0) as usize,
            limit,
            max_bytes: if limit > DEFAULT_LIMIT {
                ASKED_BYTES
            } else {
                LIST_BYTES
            },
        })
    }

    /// What to ask the service for: one item more than a page, which shows that the list goes on.
    pub(super) fn paging(self) -> Paging {
        Paging {
            offset: self.offset,
            limit: self.limit + 1,
        }
    }

    /// The page of a list that already starts at the offset.
    pub(super) fn fill<T: Serialize>(self, from_offset: impl IntoIterator<Item = T>) -> Page<T> {
        let mut fitted = fit(from_offset.into_iter().take(self.limit + 1), self.max_bytes);
        let goes_on = fitted.is_cut || fitted.items.len() > self.limit;
        fitted.items.truncate(self.limit);
        Page {
            next_offset: goes_on.then_some(self.offset + fitted.items.len()),
            items: fitted.items,
        }
    }

    /// The page of a whole list. Only the items on it go through `view`.
    pub(super) fn page_of<I, T: Serialize>(
        self,
        all: impl IntoIterator<Item = I>,
        view: impl FnMut(I) -> T,
    ) -> Page<T> {
        self.fill(all.into_iter().skip(self.offset).map(view))
    }
}
