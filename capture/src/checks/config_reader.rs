//! Reads `exhibit.toml`, and finds every problem in it at once.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use exhibit_evidence::text;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue, ValueDeserializer};

use super::{Check, Config, Quarantine};
use crate::options::validate_check_name;
use crate::{Comparison, Error, Mask, Problem, Result, Rule};

impl Config {
    /// Reads the bytes of an `exhibit.toml`. The error has every problem in it.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::parse_beside(bytes, &|_| false)
    }

    /// As [`parse`](Self::parse), where a check may need any name that `is_flow`.
    pub(super) fn parse_beside(bytes: &[u8], is_flow: &dyn Fn(&str) -> bool) -> Result<Self> {
        let source = text::decode(bytes);
        let mut reader = Reader {
            source: &source,
            is_flow,
            problems: Vec::new(),
            warnings: Vec::new(),
        };
        let (document, syntax_errors) = DeTable::parse_recoverable(&source);
        for error in &syntax_errors {
            reader.report(&error.span().unwrap_or_default(), error.message());
        }
        reader.inspect_document(document.get_ref());

        if reader.problems.is_empty() {
            let whole = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
            if let Some(mut config) = reader.read_value::<Self>(whole, "the file", accept) {
                config.warnings = reader.warnings;
                return Ok(config);
            }
        }
        reader.problems.sort();
        Err(Error::Config(reader.problems))
    }
}

/// Says what is wrong with a value that has the right shape.
type Validator<T> = fn(&T) -> Result<(), String>;

fn accept<T>(_: &T) -> Result<(), String> {
    Ok(())
}

/// A check's `needs` key.
struct Needs {
    span: Range<usize>,
    names: Vec<String>,
}

/// Reads each key by itself, since serde stops at its first error.
struct Reader<'a> {
    source: &'a str,
    is_flow: &'a dyn Fn(&str) -> bool,
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl Reader<'_> {
    fn inspect_document(&mut self, document: &DeTable) {
        for (key, value) in document {
            match (key.get_ref().as_ref(), value.get_ref().as_table()) {
                ("checks", Some(checks)) => self.inspect_checks(checks),
                ("compare", Some(comparison)) => self.inspect_comparison(comparison),
                ("quarantine", _) => self.inspect_quarantine(value),
                _ => {
                    self.read_key("", key, value, |config: &Config| config.source.validate());
                }
            }
        }
    }

    fn inspect_checks(&mut self, checks: &DeTable) {
        let mut needs_by_check = BTreeMap::new();
        for (key, value) in checks {
            let name: &str = key.get_ref();
            if let Some(needs) = self.inspect_check(name, &key.span(), value.get_ref()) {
                needs_by_check.insert(name, needs);
            }
        }
        for (name, needs) in &needs_by_check {
            for need in &needs.names {
                if !checks.contains_key(need.as_str()) && !(self.is_flow)(need) {
                    let message = format!("`{name}` needs `{need}`, which is not a check");
                    self.report(&needs.span, &message);
                }
            }
            if reaches_itself(name, |check| {
                needs_by_check.get(check).map(|needs| &needs.names[..])
            }) {
                let message = format!("`{name}` needs itself, through a cycle");
                self.report(&needs.span, &message);
            }
        }
    }

    /// Returns what the check needs, which can be judged only beside the other checks.
    fn inspect_check(&mut self, name: &str, span: &Range<usize>, table: &DeValue) -> Option<Needs> {
        if let Err(message) = validate_check_name(name) {
            self.report(span, &message);
        }
        let Some(fields) = table.as_table() else {
            self.report(span, &format!("`checks.{name}` must be a table"));
            return None;
        };
        let prefix = format!("checks.{name}.");
        let mut needs = None;
        for (key, value) in fields {
            if let Some(check) = self.read_key(&prefix, key, value, Check::validate)
                && !check.needs.is_empty()
            {
                needs = Some(Needs {
                    span: key.span(),
                    names: check.needs,
                });
            }
        }
        if !fields.contains_key("command") {
            self.report(span, &format!("the check `{name}` has no `command`"));
        } else if !fields.contains_key("collect") && !fields.contains_key("sizes") {
            let message =
                format!("the check `{name}` has no `collect`, so only its output is kept");
            self.warnings.push(self.problem_at(span, &message));
        }
        needs
    }

    fn inspect_comparison(&mut self, comparison: &DeTable) {
        for (key, value) in comparison {
            match (key.get_ref().as_ref(), value.get_ref().as_array()) {
                ("masks", Some(masks)) => {
                    for mask in masks {
                        self.read_value(mask.clone(), "a mask", Mask::validate);
                    }
                }
                ("rules", Some(rules)) => {
                    for rule in rules {
                        self.read_value(rule.clone(), "a rule", Rule::validate);
                    }
                }
                _ => {
                    self.read_key("compare.", key, value, Comparison::validate);
                }
            }
        }
    }

    fn inspect_quarantine(&mut self, list: &Spanned<DeValue>) {
        let Some(entries) = list.get_ref().as_array() else {
            self.report(&list.span(), "write each quarantine under `[[quarantine]]`");
            return;
        };
        for entry in entries {
            self.read_value(entry.clone(), "a quarantine", Quarantine::validate);
        }
    }
    /// Reads a table of only this key as a `T`. `prefix` leads to the table that holds the key.
    fn read_key<T: DeserializeOwned>(
        &mut self,
        prefix: &str,
        key: &Spanned<DeString>,
        value: &Spanned<DeValue>,
        validate: Validator<T>,
    ) -> Option<T> {
        let alone = DeValue::Table(DeTable::from_iter([(key.clone(), value.clone())]));
        let subject = format!("`{prefix}{}`", key.get_ref());
        self.read_value(Spanned::new(key.span(), alone), &subject, validate)
    }

    /// Reads `value` as a `T`, or reports why not, calling it `subject`.
    fn read_value<T: DeserializeOwned>(
        &mut self,
        value: Spanned<DeValue>,
        subject: &str,
        validate: Validator<T>,
    ) -> Option<T> {
        let span = value.span();
        let fault = match T::deserialize(ValueDeserializer::from(value)) {
            Ok(read) => match validate(&read) {
                Ok(()) => return Some(read),
                Err(message) => message,
            },
            Err(error) => error.message().to_owned(),
        };
        self.report(&span, &format!("{subject}: {fault}"));
        None
    }

    fn report(&mut self, span: &Range<usize>, message: &str) {
        self.problems.push(self.problem_at(span, message));
    }

    fn problem_at(&self, span: &Range<usize>, message: &str) -> Problem {
        let before = self.source.bytes().take(span.start);
        Problem {
            line: before.filter(|byte| *byte == b'\n').count() + 1,
            message: message.trim().to_owned(),
        }
    }
}

pub(super) fn reaches_itself<'a>(
    name: &'a str,
    needs_of: impl Fn(&str) -> Option<&'a [String]>,
) -> bool {
    let mut reached = BTreeSet::new();
    let mut to_visit = vec![name];
    while let Some(check) = to_visit.pop() {
        for need in needs_of(check).unwrap_or_default() {
            if reached.insert(need.as_str()) {
                to_visit.push(need);
            }
        }
    }
    reached.contains(name)
}
