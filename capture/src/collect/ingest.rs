//! Reads one file: stores what may be stored of it, and parses it if it is a report.

use std::fs::File;
use std::io::{self, Read, Seek};

use exhibit_cas::{Digest, Writer};
use exhibit_evidence::formats::{self, Body, Format, HEAD_BYTES, Report};
use exhibit_evidence::limits::{self, Limit};
use exhibit_evidence::{GapCode, content_type, text};
use rayon::prelude::*;

use super::compression::{self, Compression};
use super::walk::{self, FileStamp, ListedFile};
use crate::privacy::{Policy, RedactingReader};
use crate::{Error, Gap, Kind, Result, Role, WithheldReason};

/// So much of a file is read in one call. It holds the whole of zstd's first block, at any ratio.
const START_BYTES: u64 = 256 * 1024;

/// With secrets to keep out, a document up to this size is searched whole, in its encoding and with its base64 bodies.
const SEARCHED_BYTES: u64 = 64 << 20;

/// Whether some bytes went into the store.
#[derive(Clone, Copy, Debug)]
pub(super) enum StoreOutcome {
    Stored {
        digest: Digest,
        size_bytes: u64,
        content_type: &'static str,
    },
    Withheld(WithheldReason),
}

#[derive(Debug, Default)]
pub(super) struct IngestedFile {
    /// `None` if the file could not be read, or was only parsed.
    pub outcome: Option<StoreOutcome>,
    /// Boxed, since few files have one.
    pub report: Option<Box<ParsedReport>>,
    pub gaps: Vec<Gap>,
    /// Whether it is the page of a runner's own HTML report.
    pub is_html_report: bool,
}

#[derive(Debug)]
pub(super) struct ParsedReport {
    pub format: Format,
    pub report: Report,
    /// What became of each attachment that lay inside it.
    pub bodies: Vec<StoreOutcome>,
}

impl IngestedFile {
    fn unread(gap: Gap) -> Self {
        Self {
            gaps: vec![gap],
            ..Self::default()
        }
    }

    pub(super) fn report_format(&self) -> Option<Format> {
        self.report.as_ref().map(|parsed| parsed.format)
    }
}

/// What the start of a file says of the report in it.
#[derive(Clone, Copy)]
struct ReportStart {
    format: Format,
    /// How many lines a script printed before the report.
    banner_lines: usize,
}

/// An open regular file, and as much of it as has been read.
struct OpenFile<'a> {
    file: &'a File,
    name: &'a str,
    size_bytes: u64,
    content_type: &'static str,
    bytes: Vec<u8>,
}

impl<'a> OpenFile<'a> {
    /// Reads a small file whole, and enough of a large one to tell what it is.
    fn read_start(mut file: &'a File, name: &'a str, size_bytes: u64) -> io::Result<Self> {
        let mut bytes = vec![0; size_bytes.min(START_BYTES) as usize];
        file.read_exact(&mut bytes)?;
        let content_type = content_type::sniff(name, &bytes);
        Ok(Self {
            file,
            name,
            size_bytes,
            content_type,
            bytes,
        })
    }

    fn read_rest(&mut self) -> io::Result<()> {
        let rest_bytes = self.size_bytes - self.bytes.len() as u64;
        self.bytes.reserve_exact(rest_bytes as usize);
        self.file.take(rest_bytes).read_to_end(&mut self.bytes)?;
        Ok(())
    }

    fn is_wholly_read(&self) -> bool {
        self.bytes.len() as u64 == self.size_bytes
    }

    fn is_html_report(&self) -> bool {
        self.content_type == "text/html" && formats::is_html_report(&self.bytes)
    }

    fn is_searched_whole(&self) -> bool {
        self.size_bytes <= SEARCHED_BYTES && Kind::of(self.content_type) != Kind::Binary
    }

    /// The report that it starts like, unless that is too large to parse, which is a gap.
    fn sniff_report(&self, gaps: &mut Vec<Gap>) -> Option<ReportStart> {
        if Kind::of(self.content_type) == Kind::Image {
            return None;
        }
        let (format, banner_lines) = sniff(self.name, &self.bytes)?;
        if self.size_bytes > limits::REPORT_BYTES.most as u64 {
            let error = self.exceeds(limits::REPORT_BYTES);
            gaps.push(Gap::of(GapCode::LimitExceeded, error.to_string()));
            return None;
        }
        Some(ReportStart {
            format,
            banner_lines,
        })
    }

    /// `None` if, read whole, it is not a report after all.
    fn parse(&self, start: ReportStart) -> Result<Option<Box<ParsedReport>>> {
        let ReportStart {
            format,
            banner_lines,
        } = start;
        let expanded = Compression::of(&self.bytes)
            .map(|compression| compression.expand(&self.bytes, limits::REPORT_BYTES.most + 1));
        let bytes = expanded
            .as_ref()
            .map_or(&self.bytes, |expanded| &expanded.bytes);
        limits::REPORT_BYTES
            .check(bytes.len())
            .map_err(|limit| self.exceeds(limit))?;

        let whole = text::with_line_feeds(text::decode(bytes));
        let after_banner = whole
            .splitn(banner_lines + 1, '\n')
            .last()
            .unwrap_or_default();
        let document = after_banner.trim_start_matches([' ', '\t', '\u{feff}']);
        let Some(mut report) = format.read(document).map_err(|limit| self.exceeds(limit))? else {
            return Ok(None);
        };
        if expanded
            .as_ref()
            .is_some_and(|expanded| expanded.is_damaged)
        {
            let message = "is compressed, and is cut short or damaged";
            report.gaps.push(Gap::of(GapCode::TruncatedReport, message));
        }
        Ok(Some(Box::new(ParsedReport {
            format,
            report,
            bodies: Vec::new(),
        })))
    }

    fn exceeds(&self, limit: Limit) -> Error {
        Error::limit(limit, format!("`{}`", self.name))
    }
}

pub(super) struct Ingester<'a> {
    /// Without one, files are only parsed.
    pub writer: Option<&'a Writer<'a>>,
    pub policy: &'a Policy,
}

impl Ingester<'_> {
    /// A file that cannot be read is a gap. Only a limit or a failure of the store is an error.
    pub(super) fn ingest_listed(&self, listed: &ListedFile) -> Result<IngestedFile> {
        let result = match listed.open() {
            Ok(file) => self.ingest_open(&file, &listed.name),
            Err(error) => Err(input_error(error)),
        };
        if let Err(Error::Store(exhibit_cas::Error::Input(error))) = &result {
            return Ok(IngestedFile::unread(walk::unreadable(&listed.name, error)));
        }
        result
    }

    pub(super) fn ingest_open(&self, file: &File, name: &str) -> Result<IngestedFile> {
        let before = file.metadata().map_err(input_error)?;
        if !before.is_file() {
            return Ok(IngestedFile::unread(walk::not_regular(name)));
        }
        let mut open = OpenFile::read_start(file, name, before.len()).map_err(input_error)?;
        let mut ingested = IngestedFile {
            is_html_report: open.is_html_report(),
            ..IngestedFile::default()
        };
        let report_start = open.sniff_report(&mut ingested.gaps);
        let is_document = ingested.is_html_report || open.is_searched_whole();
        let may_change = !self.policy.is_idle() || self.policy.relocation.is_some();
        if report_start.is_some() || (is_document && may_change) {
            open.read_rest().map_err(input_error)?;
        }

        if self.policy.withholds(name) {
            ingested.outcome = Some(StoreOutcome::Withheld(WithheldReason::Pattern));
            // A report that is withheld is not read either, or its messages would stay in the manifest.
            if report_start.is_some_and(|start| start.format.role() != Role::Coverage) {
                let message =
                    format!("`{name}` is a report and is withheld, so what it says is unknown");
                ingested
                    .gaps
                    .push(Gap::of(GapCode::WithheldReport, message));
            }
        } else if let Some(start) = report_start {
            let (outcome, report) = rayon::join(|| self.store(&open), || open.parse(start));
            ingested.outcome = outcome?;
            ingested.report = report?;
        } else {
            ingested.outcome = self.store(&open)?;
        }

        let after = file.metadata().map_err(input_error)?;
        if FileStamp::of(&after) != FileStamp::of(&before) {
            let message = format!("`{name}` changed while it was read");
            ingested.gaps.push(Gap::of(GapCode::FileChanged, message));
        }
        if let Some(parsed) = &mut ingested.report {
            self.store_bodies(parsed, open)?;
        }
        Ok(ingested)
    }

    /// Stores a report's own attachments at once, so that memory does not grow with the number of reports.
    fn store_bodies(&self, parsed: &mut ParsedReport, open: OpenFile) -> Result<()> {
        let Some(writer) = self.writer else {
            return Ok(());
        };
        // A report may be withheld under another name, such as that which a test attached it by.
        let is_report_withheld = self.policy.forbids(&open.bytes);
        drop(open);
        let store = |body: Body| {
            if is_report_withheld || self.policy.withholds(&body.name) {
                return Ok(StoreOutcome::Withheld(WithheldReason::Pattern));
            }
            let content_type = content_type::sniff(&body.name, &body.bytes);
            store_bytes(writer, self.policy, &body.bytes, content_type)
        };
        let bodies = parsed.report.take_bodies();
        parsed.bodies = bodies.into_par_iter().map(store).collect::<Result<_>>()?;
        Ok(())
    }

    fn store(&self, open: &OpenFile) -> Result<Option<StoreOutcome>> {
        let Some(writer) = self.writer else {
            return Ok(None);
        };
        let outcome = if open.is_wholly_read() {
            store_bytes(writer, self.policy, &open.bytes, open.content_type)?
        } else {
            store_streaming(writer, self.policy, open)?
        };
        Ok(Some(outcome))
    }
}

pub(super) fn store_bytes(
    writer: &Writer,
    policy: &Policy,
    bytes: &[u8],
    content_type: &'static str,
) -> Result<StoreOutcome> {
    let is_text = matches!(Kind::of(content_type), Kind::Text | Kind::Json);
    let bytes = match &policy.relocation {
        Some(relocation) if is_text => relocation.apply(bytes),
        _ => bytes.into(),
    };
    match policy.clean(&bytes, content_type) {
        Ok(clean) => Ok(StoreOutcome::Stored {
            digest: writer.put(&clean)?,
            size_bytes: clean.len() as u64,
            content_type,
        }),
        Err(reason) => Ok(StoreOutcome::Withheld(reason)),
    }
}

fn store_streaming(writer: &Writer, policy: &Policy, open: &OpenFile) -> Result<StoreOutcome> {
    let mut file = open.file;
    let objection = policy
        .inspect_large(file, &open.bytes, open.size_bytes, open.content_type)
        .map_err(input_error)?;
    if let Some(reason) = objection {
        return Ok(StoreOutcome::Withheld(reason));
    }
    let (digest, size_bytes) = if policy.redactor.is_idle() {
        writer.put_file(file, open.size_bytes)?
    } else {
        file.rewind().map_err(input_error)?;
        let input = file.take(open.size_bytes);
        writer.put_reader(RedactingReader::new(&policy.redactor, input))?
    };
    Ok(StoreOutcome::Stored {
        digest,
        size_bytes,
        content_type: open.content_type,
    })
}

/// A failure to read what is being stored, as the store itself reports one.
fn input_error(error: io::Error) -> Error {
    Error::Store(error.into())
}

/// Whether the file starts like a report.
pub(crate) fn is_report(listed: &ListedFile) -> bool {
    let Ok(file) = listed.open() else {
        return false;
    };
    let mut head = Vec::new();
    if file.take(START_BYTES).read_to_end(&mut head).is_err() {
        return false;
    }
    sniff(&listed.name, &head).is_some()
}

/// The format of the report that starts with `head`, compressed or not, and the length of its banner.
fn sniff(name: &str, head: &[u8]) -> Option<(Format, usize)> {
    let name = compression::plain_name(name);
    match Compression::of(head) {
        Some(compression) => formats::sniff(name, &compression.expand(head, HEAD_BYTES).bytes),
        None => formats::sniff(name, head),
    }
}
