//! Lines for a terminal. Whatever goes in is made safe to show first.

use std::fmt::{self, Display};
use std::io::Write;

use anstyle::{AnsiColor, Style};
use exhibit_evidence::text::visible;
use tabwriter::TabWriter;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();

#[derive(Default)]
pub(crate) struct Text(String);

fn safe(text: impl Display) -> String {
    visible(&text.to_string(), false)
}

impl Text {
    pub(crate) fn line(&mut self, line: impl Display) {
        self.styled(Style::new(), line);
    }

    /// Each line of a document.
    pub(crate) fn lines(&mut self, document: &str) {
        for line in document.lines() {
            self.line(line);
        }
    }

    pub(crate) fn styled(&mut self, style: Style, line: impl Display) {
        self.0
            .push_str(&format!("{style}{}{style:#}\n", safe(line)));
    }

    /// An indented line that starts with a word in its own column.
    pub(crate) fn item(&mut self, style: Style, label: impl Display, rest: impl Display) {
        self.0.push_str(&format!(
            "  {style}{:<14}{style:#} {}\n",
            safe(label),
            safe(rest)
        ));
    }

    /// Rows in columns that line up.
    pub(crate) fn table<const N: usize>(&mut self, rows: impl IntoIterator<Item = [String; N]>) {
        const IN_MEMORY: &str = "writing to memory does not fail";
        let mut table = TabWriter::new(Vec::new()).minwidth(0);
        for row in rows {
            // A safe cell has no tab or line break of its own.
            writeln!(table, "{}", row.map(safe).join("\t")).expect(IN_MEMORY);
        }
        let bytes = table.into_inner().expect(IN_MEMORY);
        self.0.push_str(&String::from_utf8_lossy(&bytes));
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
