//! Which tests' titles a source file spells out.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use exhibit_capture::Case;
use foldhash::HashSet;
use regex::Regex;

/// A word, and a string in each kind of quotes. Each is searched for by itself, so that an apostrophe misleads no other.
static SPELLINGS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let patterns = [
        r"(\w+)",
        r#""((?:[^"\\\n]|\\.)+)""#,
        r"'((?:[^'\\\n]|\\.)+)'",
        r"`((?:[^`\\\n]|\\.)+)`",
    ];
    patterns.map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

/// A test's own name, with its parameters, and without the groups or modules that its runner puts before it.
pub(crate) fn own_name(case: &Case) -> &str {
    let parameters = case
        .name
        .find(['[', '(', '/', ' '])
        .unwrap_or(case.name.len());
    match (
        case.name.rsplit_once(" > "),
        case.name[..parameters].rfind("::"),
    ) {
        (Some((_, title)), _) => title,
        (None, Some(separator)) => &case.name[separator + 2..],
        (None, None) => &case.name,
    }
}

/// What stands in a test's source: its function's name, or else its own name whole.
pub(crate) fn title(case: &Case) -> &str {
    without_parameters(own_name(case))
}

/// `test_a` for `test_a[1]`, `test_a(int)` and `test_a/sub`. Any other name stays whole.
pub(crate) fn without_parameters(name: &str) -> &str {
    match name.split_once(|c: char| !c.is_alphanumeric() && c != '_') {
        Some((function, _))
            if !function.is_empty() && name[function.len()..].starts_with(['[', '(', '/']) =>
        {
            function
        }
        _ => name,
    }
}

/// Those of `titles` that `source` has as a word or a string.
pub(crate) fn spelled_in(source: &str, titles: &HashSet<&str>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for pattern in &*SPELLINGS {
        for captures in pattern.captures_iter(source) {
            let unescaped = captures[1].replace(r"\'", "'").replace(r#"\""#, "\"");
            if titles.contains(unescaped.as_str()) {
                found.insert(unescaped);
            }
        }
    }
    found
}
