//! Gives any bytes to the reader that `FORMAT` names or, without it, to the one that recognises them.

#![no_main]

use std::sync::LazyLock;

use exhibit_evidence::formats::{self, Console, Format};
use exhibit_evidence::{fold_repeats, text};
use libfuzzer_sys::fuzz_target;

static CHOSEN: LazyLock<Option<Format>> = LazyLock::new(|| {
    let name = std::env::var("FORMAT").ok()?;
    let format = Format::all().find(|format| format.name() == name);
    Some(format.expect("FORMAT names a reader"))
});

fuzz_target!(|bytes: &[u8]| {
    let Some(format) = CHOSEN.or_else(|| Some(formats::sniff("report.log", bytes)?.0)) else {
        return;
    };
    let document = text::decode(bytes);
    let Ok(Some(mut report)) = format.read(&document) else {
        return;
    };

    let mut console = Console::default();
    for line in document.lines() {
        console.read_line(line);
    }
    console.complete(&mut report);

    let cases: Vec<_> = report.cases.into_iter().map(|found| found.case).collect();
    let count = cases.len();
    let folded = fold_repeats(cases, |_| true);
    assert_eq!(folded.origins.len(), count);
});
