//! Searching text originals.

use exhibit_cas::Id;
use exhibit_review::{Match, Review, Search, Subject};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Paging, ResolvedFrom, Result, ReviewRef, memory};

/// Finds the lines that match, in a run's text originals or in those of both sides of a review.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct SearchOriginals {
    pub within: Searched,
    /// A regular expression, unless `isLiteral` is set.
    pub pattern: String,
    pub is_literal: bool,
    pub ignore_case: bool,
    pub paging: Paging,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub enum Searched {
    /// The run, publication or review with this id.
    Id(String),
    Review(ReviewRef),
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Matches {
    pub matches: Vec<Match>,
    pub next_offset: Option<usize>,
    #[serde(flatten)]
    pub resolved: ResolvedFrom,
    /// The whole id of what was searched.
    #[serde(skip)]
    pub id: Id,
}

impl Operation for SearchOriginals {
    const NAME: &str = "search_originals";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::STREAMING_BYTES;
    type Reply = Matches;

    fn perform(self, call: &Call) -> Result<Matches> {
        let search = Search::new(&self.pattern, self.is_literal, self.ignore_case)?;
        let workspace = call.workspace()?;
        let both_sides = |review: &Review| -> Vec<_> {
            review
                .publications()
                .map(|(side, publication)| (Some(side), publication.clone()))
                .collect()
        };

        let (id, sources, resolved) = match self.within {
            Searched::Review(review) => {
                let (review, resolved) = review.open(&workspace)?;
                (review.selection().id, both_sides(&review), resolved)
            }
            Searched::Id(prefix) => {
                let found = workspace.resolve(&prefix, &[Subject::Review, Subject::Run])?;
                let sources = if found.subject == Subject::Review {
                    both_sides(&*workspace.review(found.id)?)
                } else {
                    vec![(None, workspace.publication(found.id)?)]
                };
                (found.id, sources, found.into())
            }
        };

        let mut matches =
            workspace.search(&sources, &search, self.paging.offset, self.paging.fetched())?;
        let next_offset = self.paging.cut(&mut matches);
        Ok(Matches {
            matches,
            next_offset,
            resolved,
            id,
        })
    }
}
