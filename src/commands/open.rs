//! `open`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use exhibit_export::SigningKey;
use exhibit_server::LiveServer;
use exhibit_service::operations::GetReview;
use exhibit_service::{Result, ReviewRef, read_document};
use serde::Serialize;

use crate::context::{Context, person};
use crate::output::{self, Reply};

/// Show a review in the browser, with its whole logs, its videos and its tests' history, and approve it there
#[derive(clap::Args)]
#[command(
    after_help = "It serves this machine only, until you press Ctrl-C. Keep the address to yourself: whoever has it can approve as you.

Examples:
  exhibit open
  exhibit open 7b41d0c3 --key me.key"
)]
pub(crate) struct Open {
    /// The review [default: the project's newest]
    review: Option<String>,

    /// The port to listen on [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Only print the address, as it does when its output is not a terminal
    #[arg(long)]
    no_browser: bool,

    /// Sign decisions with this private key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

#[derive(Serialize)]
struct Listening<'a> {
    url: &'a str,
}

impl Open {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        if let Some(path) = &self.key {
            SigningKey::from_pem(&read_document(path)?)?;
        }
        let mut service = context.service(Path::new("."));
        service.lists_own_project = true;
        let mut review = None;
        if let Some(id) = self.review {
            let opened = service.call(
                &person(),
                GetReview {
                    review: ReviewRef::new(id),
                },
            )?;
            review = Some(opened.verdict.heading.id);
        }
        let server = LiveServer::bind(service, person(), self.key, self.port.unwrap_or(0))?;
        let url = server.url(review);

        context.progress.silence();
        let mut reply = Reply::of(&Listening { url: &url });
        reply.text.line(&url);
        reply.aside.line("press Ctrl-C to stop");
        let wants_browser = !self.no_browser && !context.json && io::stdout().is_terminal();
        if wants_browser && let Err(error) = open::that_detached(&url) {
            reply
                .aside
                .line(format!("no browser could be started: {error}"));
        }
        output::finish(Ok(reply), context.json);
        server.serve()?;
        Ok(Reply::written())
    }
}
