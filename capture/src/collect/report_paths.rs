//! Paths as reports give them. They may come from any system, so they are text with `/`.

use std::iter;

use exhibit_evidence::text;
use percent_encoding::percent_decode_str;

/// A path as a report gives it, with `/` and composed accents.
pub(super) fn normalise(path: &str) -> String {
    let path = path.trim();
    let mut path = match path.strip_prefix("file://") {
        Some(url) => percent_decode_str(url)
            .decode_utf8_lossy()
            .replace('\\', "/"),
        None => path.replace('\\', "/"),
    };
    text::compose(&mut path);
    path
}

/// Whether `path` starts with `/`, or with a drive such as `C:/`.
pub(super) fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'/', ..])
}

/// `folder/path` without `.` and `..`, unless that leads above the root.
pub(super) fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The folders that hold `name`, innermost first, down to the root's empty name.
pub(super) fn folders(name: &str) -> impl Iterator<Item = &str> + Clone {
    name.rmatch_indices('/')
        .map(|(at, _)| &name[..at])
        .chain([""])
}

/// The folder that holds `name`.
pub(super) fn parent(name: &str) -> &str {
    folders(name).next().unwrap_or_default()
}

/// `path`, then what is left as each of its leading folders goes. None of them is absolute.
pub(super) fn suffixes(path: &str) -> impl Iterator<Item = &str> + Clone {
    let shorter = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
    iter::once(path)
        .chain(shorter)
        .filter(|suffix| !suffix.is_empty() && !is_absolute(suffix))
}
