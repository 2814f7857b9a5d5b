//! `exhibit.toml`. It comes from the pull request, so it names no remote, key or store.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::{Comparison, Error, Mask, Result, Rule, pattern, recorder, text};

/// The checks of a project, and how their evidence is compared.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The checks, by name.
    pub checks: BTreeMap<String, Check>,
    /// Masks, rules and the threshold.
    pub compare: Comparison,
    /// What is allowed, and is probably a mistake.
    #[serde(skip)]
    pub warnings: Vec<Problem>,
}

/// A named thing to run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Check {
    /// What to run. Required.
    pub command: Option<CommandLine>,
    /// Where to run it, from the project's root.
    pub directory: Option<String>,
    /// Paths or patterns, from its directory, of the reports and files that it writes.
    pub collect: Vec<String>,
    /// Paths or patterns, from its directory, of the files that its result depends on. By default,
    /// every file of the project that Git does not ignore.
    pub inputs: Vec<String>,
    /// The checks that must pass first.
    pub needs: Vec<String>,
    /// When to stop it, such as `10m`.
    pub timeout: Option<String>,
    /// What installs its dependencies in the temporary copy of the base.
    pub setup: Option<CommandLine>,
    /// Variables to set for it.
    pub env: BTreeMap<String, String>,
    /// The environment variables whose values are secret.
    #[serde(alias = "redact-env")]
    pub redact_env: Vec<String>,
    /// Patterns for the files and attachments to leave out.
    pub withhold: Vec<String>,
}

/// A command.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a command: a string for the shell, or a list of a program and its arguments"
)]
#[non_exhaustive]
pub enum CommandLine {
    /// A line for the shell.
    Shell(String),
    /// A program and its arguments.
    Words(Vec<String>),
}

impl CommandLine {
    pub(crate) fn words(&self) -> Vec<OsString> {
        match self {
            Self::Shell(line) if line.trim().is_empty() => Vec::new(),
            Self::Shell(line) if cfg!(windows) => vec!["cmd".into(), "/C".into(), line.into()],
            Self::Shell(line) => vec!["sh".into(), "-c".into(), line.into()],
            Self::Words(words) => words.iter().map(OsString::from).collect(),
        }
    }
}

impl Check {
    pub(crate) fn time_allowed(&self) -> Result<Option<Duration>, String> {
        let parse = |text: &String| {
            humantime::parse_duration(text)
                .map_err(|_| format!("`{text}` is not a time such as `90s` or `10m`"))
        };
        self.timeout.as_ref().map(parse).transpose()
    }

    /// What is wrong with the values that are set.
    fn validate(&self) -> Result<(), String> {
        if self
            .command
            .iter()
            .chain(&self.setup)
            .any(|command| command.words().is_empty())
        {
            return Err("the command is empty".into());
        }
        self.time_allowed()?;
        pattern::anchored(&self.collect)
            .and(pattern::anchored(&self.inputs))
            .and(pattern::set(&self.withhold))?;
        let outside = self
            .directory
            .iter()
            .chain(&self.collect)
            .chain(&self.inputs)
            .find(|path| path.starts_with(['/', '\\']) || path.get(1..2) == Some(":"));
        let climbs = self
            .directory
            .iter()
            .find(|path| path.split(['/', '\\']).any(|part| part == ".."));
        outside.or(climbs).map_or(Ok(()), |path| {
            Err(format!("`{path}` is not a path inside the project"))
        })
    }
}

/// Something wrong in `exhibit.toml`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Problem {
    /// Its line, counting from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

type Entry<'a, 'i> = (
    &'a Spanned<toml::de::DeString<'i>>,
    &'a Spanned<DeValue<'i>>,
);

/// Reads each key by itself, since serde stops at its first error.
struct Reader<'a> {
    source: &'a str,
    problems: Vec<Problem>,
}

impl Reader<'_> {
    fn at(&self, span: &Range<usize>, message: impl fmt::Display) -> Problem {
        let line = self
            .source
            .bytes()
            .take(span.start)
            .filter(|byte| *byte == b'\n')
            .count()
            + 1;
        Problem {
            line,
            message: message.to_string().trim().to_owned(),
        }
    }

    fn fault(&mut self, span: &Range<usize>, message: impl fmt::Display) {
        self.problems.push(self.at(span, message));
    }

    fn value<T: DeserializeOwned>(
        &mut self,
        value: Spanned<DeValue>,
        context: &str,
        validate: fn(&T) -> Result<(), String>,
    ) -> Option<T> {
        let span = value.span();
        let read = T::deserialize(ValueDeserializer::from(value))
            .map_err(|error| error.message().to_owned());
        read.and_then(|read| validate(&read).map(|()| read))
            .map_err(|message| self.fault(&span, format!("{context}: {message}")))
            .ok()
    }

    /// Reads a table of only this entry as a `T`.
    fn entry<T: DeserializeOwned>(
        &mut self,
        (key, value): Entry,
        table: &str,
        validate: fn(&T) -> Result<(), String>,
    ) -> Option<T> {
        let alone = DeValue::Table([(key.clone(), value.clone())].into_iter().collect());
        self.value(
            Spanned::new(key.span(), alone),
            &format!("`{table}{}`", key.get_ref()),
            validate,
        )
    }

    fn checks(&mut self, checks: &DeTable) -> Vec<Problem> {
        let (mut needs, mut warnings) = (BTreeMap::new(), Vec::new());
        for (key, value) in checks {
            let (name, span): (&str, _) = (key.get_ref(), key.span());
            recorder::validate_check_name(name)
                .unwrap_or_else(|message| self.fault(&span, message));
            let Some(fields) = value.get_ref().as_table() else {
                self.fault(&span, format!("`checks.{name}` must be a table"));
                continue;
            };
            for entry in fields {
                if let Some(check) = self
                    .entry(entry, &format!("checks.{name}."), Check::validate)
                    .filter(|check| !check.needs.is_empty())
                {
                    needs.insert(name.to_owned(), (entry.0.span(), check.needs));
                }
            }
            if !fields.contains_key("command") {
                self.fault(&span, format!("the check `{name}` has no `command`"));
            } else if !fields.contains_key("collect") {
                warnings.push(self.at(
                    &span,
                    format!("the check `{name}` has no `collect`, so only its output is kept"),
                ));
            }
        }
        for (name, (span, needed)) in &needs {
            for unknown in needed
                .iter()
                .filter(|need| !checks.contains_key(need.as_str()))
            {
                self.fault(
                    span,
                    format!("`{name}` needs `{unknown}`, which is not a check"),
                );
            }
            let (mut seen, mut next) = (
                std::collections::BTreeSet::new(),
                needed.iter().collect::<Vec<_>>(),
            );
            while let Some(need) = next.pop() {
                next.extend(
                    needs
                        .get(need)
                        .filter(|_| seen.insert(need))
                        .into_iter()
                        .flat_map(|(_, more)| more),
                );
            }
            if seen.contains(name) {
                self.fault(span, format!("`{name}` needs itself, through a cycle"));
            }
        }
        warnings
    }

    fn comparison(&mut self, table: &DeTable) {
        for entry in table {
            match (entry.0.get_ref().as_ref(), entry.1.get_ref().as_array()) {
                ("masks", Some(masks)) => masks
                    .iter()
                    .for_each(|mask| drop(self.value(mask.clone(), "a mask", Mask::validate))),
                ("rules", Some(rules)) => rules.iter().for_each(|rule| {
                    drop(self.value(rule.clone(), "a rule", |rule: &Rule| rule.regex().map(drop)))
                }),
                _ => drop(self.entry(entry, "compare.", Comparison::validate)),
            }
        }
    }
}

impl Config {
    /// Reads the bytes of an `exhibit.toml`. The error has every problem in it.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let source = text::decode(bytes);
        let (document, errors) = DeTable::parse_recoverable(&source);
        let (mut reader, mut warnings) = (
            Reader {
                source: &source,
                problems: Vec::new(),
            },
            Vec::new(),
        );
        errors
            .iter()
            .for_each(|error| reader.fault(&error.span().unwrap_or_default(), error.message()));
        for entry in document.get_ref() {
            match (entry.0.get_ref().as_ref(), entry.1.get_ref().as_table()) {
                ("checks", Some(checks)) => warnings = reader.checks(checks),
                ("compare", Some(table)) => reader.comparison(table),
                _ => drop(reader.entry::<Self>(entry, "", |_| Ok(()))),
            }
        }
        let whole = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
        let config = reader
            .problems
            .is_empty()
            .then(|| reader.value::<Self>(whole, "the file", |_| Ok(())))
            .flatten();
        reader.problems.sort();
        config
            .map(|config| Self { warnings, ..config })
            .ok_or(Error::Config(reader.problems))
    }
}
