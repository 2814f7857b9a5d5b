//! The unsteady values within one line.

use std::sync::LazyLock;

use regex::Regex;

use super::Silencer;

const TIMESTAMP: &str = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d?:\d\d:\d\d(?:[.,]\d{3,}|\.\d+)?(?:Z|[+-]\d\d:?\d\d| [AP]M)?";
const UUID: &str = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";

/// The shortest word that is taken for a random id.
const MIN_ID_BYTES: usize = 6;
/// How much of the text before a value goes into the pattern that finds it.
const CONTEXT_BYTES: usize = 24;

/// A time is one word, so that seeing its seconds change speaks for its minutes too.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"(?s){TIMESTAMP}|{UUID}|[\p{{L}}\d]+(?:\.\d+\p{{L}}*)?| +|.");
    Regex::new(&pattern).expect("the pattern is valid")
});

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d+(?:\.\d+)?").expect("the pattern is valid"));

/// The built-in rules, each with what a whole word must look like for it to be overlooked.
static BUILT_IN: LazyLock<[(&str, Regex); 4]> = LazyLock::new(|| {
    let forms = [
        (
            "timestamps",
            r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?",
        ),
        ("uuids", UUID),
        ("durations", r"\d+(?:\.\d+)?(?:ns|us|µs|ms|s)"),
        ("addresses", r"0x[0-9a-fA-F]{6,16}"),
    ];
    forms.map(|(name, form)| {
        let whole = Regex::new(&format!("^(?:{form})$")).expect("the pattern is valid");
        (name, whole)
    })
});

fn words(line: &str) -> Vec<&str> {
    WORD.find_iter(line).map(|word| word.as_str()).collect()
}

/// If `head` differs from `base` only in values that `variants` of it show to be unsteady, what would overlook them.
pub(super) fn explain(base: &str, variants: &[String], head: &str) -> Option<Vec<Silencer>> {
    let old = words(base);
    let new = words(head);
    if old.len() != new.len() {
        return None;
    }
    let mut variants: Vec<Vec<&str>> = variants.iter().map(|line| words(line)).collect();
    variants.retain(|variant| variant.len() == old.len());

    let mut silencers = Vec::new();
    let mut steady_since = 0;
    for position in 0..old.len() {
        let mut seen: Vec<&str> = variants.iter().map(|variant| variant[position]).collect();
        seen.retain(|word| *word != old[position]);
        if seen.is_empty() && new[position] != old[position] {
            return None;
        }
        if seen.is_empty() {
            continue;
        }
        seen.push(old[position]);
        if !is_like(new[position], &seen) {
            return None;
        }
        silencers.push(silencer(&old[steady_since..position], &seen));
        steady_since = position + 1;
    }
    Some(silencers)
}

/// Whether `word` is of a kind with those `seen` in its place. A plain word must be one of them.
fn is_like(word: &str, seen: &[&str]) -> bool {
    let shape = without_numbers(word);
    if seen.iter().any(|other| without_numbers(other) == shape) {
        return true;
    }
    let is_as_long = seen.iter().all(|other| other.len() == word.len());
    is_as_long && are_ids(seen) && word.bytes().all(is_of_id)
}

fn without_numbers(word: &str) -> String {
    NUMBER.replace_all(word, "0").into_owned()
}

/// Whether they differ in their letters too, and are no plain words.
fn are_ids(seen: &[&str]) -> bool {
    let shape = without_numbers(seen[0]);
    seen[0].len() >= MIN_ID_BYTES
        && seen.iter().any(|word| NUMBER.is_match(word))
        && seen.iter().any(|word| without_numbers(word) != shape)
}

fn is_of_id(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}

/// What overlooks the values `seen` after the steady words `before`.
fn silencer(before: &[&str], seen: &[&str]) -> Silencer {
    for (name, form) in BUILT_IN.iter() {
        if seen.iter().all(|word| form.is_match(word)) {
            return Silencer::Rule((*name).to_owned());
        }
    }
    let mut context = String::new();
    for word in before.iter().rev() {
        if context.len() + word.len() > CONTEXT_BYTES {
            break;
        }
        context.insert_str(0, word);
    }
    let value = if are_ids(seen) {
        format!(r"[\w-]{{{}}}", seen[0].len())
    } else {
        let mut shapes: Vec<String> = seen.iter().map(|word| pattern_of(word)).collect();
        shapes.sort();
        shapes.dedup();
        match &shapes[..] {
            [only] => only.clone(),
            several => format!("(?:{})", several.join("|")),
        }
    };
    Silencer::Pattern(format!("{}{value}", regex::escape(&context)))
}

fn pattern_of(word: &str) -> String {
    let parts: Vec<String> = NUMBER.split(word).map(regex::escape).collect();
    parts.join(r"[\d.]+")
}
