//! Which tests' titles a source file spells out.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use exhibit_capture::Case;
use exhibit_cas::canonical;
use foldhash::HashSet;
use regex::Regex;

/// So many words after a title tell one test from another that has the same.
const OPENING_WORDS: usize = 3;

/// A file's titles, each with a hash of the first words after it.
pub(crate) type Titles = BTreeMap<String, String>;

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

/// Those of `titles` that `source` has as a word or a string, each with a hash of how its test begins.
pub(crate) fn spelled_in(source: &str, titles: &HashSet<&str>) -> Titles {
    let mut found = Titles::new();
    // A string is likelier to be the title itself than a word is.
    for pattern in SPELLINGS.iter().rev() {
        for captures in pattern.captures_iter(source) {
            let unescaped = captures[1].replace(r"\'", "'").replace(r#"\""#, "\"");
            if titles.contains(unescaped.as_str()) {
                let after = &source[captures.get_match().end()..];
                found
                    .entry(unescaped)
                    .or_insert_with(|| hash_of_opening(after));
            }
        }
    }
    found
}

fn hash_of_opening(body: &str) -> String {
    let words = body.split(|c: char| !c.is_alphanumeric() && c != '_');
    // A function that becomes a method gains only that.
    let opening: Vec<&str> = words
        .filter(|word| !matches!(*word, "" | "self"))
        .take(OPENING_WORDS)
        .collect();
    canonical::digest(&opening).short()
}
