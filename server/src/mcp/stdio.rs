//! The server on standard input and output.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use exhibit_cas::ErrorCode;
use exhibit_service::{Caller, Failure, Result, Service};
use regex::bytes::{Captures, Regex};
use rmcp::model::{JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, ServerInitializeError, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{RoleServer, ServiceExt};
use serde::Deserialize;
use signal_hook::consts::SIGTERM;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

use super::batch::Batches;
use super::handler::Handler;
use super::session::{Manual, Session};
use super::unique_keys::RepeatedKey;

/// A longer line is passed on in parts, for the SDK to refuse.
const MAX_LINE_BYTES: u64 = 16 << 20;
const PIPE_BYTES: usize = 64 * 1024;

/// An escaped backslash, a surrogate pair, or half of one.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?<half>\\ud[89a-f][0-9a-f]{2})",
    )
    .expect("the pattern is valid")
});

/// Serves `caller` until input ends.
pub fn serve_stdio(service: Service, caller: Caller, manual: Manual) -> Result<()> {
    let service = Arc::new(service);
    let session = Arc::new(Session::open(service.clone(), caller.clone(), manual)?);
    #[cfg(unix)]
    if caller.role.permits(exhibit_service::Access::Execute) {
        stop_checks_on_signal(service.clone(), caller.clone())?;
    }

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .map_err(broken)?;
    let served = runtime.block_on(serve(session));
    stop_checks(&service, &caller);
    // Dropping the runtime would wait for its read of standard input.
    runtime.shutdown_background();
    served
}

async fn serve(session: Arc<Session>) -> Result<()> {
    match Handler(session).serve(Stdio::start()).await {
        Ok(running) => {
            running.waiting().await.map_err(broken)?;
            Ok(())
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(broken(error)),
    }
}

fn broken(error: impl Display) -> Failure {
    Failure::new(
        ErrorCode::IoError,
        format!("the MCP connection failed: {error}"),
    )
}

/// Stops the checks that are running, and waits until what they captured is kept.
fn stop_checks(service: &Service, caller: &Caller) {
    caller.cancel.store(SIGTERM as usize, Ordering::Relaxed);
    service.wait_for_background();
}

#[cfg(unix)]
fn stop_checks_on_signal(service: Arc<Service>, caller: Caller) -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGINT, SIGTERM])
        .map_err(broken)?;
    std::thread::spawn(move || {
        let signal = signals.forever().next().unwrap_or(SIGTERM);
        stop_checks(&service, &caller);
        std::process::exit(128 + signal);
    });
    Ok(())
}

/// The requests that repeat a key, between our look at their text and the SDK's parsing of it.
#[derive(Clone, Default)]
struct Ambiguous(Arc<Mutex<HashMap<RequestId, RepeatedKey>>>);

impl Ambiguous {
    fn lock(&self) -> MutexGuard<'_, HashMap<RequestId, RepeatedKey>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn look_at(&self, line: &[u8]) {
        #[derive(Deserialize)]
        struct Request {
            id: RequestId,
        }

        if let Some(repeated) = RepeatedKey::find(line)
            && let Ok(request) = serde_json::from_slice::<Request>(line)
        {
            self.lock().insert(request.id, repeated);
        }
    }
}

/// The SDK's transport, with each line looked at first.
struct Stdio {
    sdk: AsyncRwTransport<RoleServer, DuplexStream, DuplexStream>,
    ambiguous: Ambiguous,
    writing: Option<tokio::task::JoinHandle<std::io::Result<()>>>,
}

impl Stdio {
    fn start() -> Self {
        let (to_sdk, sdk_input) = tokio::io::duplex(PIPE_BYTES);
        let (sdk_output, from_sdk) = tokio::io::duplex(PIPE_BYTES);
        let ambiguous = Ambiguous::default();
        let batches = Arc::new(Mutex::new(Batches::default()));
        tokio::spawn(pass_on_lines(to_sdk, ambiguous.clone(), batches.clone()));
        Self {
            sdk: AsyncRwTransport::new(sdk_input, sdk_output),
            ambiguous,
            writing: Some(tokio::spawn(write_out_lines(from_sdk, batches))),
        }
    }
}

/// Writes what the SDK says, but holds a response back until its whole batch is answered.
async fn write_out_lines(
    from_sdk: DuplexStream,
    batches: Arc<Mutex<Batches>>,
) -> std::io::Result<()> {
    #[derive(Deserialize)]
    struct Message {
        id: Option<RequestId>,
    }

    let mut lines = BufReader::new(from_sdk).lines();
    while let Some(line) = lines.next_line().await? {
        let id = serde_json::from_str::<Message>(&line)
            .ok()
            .and_then(|message| message.id);
        let answers = batches
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .answer(id.as_ref(), line);
        write_lines(answers).await?;
    }
    Ok(())
}

async fn write_lines(lines: Vec<String>) -> std::io::Result<()> {
    for line in lines {
        tokio::task::spawn_blocking(move || writeln!(std::io::stdout().lock(), "{line}")).await??;
    }
    Ok(())
}

async fn pass_on_lines(
    mut writer: DuplexStream,
    ambiguous: Ambiguous,
    batches: Arc<Mutex<Batches>>,
) -> std::io::Result<()> {
    let mut stdin = BufReader::new(tokio::io::stdin());
    loop {
        let mut line = Vec::new();
        if (&mut stdin)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .await?
            == 0
        {
            return Ok(());
        }
        let line = ESCAPE.replace_all(&line, replace_half_pair);
        let split = batches
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .split(&line);
        write_lines(split.answers).await?;
        for message in split.messages {
            ambiguous.look_at(&message);
            writer.write_all(&message).await?;
        }
    }
}

/// JavaScript sends half an emoji after cutting a string. The SDK could not read that request, and
/// would leave it unanswered.
fn replace_half_pair(escape: &Captures) -> Vec<u8> {
    match escape.name("half") {
        Some(_) => br"\ufffd".to_vec(),
        None => escape[0].to_vec(),
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = std::io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = std::io::Result<()>> + Send + 'static {
        self.sdk.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let mut message = self.sdk.receive().await?;
        if let JsonRpcMessage::Request(request) = &message
            && let Some(repeated) = self.ambiguous.lock().remove(&request.id)
        {
            message.insert_extension(repeated);
        }
        Some(message)
    }

    async fn close(&mut self) -> std::io::Result<()> {
        self.sdk.close().await?;
        match self.writing.take() {
            Some(writing) => writing.await?,
            None => Ok(()),
        }
    }
}
