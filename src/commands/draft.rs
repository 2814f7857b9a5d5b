//! `knowledge draft`.

use exhibit_evidence::text::counted;
use exhibit_review::knowledge::DraftSummary;
use exhibit_service::Result;
use exhibit_service::operations::{
    CreateDraft, DiffDraft, DiscardDraft, EditDraft, ListDrafts, PublishDraft,
};

use super::options::{Paging, end_list};
use crate::context::Context;
use crate::output::Reply;
use crate::text::BOLD;

/// Gather uploads into a revision
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  exhibit knowledge draft list")]
pub(crate) enum Draft {
    /// Start a draft, and print its id
    #[command(after_help = "Example:\n  exhibit knowledge draft create fees --base 3c9f2a10")]
    Create {
        /// Any id, which makes the command safe to repeat
        draft: Option<String>,
        /// The revision whose pages it starts with [default: none]
        #[arg(long, value_name = "ID")]
        base: Option<String>,
    },
    /// Make an upload a page of a draft
    #[command(after_help = "Example:\n  exhibit knowledge draft put fees fees.md fees-2")]
    Put {
        /// The draft
        draft: String,
        /// The page
        path: String,
        /// The upload
        upload: String,
    },
    /// Take a page out of a draft
    #[command(after_help = "Example:\n  exhibit knowledge draft remove fees old.md")]
    Remove {
        /// The draft
        draft: String,
        /// The page
        path: String,
    },
    /// Show how a draft differs from its base
    #[command(after_help = "Example:\n  exhibit knowledge draft diff fees")]
    Diff {
        /// The draft
        draft: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// List the drafts, and name the root
    #[command(after_help = "Example:\n  exhibit knowledge draft list")]
    List,
    /// Give a draft up
    #[command(after_help = "Example:\n  exhibit knowledge draft discard fees")]
    Discard {
        /// The draft
        draft: String,
    },
    /// Make a draft a revision, and print its id. It selects no root
    #[command(after_help = "Example:\n  exhibit knowledge draft publish fees")]
    Publish {
        /// The draft
        draft: String,
    },
}

impl Draft {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Create { draft, base } => {
                let created = context.call(CreateDraft {
                    draft_id: draft,
                    base_revision_id: base,
                })?;
                let mut reply = Reply::saying(&created, &created.draft.draft_id);
                if let Some(note) = created.note {
                    reply.aside.line(format!("note: {note}"));
                }
                Ok(reply)
            }
            Self::Put {
                draft,
                path,
                upload,
            } => edit(context, draft, path, Some(upload)),
            Self::Remove { draft, path } => edit(context, draft, path, None),
            Self::Diff { draft, paging } => diff(
                context,
                DiffDraft {
                    draft_id: draft,
                    paging: paging.or_limit(50),
                },
            ),
            Self::List => {
                let listed = context.call(ListDrafts)?;
                let mut reply = Reply::of(&listed);
                reply.text.table(listed.drafts.iter().map(row));
                match listed.root_revision_id {
                    Some(root) => reply.text.line(format!("The root is {root}")),
                    None => reply.text.line("There is no root yet"),
                }
                Ok(reply)
            }
            Self::Discard { draft } => {
                Ok(summary(&context.call(DiscardDraft { draft_id: draft })?))
            }
            Self::Publish { draft } => {
                let published = context.call(PublishDraft { draft_id: draft })?;
                Ok(Reply::saying(&published, published.revision_id))
            }
        }
    }
}

fn edit(
    context: &Context,
    draft_id: String,
    path: String,
    upload_id: Option<String>,
) -> Result<Reply> {
    let request = EditDraft {
        draft_id,
        path,
        upload_id,
        operation_id: None,
    };
    Ok(summary(&context.call(request)?))
}

fn diff(context: &Context, request: DiffDraft) -> Result<Reply> {
    let diff = context.call(request)?;
    let mut reply = Reply::of(&diff);
    for page in &diff.pages {
        reply.text.styled(BOLD, &page.page.path);
        reply.text.lines(&page.diff);
    }
    end_list(&mut reply, "changes", diff.pages.len(), diff.next_offset);
    Ok(reply)
}

fn summary(draft: &DraftSummary) -> Reply {
    let mut reply = Reply::of(draft);
    reply.text.table([row(draft)]);
    reply
}

fn row(draft: &DraftSummary) -> [String; 3] {
    [
        draft.draft_id.clone(),
        draft.state.to_string(),
        counted(draft.edits, "edit"),
    ]
}
