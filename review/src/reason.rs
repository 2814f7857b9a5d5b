//! Why a test failed, without what differs between two runs of one failure.

use std::sync::LazyLock;

use exhibit_cas::Digest;
use regex::Regex;

/// What differs between the messages of two runs of one failure.
///
/// Words end by ASCII's rules here. By Unicode's, one `›` or `…` makes a whole message a hundred times slower to search.
pub(crate) static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| incidental(r"(?-u:\b)"));

/// The same for method 1, whose results never change.
pub(crate) static FIRST_INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| incidental(r"\b"));

fn incidental(word_boundary: &str) -> Regex {
    let patterns = [
        // Addresses and object ids.
        r"0x[0-9a-fA-F]{8,}|@[0-9a-f]{6,8}\b|\bid='?\d{12,}",
        // Thread and process ids.
        r"(?i:thread '[^'\n]*' \(\d+\)|ThreadId\(\d+\)|\b(?:thread|goroutine|pid|tid)[ =:#-]*\d+)",
        // Places in files. The file's own name is captured, and stays.
        r"(?:[^\s:'(\[]*/)?(?<file>[^\s:'(\[/]+\.[A-Za-z]{1,5})(?::\d+)+|\bline \d+",
        // Ports and temporary folders.
        r"(?:localhost|127\.0\.0\.1|::1\]?):\d+|/(?:tmp|var/folders)/[^\s'\x22]+",
        // UUIDs.
        r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        // Times and durations.
        r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?|\b(?:after|in|took) \d+(?:\.\d+)? ?m?s\b",
    ];
    let pattern = patterns.join("|").replace(r"\b", word_boundary);
    Regex::new(&pattern).expect("the pattern is valid")
}

/// The folders of a path from the root of a disk, which differ between machines.
static FOLDERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:~|[A-Z]:|(?-u:\B))(?:[/\\][\w.@+-]+)+[/\\](?<file>[\w-]+(?:\.[A-Za-z]{1,5})+)")
        .expect("the pattern is valid")
});

/// A number with so many decimals was measured or drawn by chance.
static MEASURED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d+\.\d{6,}").expect("the pattern is valid"));

/// pytest starts with an excerpt of a long message, and where that is cut depends on the length of the checkout's path.
pub(crate) fn without_excerpt(message: &str) -> &str {
    match message.split_once("full report in element text]") {
        Some((_, report)) if !report.trim().is_empty() => report,
        _ => message,
    }
}

/// What two runs of one failure have in common.
pub(crate) fn essence(message: &str) -> String {
    let essence = INCIDENTAL.replace_all(without_excerpt(message), "$file");
    FOLDERS.replace_all(&essence, "$file").into_owned()
}

/// A short name for the reason of a flake. A failure without a message has none, and is like no other.
pub(crate) fn of_flake(message: &str) -> Option<String> {
    if message.trim().is_empty() {
        return None;
    }
    Some(Digest::of(steady(message).as_bytes()).short())
}

/// The [`essence`] of a message, without the numbers that were measured or drawn by chance.
pub(crate) fn steady(message: &str) -> String {
    MEASURED.replace_all(&essence(message), "").into_owned()
}
