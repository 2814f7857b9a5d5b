//! The actions of `review_changes`: what each needs, takes and does.

use exhibit_service::operations::{
    Annotate, Compare, Export, GetApprovals, GetReview, ListReviews, PrepareComment,
    PublishSelection, ReadDiff, ReadPage, RehearseSelection, SearchOriginals, StartJob,
};
use exhibit_service::{Access, Operation};
use serde::Deserialize;
use strum::{EnumIter, IntoStaticStr};

use crate::mcp::tool::Action;

#[derive(Clone, Copy, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum ReviewAction {
    Brief,
    Finding,
    Review,
    List,
    Compare,
    PrepareWalkthrough,
    Publish,
    Get,
    ReviewPacket,
    TextChanges,
    File,
    Search,
    Annotate,
    Approvals,
    PrepareComment,
    ExportComment,
}

/// The arguments that name a review, and `more`.
macro_rules! on_review {
    ($more:literal) => {
        concat!("id selectionHash repository headCommit ", $more)
    };
}

impl Action for ReviewAction {
    fn arguments(self) -> &'static str {
        match self {
            Self::Brief => on_review!("kinds offset"),
            Self::Finding => on_review!("key"),
            Self::Review => "base intent request_id wait_seconds detach",
            Self::List => "offset",
            Self::Compare => "id base head title intent summary masks rules",
            Self::PrepareWalkthrough | Self::Publish => "selection",
            Self::Get | Self::ReviewPacket | Self::Approvals => on_review!("offset"),
            Self::TextChanges => on_review!("key offset"),
            Self::File => on_review!("sourceId blobId textOffset line byteOffset maxBytes region"),
            Self::Search => on_review!("pattern offset"),
            Self::Annotate => on_review!("content key annotationId"),
            Self::PrepareComment => on_review!(""),
            Self::ExportComment => on_review!("outputDirectory"),
        }
    }

    fn describe(self) -> (Access, &'static str) {
        match self {
            Self::Brief => (
                GetReview::ACCESS,
                "start here. The verdict, gaps and findings of `id`, or of the newest review",
            ),
            Self::Finding => (
                GetReview::ACCESS,
                "all about `key`: trace, output, history, diff or picture",
            ),
            Self::Review => (
                StartJob::ACCESS,
                "runs the checks on the base and the working tree, waits, and gives the brief. Needs --allow-exec",
            ),
            Self::List => (ListReviews::ACCESS, "the project's reviews, newest first"),
            Self::Compare => (
                Compare::ACCESS,
                "freezes the recorded `base` and `head` into a review",
            ),
            Self::PrepareWalkthrough => (
                RehearseSelection::ACCESS,
                "what `selection` would cover. Writes nothing",
            ),
            Self::Publish => (
                PublishSelection::ACCESS,
                "publishes `selection` as a review",
            ),
            Self::Get => (GetReview::ACCESS, "its sources and annotations"),
            Self::ReviewPacket => (GetReview::ACCESS, "every finding, one by one"),
            Self::TextChanges => (ReadDiff::ACCESS, "pages of the whole diff of `key`"),
            Self::File => (
                ReadPage::ACCESS,
                "a verified page or the image of `sourceId` and `blobId`",
            ),
            Self::Search => (
                SearchOriginals::ACCESS,
                "lines that match `pattern` in both sides' originals",
            ),
            Self::Approvals => (
                GetApprovals::ACCESS,
                "what awaits a person's approval, and what was decided",
            ),
            Self::Annotate => (
                Annotate::ACCESS,
                "adds the advisory note `content`, on `key` if given",
            ),
            Self::PrepareComment => (
                PrepareComment::ACCESS,
                "the pull request comment. Writes nothing",
            ),
            Self::ExportComment => (Export::ACCESS, "writes the bundle to `outputDirectory`"),
        }
    }
}
