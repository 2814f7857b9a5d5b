//! Has a check's command run only some test files, where its runner allows.

use std::collections::BTreeSet;
use std::path::PathBuf;

use exhibit_evidence::Runner;

use super::{Check, CommandLine};

/// The words after which a runner's name is the program that runs.
const LAUNCHERS: [&str; 7] = ["-m", "--", "npx", "bunx", "exec", "pnpm", "yarn"];

impl Check {
    /// The same check, of only `files` or, if there are none, of all. `None` if its command has no place for them.
    #[doc(hidden)]
    pub fn narrowed(&self, runner: Option<Runner>, files: &[PathBuf]) -> Option<Self> {
        let mut words = match self.command.as_ref()? {
            CommandLine::Shell(script) if cfg!(unix) => {
                let script = with_place_for_arguments(script, runner)?;
                vec!["sh".into(), "-c".into(), script, "sh".into()]
            }
            CommandLine::Shell(_) => return None,
            CommandLine::Words(words) => {
                let borrowed: Vec<&str> = words.iter().map(String::as_str).collect();
                if !takes_files(&borrowed, runner) {
                    return None;
                }
                words.clone()
            }
        };
        words.extend(arguments(runner, files));
        let mut check = self.clone();
        check.command = Some(CommandLine::Words(words));
        Some(check)
    }
}

/// `script` with `"$@"` where files go, unless that is in doubt.
fn with_place_for_arguments(script: &str, runner: Option<Runner>) -> Option<String> {
    if script.contains("$@") || script.contains("${@") {
        return Some(script.to_owned());
    }
    if runner == Some(Runner::Go) {
        let (before, after) = script.rsplit_once(" ./...")?;
        return Some(format!(r#"{before} "${{@:-./...}}"{after}"#));
    }
    let script = script.trim_end();
    let unbroken = script.replace("\\\n", " ");
    let last_command = unbroken.rsplit(['&', ';', '|', '\n']).next()?;
    let words: Vec<&str> = last_command.split_whitespace().collect();
    if last_command.contains(['#', ')', '`', '}']) || !takes_files(&words, runner) {
        return None;
    }
    Some(format!(r#"{script} "$@""#))
}

/// Whether `words` start `runner` itself, and end where no flag would take a file for its value.
fn takes_files(words: &[&str], runner: Option<Runner>) -> bool {
    let Some(runner @ (Runner::Pytest | Runner::Jest | Runner::Vitest | Runner::Playwright)) =
        runner
    else {
        return false;
    };
    let program: &str = runner.into();
    let Some(position) = words
        .iter()
        .position(|word| word.rsplit('/').next() == Some(program))
    else {
        return false;
    };
    let is_program = match words[..position].last() {
        None => true,
        // That is uv or Poetry. With npm, it would be the name of a script.
        Some(&"run") => runner == Runner::Pytest,
        Some(before) => LAUNCHERS.contains(before) || before.contains('='),
    };
    let ends_on_flag = words
        .last()
        .is_some_and(|last| last.starts_with("--") && !last.contains('='));
    is_program && !ends_on_flag
}

fn arguments(runner: Option<Runner>, files: &[PathBuf]) -> Vec<String> {
    let mut targets = BTreeSet::new();
    for file in files {
        targets.insert(match runner {
            Some(Runner::Go) => file.parent().unwrap_or(file).display().to_string(),
            Some(Runner::Playwright) => regex::escape(&file.to_string_lossy()),
            _ => file.display().to_string(),
        });
    }
    let flag = match runner {
        // Otherwise one file that does not load would keep all the others from running.
        Some(Runner::Pytest) => Some("--continue-on-collection-errors"),
        Some(Runner::Jest) if !files.is_empty() => Some("--runTestsByPath"),
        _ => None,
    };
    flag.map(str::to_owned).into_iter().chain(targets).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_added_only_where_the_runner_will_take_them() {
        let taking = [
            (
                "mkdir -p out && pytest -q --junitxml=out/a.xml\n",
                Runner::Pytest,
            ),
            ("A=1 uv run pytest", Runner::Pytest),
            (".venv/bin/python -m pytest \\\n -x > log", Runner::Pytest),
            ("npx playwright test --reporter=json", Runner::Playwright),
        ];
        for (script, runner) in taking {
            let expected = format!(r#"{} "$@""#, script.trim_end());
            assert_eq!(
                with_place_for_arguments(script, Some(runner)),
                Some(expected)
            );
        }
        let doubtful = [
            ("make pytest", Runner::Pytest),
            ("pytest --cov", Runner::Pytest),
            ("pytest | tee log", Runner::Pytest),
            ("(cd a; pytest -q)", Runner::Pytest),
            ("pytest # all", Runner::Pytest),
            ("npm run jest", Runner::Jest),
            ("npx mocha", Runner::Mocha),
            ("go test ./cart", Runner::Go),
        ];
        for (script, runner) in doubtful {
            assert_eq!(
                with_place_for_arguments(script, Some(runner)),
                None,
                "{script}"
            );
        }
    }
}
