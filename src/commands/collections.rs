//! `collections`.

use exhibit_review::collections::{CollectionSummary, Storage};
use exhibit_service::Result;
use exhibit_service::operations::{
    CreateCollection, ListCollections, SelectCollection, SetStorage,
};

use super::options::end_list;
use crate::context::Context;
use crate::output::Reply;

/// Name projects, and choose the one that a checkout belongs to
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  exhibit collections create Shop")]
pub(crate) enum Collections {
    /// Give a project a name
    #[command(after_help = "Example:\n  exhibit collections create Shop")]
    Create {
        /// What to call it
        name: Option<String>,
        /// Its id [default: the checkout's project or, outside any, the name]
        #[arg(long, value_name = "OWNER/NAME")]
        repository: Option<String>,
    },
    /// List them. A star marks this checkout's
    #[command(after_help = "Example:\n  exhibit collections list")]
    List,
    /// Have this checkout's runs, knowledge and flows belong to a collection from now on
    #[command(after_help = "Example:\n  exhibit collections select Shop")]
    Select {
        /// Its id or name. `.` is the checkout's own
        name: String,
    },
    /// Say where new flows are kept. It moves none
    #[command(after_help = "Example:\n  exhibit collections set-storage repository")]
    SetStorage {
        /// `knowledge_base` or `repository`
        storage: Storage,
    },
}

impl Collections {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let collection = match self {
            Self::Create { name, repository } => {
                context.call(CreateCollection { name, repository })?
            }
            Self::List => return list(context),
            Self::Select { name } => context.call(SelectCollection { collection: name })?,
            Self::SetStorage { storage } => context.call(SetStorage { storage })?,
        };
        let mut reply = Reply::of(&collection);
        reply.text.table([row(&collection)]);
        Ok(reply)
    }
}

fn list(context: &Context) -> Result<Reply> {
    let listed = context.call(ListCollections)?;
    let mut rows = Vec::new();
    for collection in &listed.collections {
        let is_selected = listed.selected.as_ref() == Some(&collection.collection_id);
        let [name, id, storage] = row(collection);
        rows.push([
            if is_selected { "*" } else { "" }.to_owned(),
            name,
            id,
            storage,
        ]);
    }
    let mut reply = Reply::of(&listed);
    reply.text.table(rows);
    end_list(&mut reply, "collections", listed.collections.len(), None);
    Ok(reply)
}

fn row(collection: &CollectionSummary) -> [String; 3] {
    [
        collection.name.clone(),
        collection.collection_id.to_string(),
        format!("new flows go to the {}", collection.storage).replace('_', " "),
    ]
}
