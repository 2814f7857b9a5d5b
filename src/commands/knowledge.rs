//! `knowledge`.

use std::path::PathBuf;

use exhibit_cas::Id;
use exhibit_evidence::text::counted;
use exhibit_review::Content;
use exhibit_review::knowledge::{RootChoice, RootOutcome};
use exhibit_service::Result;
use exhibit_service::operations::{
    FreezeKnowledge, GetRootOperation, PrepareEdit, PrepareRefresh, ReadKnowledge, SearchKnowledge,
    SelectRoot,
};

use super::draft::Draft;
use super::options::{Paging, end_list};
use super::upload::Upload;
use crate::context::Context;
use crate::output::Reply;

/// Keep pages that state what the application is, for agents to read and reviews to compare
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  exhibit knowledge search shipping fee")]
pub(crate) enum Knowledge {
    /// Freeze a folder of Markdown pages as a revision
    #[command(after_help = "Example:\n  exhibit knowledge freeze docs/")]
    Freeze {
        /// The folder
        #[arg(value_name = "DIR")]
        directory: PathBuf,
        /// The revision's id, which makes the command safe to repeat
        #[arg(long, value_name = "UUID")]
        id: Option<Id>,
    },
    /// Find the pages that have all of these words, the best first
    #[command(after_help = "Example:\n  exhibit knowledge search shipping fee")]
    Search {
        /// Without any, every page is listed
        words: Vec<String>,
        /// The revision [default: the root]
        #[arg(long, value_name = "ID")]
        revision: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Print a page
    #[command(after_help = "Example:\n  exhibit knowledge read fees.md")]
    Read {
        /// The page
        path: String,
        /// The revision [default: the root]
        #[arg(long, value_name = "ID")]
        revision: Option<String>,
        /// Where to go on in a long page
        #[arg(long, value_name = "N")]
        offset: Option<u64>,
    },
    /// Say what changed between two commits, and which pages mention it
    #[command(after_help = "Example:\n  exhibit knowledge refresh main HEAD")]
    Refresh {
        /// The commit that the pages state
        base: String,
        /// The commit that they should state
        candidate: String,
        /// The pages [default: the root]
        #[arg(long, value_name = "ID")]
        revision: Option<String>,
    },
    /// Make a private copy of a page, and print its path
    #[command(after_help = "Example:\n  exhibit knowledge edit fees.md")]
    Edit {
        /// The page
        path: String,
        /// The revision that has it [default: the root. A page that it lacks starts empty]
        #[arg(long, value_name = "ID")]
        revision: Option<String>,
    },
    #[command(subcommand)]
    Upload(Upload),
    #[command(subcommand)]
    Draft(Draft),
    /// Make a revision the one that the project reads
    #[command(
        after_help = "Example:\n  exhibit knowledge select-root 8d1e77b2 --expected 3c9f2a10"
    )]
    SelectRoot {
        /// The revision
        revision: String,
        /// The root that it replaces. Leave it out where there is none yet
        #[arg(long, value_name = "ID")]
        expected: Option<String>,
        /// Any id, which makes the command safe to repeat
        #[arg(long, value_name = "ID")]
        id: Option<String>,
    },
    /// Say how an attempt to select a root ended
    #[command(after_help = "Example:\n  exhibit knowledge root-operation release-12")]
    RootOperation {
        /// The id that `select-root` was given
        id: String,
    },
}

impl Knowledge {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Freeze { directory, id } => freeze(context, FreezeKnowledge { directory, id }),
            Self::Search {
                words,
                revision,
                paging,
            } => {
                let query = words.join(" ");
                search(
                    context,
                    SearchKnowledge {
                        revision,
                        query,
                        paging: paging.or_limit(50),
                    },
                )
            }
            Self::Read {
                path,
                revision,
                offset,
            } => read(
                context,
                ReadKnowledge {
                    revision,
                    path,
                    text_offset: offset,
                },
            ),
            Self::Refresh {
                base,
                candidate,
                revision,
            } => {
                let request = PrepareRefresh {
                    base_ref: base,
                    candidate_ref: candidate,
                    revision_id: revision,
                    uninitialized: false,
                };
                refresh(context, request)
            }
            Self::Edit { path, revision } => {
                let prepared = context.call(PrepareEdit {
                    path,
                    revision_id: revision,
                })?;
                Ok(Reply::saying(&prepared, &prepared.file_path))
            }
            Self::Upload(command) => command.run(context),
            Self::Draft(command) => command.run(context),
            Self::SelectRoot {
                revision,
                expected,
                id,
            } => select_root(context, revision, expected, id),
            Self::RootOperation { id } => {
                let request = GetRootOperation {
                    root_selection_id: id,
                    operation_id: None,
                };
                Ok(root_reply(&context.call(request)?))
            }
        }
    }
}

fn freeze(context: &Context, request: FreezeKnowledge) -> Result<Reply> {
    let frozen = context.call(request)?;
    let pages = counted(frozen.pages, "page");
    let line = format!("Froze {pages} as the revision {}", frozen.id.short());
    Ok(Reply::saying(&frozen, line))
}

fn search(context: &Context, request: SearchKnowledge) -> Result<Reply> {
    let found = context.call(request)?;
    let mut reply = Reply::of(&found);
    reply.text.table(found.hits.iter().map(|hit| {
        let place = format!("{}:{}", hit.path, hit.line);
        [
            place,
            hit.heading.clone().unwrap_or_default(),
            hit.text.clone(),
        ]
    }));
    end_list(&mut reply, "pages", found.hits.len(), found.next_offset);
    Ok(reply)
}

fn read(context: &Context, request: ReadKnowledge) -> Result<Reply> {
    let read = context.call(request)?;
    let mut reply = Reply::of(&read);
    if let Content::Text(slice) = &read.page.content {
        reply.text.lines(&slice.data);
        if let Some(offset) = slice.next_offset {
            reply
                .aside
                .line(format!("the page goes on at `--offset {offset}`"));
        }
    }
    Ok(reply)
}

fn refresh(context: &Context, request: PrepareRefresh) -> Result<Reply> {
    let task = context.call(request)?;
    let changed = counted(task.changed_files.len(), "file");
    let mut reply = Reply::saying(
        &task,
        format!(
            "{changed} changed, with a mention on {}",
            counted(task.pages.len(), "page")
        ),
    );
    let rows = task.pages.iter().map(|page| {
        [
            format!("{}:{}", page.path, page.line),
            page.mentions.join(", "),
        ]
    });
    reply.text.table(rows);
    Ok(reply)
}

fn select_root(
    context: &Context,
    revision_id: String,
    expected_revision_id: Option<String>,
    root_selection_id: Option<String>,
) -> Result<Reply> {
    let choice = RootChoice {
        revision_id,
        expected_revision_id,
        root_selection_id,
        operation_id: None,
    };
    Ok(root_reply(&context.call(SelectRoot(choice))?))
}

fn root_reply(outcome: &RootOutcome) -> Reply {
    let line = match outcome {
        RootOutcome::Selected { revision_id, .. } => {
            format!("The revision {} became the root", revision_id.short())
        }
        RootOutcome::Rejected { rejection, .. } => {
            format!("It was rejected: {}", rejection.message)
        }
        RootOutcome::Unconfirmed { .. } => {
            "Nothing is on record, so it is safe to try again".to_owned()
        }
    };
    Reply::saying(outcome, line)
}
