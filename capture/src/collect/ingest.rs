//! Reads one file: stores what may be stored of it, and parses it if it is a report.

use std::fs::File;
use std::io::{self, Read, Seek};

use exhibit_cas::{Digest, Writer};

use super::walk::{self, Found, Stamp};
use crate::formats::{self, Format, HEAD_BYTES, Report};
use crate::privacy::Policy;
use crate::{Error, Gap, Kind, Result, WithheldReason, content_type, limits, text};

/// A file up to this size is read in one call.
const SMALL_BYTES: u64 = 256 * 1024;

/// With secrets to keep out, a document up to this size is searched whole, escapes and bodies included.
const SEARCHED_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) enum Kept {
    Stored {
        digest: Digest,
        size_bytes: u64,
        content_type: &'static str,
    },
    Withheld(WithheldReason),
}

#[derive(Debug, Default)]
pub(super) struct Ingested {
    /// `None` if the file could not be read.
    pub kept: Option<Kept>,
    pub report: Option<Box<(Format, Report)>>,
    pub gaps: Vec<Gap>,
    /// Whether it is the page of a runner's own HTML report.
    pub is_html_report: bool,
}

pub(super) struct Ingester<'a> {
    /// Without one, files are only parsed.
    pub writer: Option<&'a Writer<'a>>,
    pub policy: &'a Policy,
}

impl Ingester<'_> {
    pub(super) fn path(&self, found: &Found) -> Result<Ingested> {
        match open(found)
            .map_err(|error| Error::Store(error.into()))
            .and_then(|file| self.file(&file, &found.name))
        {
            Err(Error::Store(exhibit_cas::Error::Input(error))) => Ok(Ingested {
                gaps: vec![walk::unreadable(&found.name, &error)],
                ..Ingested::default()
            }),
            result => result,
        }
    }

    pub(super) fn file(&self, mut file: &File, name: &str) -> Result<Ingested> {
        let input = |error: io::Error| Error::Store(error.into());
        let metadata = file.metadata().map_err(input)?;
        if !metadata.is_file() {
            return Ok(Ingested {
                gaps: vec![walk::not_regular(name)],
                ..Ingested::default()
            });
        }
        let size_bytes = metadata.len();
        let mut bytes = vec![
            0;
            if size_bytes <= SMALL_BYTES {
                size_bytes as usize
            } else {
                HEAD_BYTES
            }
        ];
        file.read_exact(&mut bytes).map_err(input)?;
        let content_type = content_type::sniff(name, &bytes);
        let is_html_report = content_type == "text/html" && formats::is_html_report(&bytes);
        let mut ingested = Ingested {
            is_html_report,
            ..Ingested::default()
        };

        let mut format = (Kind::of(content_type) != Kind::Image)
            .then(|| formats::sniff(name, &bytes))
            .flatten();
        if format.is_some() && size_bytes > limits::REPORT_BYTES.most as u64 {
            format = None;
            ingested.gaps.push(Gap::of(
                crate::GapCode::LimitExceeded,
                crate::Error::limit(limits::REPORT_BYTES, format!("`{name}`")).to_string(),
            ));
        }
        let is_document = is_html_report
            || (size_bytes <= SEARCHED_BYTES && Kind::of(content_type) != Kind::Binary);
        if format.is_some() || (is_document && !self.policy.is_idle()) {
            bytes.reserve_exact(size_bytes as usize - bytes.len());
            file.take(size_bytes - bytes.len() as u64)
                .read_to_end(&mut bytes)
                .map_err(input)?;
        }
        let keep = || match self.writer {
            _ if self.policy.withholds(name) => Ok(Some(Kept::Withheld(WithheldReason::Pattern))),
            None => Ok(None),
            Some(writer) if bytes.len() as u64 == size_bytes => {
                keep_bytes(writer, self.policy, &bytes, content_type).map(Some)
            }
            Some(writer) => self
                .keep_large(writer, file, &bytes, size_bytes, content_type)
                .map(Some),
        };
        let (kept, report) = match format {
            // A report that is withheld is not read either, or its messages would stay in the manifest.
            Some(format) if !self.policy.withholds(name) => {
                rayon::join(keep, || parse(format, &bytes))
            }
            Some((format, _)) if format.role() == crate::Role::Report => {
                ingested.gaps.push(Gap::of(
                    crate::GapCode::WithheldReport,
                    format!("`{name}` is a report and is withheld, so its cases are unknown"),
                ));
                (keep(), Ok(None))
            }
            _ => (keep(), Ok(None)),
        };
        ingested.kept = kept?;
        ingested.report =
            report.map_err(|limit| crate::Error::limit(limit, format!("`{name}`")))?;
        if Stamp::of(&file.metadata().map_err(input)?) != Stamp::of(&metadata) {
            ingested.gaps.push(Gap::of(
                crate::GapCode::FileChanged,
                format!("`{name}` changed while it was read"),
            ));
        }
        Ok(ingested)
    }

    fn keep_large(
        &self,
        writer: &Writer,
        mut file: &File,
        head: &[u8],
        size_bytes: u64,
        content_type: &'static str,
    ) -> Result<Kept> {
        if let Some(reason) = self
            .policy
            .inspect(file, head, size_bytes, content_type)
            .map_err(exhibit_cas::Error::from)?
        {
            return Ok(Kept::Withheld(reason));
        }
        let (digest, size_bytes) = if self.policy.redactor.is_idle() {
            writer.put_file(file, size_bytes)?
        } else {
            file.rewind().map_err(exhibit_cas::Error::from)?;
            writer.put_reader(self.policy.redactor.stream().reading(file.take(size_bytes)))?
        };
        Ok(Kept::Stored {
            digest,
            size_bytes,
            content_type,
        })
    }
}

pub(super) fn keep_bytes(
    writer: &Writer,
    policy: &Policy,
    bytes: &[u8],
    content_type: &'static str,
) -> Result<Kept> {
    Ok(match policy.clean(bytes, content_type) {
        Ok(clean) => Kept::Stored {
            digest: writer.put(&clean)?,
            size_bytes: clean.len() as u64,
            content_type,
        },
        Err(reason) => Kept::Withheld(reason),
    })
}

fn parse(
    (format, banner_lines): (Format, usize),
    bytes: &[u8],
) -> Result<Option<Box<(Format, Report)>>, limits::Limit> {
    let document = text::with_line_feeds(text::decode(bytes));
    let document = document
        .splitn(banner_lines + 1, '\n')
        .last()
        .unwrap_or_default();
    Ok(
        formats::read(format, document.trim_start_matches([' ', '\t', '\u{feff}']))?
            .map(|report| Box::new((format, report))),
    )
}

pub(crate) fn is_report(found: &Found) -> bool {
    let mut head = Vec::new();
    open(found)
        .and_then(|file| file.take(HEAD_BYTES as u64).read_to_end(&mut head))
        .is_ok()
        && formats::sniff(&found.name, &head).is_some()
}

/// Opens a file that may have become a FIFO or a link since it was listed, without waiting or following.
pub(super) fn open(found: &Found) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits() as i32,
        );
    }
    options.read(true).open(&found.path)
}
