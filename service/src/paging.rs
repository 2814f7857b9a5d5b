//! Lists come a page at a time.

use schemars::JsonSchema;

/// Which part of a list to give.
#[derive(Clone, Copy, Debug, JsonSchema)]
pub struct Paging {
    /// How many items to pass over.
    pub offset: usize,
    /// The most items to give.
    pub limit: usize,
}

impl Default for Paging {
    fn default() -> Self {
        Self {
            offset: 0,
            limit: 50,
        }
    }
}

impl Paging {
    /// How many items to fetch. The one past the limit shows that the list goes on.
    pub(crate) fn fetched(self) -> usize {
        self.limit.saturating_add(1)
    }

    /// Cuts the fetched `items` to one page, and returns where the next page starts.
    pub(crate) fn cut<T>(self, items: &mut Vec<T>) -> Option<usize> {
        if items.len() <= self.limit {
            return None;
        }
        items.truncate(self.limit);
        Some(self.offset + self.limit)
    }
}
