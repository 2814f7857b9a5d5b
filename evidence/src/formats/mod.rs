//! Report readers. Each takes text, and gives whatever cases it holds and a gap for whatever it lacks.

mod broken;
mod cargo;
mod console;
mod coverage;
mod ctrf;
mod failure;
mod format;
mod go;
mod jest;
mod json;
mod junit;
mod lints;
mod metrics;
mod mocha;
mod native;
mod nunit;
mod playwright;
mod reader;
mod report;
mod rspec;
mod sniff;
mod tap;
mod trx;
mod unread;
mod unrun;
mod xml;
mod xunit;

pub use console::Console;
pub use format::{Format, READERS_VERSION};
pub use json::{decode_base64, unescape as unescape_json};
pub use native::NativeReport;
pub use report::{Attached, Body, Content, Overclaim, Report, Reported, SourceLines, Unread};
pub use sniff::{HEAD_BYTES, is_html_report, sniff};
pub use xml::unescape as unescape_xml;
