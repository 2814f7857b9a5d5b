//! Writes a first `exhibit.toml` for the runners that a project uses.

mod node;
mod python;

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

use exhibit_cas::NewFile;
use exhibit_evidence::text;
use serde_json::Value;

use super::{CONFIG_NAME, Project};
use crate::Result;

/// Where the checks write. It has a `.gitignore` of its own, so the project's needs no line for it.
const OUTPUT_FOLDER: &str = ".exhibit";

const HEADER: &str =
    "# The checks that `exhibit review` runs, here and in a temporary copy of the base.
# A check reruns when any file changes, unless it lists its `inputs`.
# With `cross`, each side's changed tests also run on the other side's code.
";

const EXAMPLE: &str = r#"
# No test runner was recognised. Declare a check like this:
#
# [checks.unit]
# command = "make test"
# collect = ["reports/junit.xml"]
"#;

/// A check to declare. Its command writes in `$out`.
struct Suggestion {
    name: String,
    /// Each runs if the one before it passed.
    steps: Vec<String>,
    setup: Option<String>,
    needs: Option<String>,
    has_reports: bool,
    /// The package that it tests. Reports name files from there, so they are written there.
    package: String,
}

impl Suggestion {
    fn new(name: &str, steps: Vec<String>) -> Self {
        Self {
            name: name.to_owned(),
            steps,
            setup: None,
            needs: None,
            has_reports: true,
            package: String::new(),
        }
    }

    fn output_folder(&self) -> String {
        match self.package.as_str() {
            "" => OUTPUT_FOLDER.to_owned(),
            package => format!("{package}/{OUTPUT_FOLDER}"),
        }
    }

    fn to_toml(&self, ignored_files: &[String]) -> String {
        let folder = format!("{}/{}", self.output_folder(), self.name);
        let mut steps = self.steps.clone();
        if self.has_reports {
            let folder = quoted(&folder);
            steps.insert(0, format!(r#"out="$PWD"/{folder} && mkdir -p "$out""#));
        }
        let mut lines = vec![format!("\n[checks.{}]", self.name)];
        lines.push(format!("command = {}", multiline(&steps.join(" &&\n"))));
        if self.has_reports {
            lines.push(format!("collect = {}", list(&[folder])));
            lines.push("cross = true".into());
        } else {
            lines.push("collect = []".into());
        }
        if let Some(need) = &self.needs {
            lines.push(format!("needs = [{}]", Value::from(need.as_str())));
        }
        if let Some(setup) = &self.setup {
            lines.push(format!("setup = {}", Value::from(setup.as_str())));
        }
        if !ignored_files.is_empty() {
            lines.push("# The copy of the base gets these too. They are never recorded.".into());
            lines.push(format!("copy = {}", list(ignored_files)));
        }
        lines.join("\n") + "\n"
    }
}

/// A JSON string is a TOML string too, and is used where the readable form cannot hold the text.
fn multiline(command: &str) -> String {
    if command.contains("'''") || command.contains(|c: char| c.is_control() && c != '\n') {
        return Value::from(command).to_string();
    }
    format!("'''\n{command}\n'''")
}

fn list(items: &[String]) -> String {
    let quoted: Vec<String> = items
        .iter()
        .map(|item| Value::from(item.as_str()).to_string())
        .collect();
    format!("[{}]", quoted.join(", "))
}

/// `word` as the shell must be given it.
fn quoted(word: &str) -> String {
    if word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/._-:@".contains(c))
    {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

impl Project {
    /// Writes a first `exhibit.toml`, and returns its path. One that exists is left alone.
    pub fn init(&self) -> Result<PathBuf> {
        self.require_access()?;
        let ignored_files = self.ignored_settings();
        let mut checks = String::new();
        let suggestions = self.suggestions();
        for suggestion in &suggestions {
            checks.push_str(&suggestion.to_toml(&ignored_files));
        }
        if checks.is_empty() {
            checks.push_str(EXAMPLE);
        }

        let path = self.root.join(CONFIG_NAME);
        let mut file = NewFile::create(&path, 0o666)?;
        write!(file, "{HEADER}{checks}").map_err(exhibit_cas::Error::io("write", &path))?;
        for suggestion in &suggestions {
            let folder = self.root.join(suggestion.output_folder());
            let ignore_all = fs::create_dir_all(&folder)
                .and_then(|()| fs::write(folder.join(".gitignore"), "*\n"));
            ignore_all.map_err(exhibit_cas::Error::io("write", &folder))?;
        }
        file.finish()?;
        Ok(path)
    }

    fn suggestions(&self) -> Vec<Suggestion> {
        let mut suggestions = node::suggestions(self);
        suggestions.extend(python::suggestion(self));
        if self.has_file("Cargo.toml") {
            let step = r#"cargo test --workspace --no-fail-fast > "$out/tests.log" 2>&1"#;
            suggestions.push(Suggestion::new("cargo", vec![step.into()]));
        }
        if self.has_file("go.mod") {
            let step = r#"go test -json -coverprofile="$out/cover.out" ./... > "$out/go.json""#;
            suggestions.push(Suggestion::new("go", vec![step.into()]));
        }
        suggestions
    }

    /// The files such as `.env` that Git does not track.
    fn ignored_settings(&self) -> Vec<String> {
        let additions = self.git().and_then(|git| git.additions().ok());
        let mut files = Vec::new();
        for entry in additions.unwrap_or_default() {
            let Some(path) = entry.strip_prefix("!! ") else {
                continue;
            };
            let name = path.rsplit('/').next().unwrap_or_default();
            if name == ".env" || name.starts_with(".env.") {
                files.push(path.to_owned());
            }
        }
        files
    }

    fn has_file(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    /// The text of a file. One that cannot be read has none.
    fn text_of(&self, name: &str) -> String {
        let bytes = fs::read(self.root.join(name)).unwrap_or_default();
        text::decode(&bytes).into_owned()
    }

    /// Where the program `name` is on the `PATH`.
    fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders = env::split_paths(self.environment.raw_variable("PATH")?);
        folders
            .map(|folder| folder.join(name))
            .find(|path| path.is_file())
    }
}
