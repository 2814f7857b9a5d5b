//! The checks of a project that uses Jest, Vitest, Mocha or Playwright.

use globset::{GlobBuilder, GlobSetBuilder};
use serde_json::Value;

use super::{Project, Suggestion, quoted};

const CONFIG_EXTENSIONS: [&str; 7] = ["js", "ts", "mjs", "mts", "cjs", "cts", "json"];

/// The file that tells each package manager, its program, and how it installs. The first that exists decides.
const MANAGERS: [(&str, &str, &str); 3] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install"),
    ("package-lock.json", "npm", "npm ci"),
];

struct Runner {
    /// Its program, and how the name of its config file starts.
    tool: &'static str,
    package: &'static str,
    /// What its check is called.
    check: &'static str,
    /// The words that make it run tests, where no script has them.
    invocation: &'static str,
    flags: &'static str,
}

const RUNNERS: [Runner; 4] = [
    Runner {
        tool: "playwright",
        package: "@playwright/test",
        check: "e2e",
        invocation: "playwright test",
        flags: r#"--reporter=list,json --output="$out/results""#,
    },
    Runner {
        tool: "vitest",
        package: "vitest",
        check: "vitest",
        invocation: "vitest",
        flags: r#"--watch=false --reporter=default --reporter=junit --outputFile.junit="$out/junit.xml""#,
    },
    Runner {
        tool: "jest",
        package: "jest",
        check: "jest",
        invocation: "jest",
        flags: r#"--ci --json --outputFile="$out/jest.json""#,
    },
    Runner {
        tool: "mocha",
        package: "mocha",
        check: "mocha",
        invocation: "mocha",
        flags: r#"--reporter=json --reporter-option output="$out/mocha.json""#,
    },
];

/// A project's own minimum of coverage would fail a run in which every test passed.
const JEST_COVERAGE: &str = r#"--coverage --coverageThreshold='{}' --coverageReporters=lcovonly --coverageDirectory="$out/coverage""#;
const VITEST_COVERAGE: &str = r#"--coverage.reporter=lcovonly --coverage.reportOnFailure --coverage.reportsDirectory="$out/coverage""#;

/// The project's top, or one of its workspaces.
struct Package {
    /// Empty for the top.
    folder: String,
    manifest: Value,
}

struct NodeProject<'a> {
    project: &'a Project,
    manager: &'static str,
    top: Package,
    workspaces: Vec<Package>,
}

pub(super) fn suggestions(project: &Project) -> Vec<Suggestion> {
    let found = MANAGERS.iter().find(|(lock, ..)| project.has_file(lock));
    let (_, manager, install) = found.copied().unwrap_or(("", "npm", "npm install"));
    let top = Package::read(project, "");
    let node = NodeProject {
        project,
        manager,
        workspaces: workspaces(project, &top),
        top,
    };

    let mut suggestions = Vec::new();
    for runner in &RUNNERS {
        for package in node.packages_tested_by(runner) {
            suggestions.push(node.suggestion(runner, package));
        }
    }
    if let Some(build) = node.build_command() {
        add_build(&mut suggestions, build);
    }
    if project.has_file("package.json") {
        for suggestion in &mut suggestions {
            suggestion.setup = Some(install.to_owned());
        }
    }
    suggestions
}

/// Tests may load what was built, so they never run without a build of the same sources.
fn add_build(suggestions: &mut Vec<Suggestion>, command: String) {
    match &mut suggestions[..] {
        [] => {}
        [only] => only.steps.insert(0, command),
        several => {
            for suggestion in several {
                suggestion.needs = Some("build".into());
            }
            let mut build = Suggestion::new("build", vec![command]);
            build.has_reports = false;
            suggestions.insert(0, build);
        }
    }
}

impl Package {
    fn read(project: &Project, folder: &str) -> Self {
        let mut package = Self {
            folder: folder.to_owned(),
            manifest: Value::Null,
        };
        package.manifest = serde_json::from_str(&project.text_of(&package.path("package.json")))
            .unwrap_or_default();
        package
    }

    fn path(&self, name: &str) -> String {
        match self.folder.as_str() {
            "" => name.to_owned(),
            folder => format!("{folder}/{name}"),
        }
    }

    fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str()
    }

    fn depends_on(&self, package: &str) -> bool {
        ["dependencies", "devDependencies"]
            .iter()
            .any(|kind| !self.manifest[kind][package].is_null())
    }

    /// The name of the script that runs its tests with `runner`, and that more flags can be added to.
    fn test_script(&self, runner: &Runner) -> Option<&str> {
        let scripts = self.manifest["scripts"].as_object()?;
        let mut names: Vec<&str> = scripts.keys().map(String::as_str).collect();
        names.retain(|name| {
            name.starts_with("test") || matches!(*name, "e2e" | "unit") || *name == runner.tool
        });
        names.sort_by_key(|name| (*name != "test", !name.contains("unit"), name.len()));
        names.into_iter().find(|name| {
            let script = self.script(name).unwrap_or_default();
            let last_command = script.rsplit(['&', ';', '|']).next().unwrap_or_default();
            let is_other_mode = [
                "--watch",
                "--ui",
                "--update",
                " -u",
                " watch",
                " dev",
                " bench",
                "--inspect",
                "--debug",
            ]
            .iter()
            .any(|flag| last_command.contains(flag));
            let mut programs = last_command
                .split_whitespace()
                .map(|word| word.rsplit('/').next().unwrap_or(word));
            !is_other_mode && programs.any(|program| program.trim_end_matches(".js") == runner.tool)
        })
    }
}

/// The members that `package.json` or `pnpm-workspace.yaml` lists.
fn workspaces(project: &Project, top: &Package) -> Vec<Package> {
    let listed = &top.manifest["workspaces"];
    let listed = listed.as_array().or(listed["packages"].as_array());
    let mut patterns: Vec<&str> = listed
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect();
    let pnpm = project.text_of("pnpm-workspace.yaml");
    let below_key = pnpm
        .lines()
        .skip_while(|line| !line.starts_with("packages:"))
        .skip(1);
    for line in below_key.take_while(|line| !line.starts_with(char::is_alphabetic)) {
        patterns.extend(
            line.trim()
                .strip_prefix("- ")
                .map(|item| item.trim_matches(['"', '\'', ' '])),
        );
    }

    let mut members = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        if let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build() {
            members.add(glob);
        }
    }
    let (Ok(members), Some(git)) = (members.build(), project.git()) else {
        return Vec::new();
    };
    let files = git.files_at(None).unwrap_or_default();
    let folders = files
        .iter()
        .filter_map(|file| file.strip_suffix("/package.json"));
    folders
        .filter(|folder| members.is_match(folder) && !folder.contains("node_modules"))
        .map(|folder| Package::read(project, folder))
        .collect()
}

impl NodeProject<'_> {
    fn has_config(&self, package: &Package, runner: &Runner) -> bool {
        let has_file = |extension| {
            self.project
                .has_file(&package.path(&format!("{}.config.{extension}", runner.tool)))
        };
        CONFIG_EXTENSIONS.iter().any(has_file) || package.manifest[runner.tool].is_object()
    }

    /// The top, if it runs all the tests, and otherwise each workspace that has any.
    fn packages_tested_by(&self, runner: &Runner) -> Vec<&Package> {
        if self.top.test_script(runner).is_some() {
            return vec![&self.top];
        }
        let is_tested = |package: &&Package| {
            package.test_script(runner).is_some() || self.has_config(package, runner)
        };
        let members: Vec<&Package> = self.workspaces.iter().filter(is_tested).collect();
        if members.is_empty()
            && (self.has_config(&self.top, runner) || self.top.depends_on(runner.package))
        {
            return vec![&self.top];
        }
        members
    }

    fn build_command(&self) -> Option<String> {
        let builds_first = ["pretest", "test"].iter().any(|name| {
            self.top
                .script(name)
                .is_some_and(|script| script.contains("run build"))
        });
        let runs_test_script = RUNNERS
            .iter()
            .any(|runner| self.top.test_script(runner) == Some("test"));
        if builds_first && runs_test_script {
            return None;
        }
        if self.top.script("build").is_some() {
            return Some(format!("{} run build", self.manager));
        }
        if self
            .workspaces
            .iter()
            .all(|package| package.script("build").is_none())
        {
            return None;
        }
        Some(match self.manager {
            "pnpm" => "pnpm --recursive --if-present run build".into(),
            _ => "npm run build --workspaces --if-present".into(),
        })
    }

    fn suggestion(&self, runner: &Runner, package: &Package) -> Suggestion {
        let manager = self.manager;
        let mut name = runner.check.to_owned();
        let mut steps = Vec::new();
        if runner.tool == "playwright" {
            steps.push(r#"export PLAYWRIGHT_JSON_OUTPUT_FILE="$out/e2e.json""#.to_owned());
        }
        if !package.folder.is_empty() {
            if self.top.script("pretest").is_some() {
                steps.push(format!("{manager} run pretest"));
            }
            name = format!(
                "{name}-{}",
                package
                    .folder
                    .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
            );
            steps.push(format!("cd {}", quoted(&package.folder)));
        }

        let script = package.test_script(runner);
        // npm and pnpm run `pretest` before `test` by themselves.
        if package.script("pretest").is_some() && (script != Some("test") || manager == "yarn") {
            steps.push(format!("{manager} run pretest"));
        }
        let start = match (script, manager) {
            (Some(script), "npm") => format!("npm run {} --", quoted(script)),
            (Some(script), _) => format!("{manager} run {}", quoted(script)),
            (None, "npm") => format!("npx --no -- {}", runner.invocation),
            (None, _) => format!("{manager} exec {}", runner.invocation),
        };
        let mut words = vec![start, runner.flags.to_owned()];
        words.extend(self.coverage_flags(runner, package, script));
        // A cross-run's files go here. Mocha's would then run without the hooks that other files set.
        if runner.tool != "mocha" {
            words.push(r#""$@""#.into());
        }
        steps.push(words.join(" \\\n  "));
        let mut suggestion = Suggestion::new(&name, steps);
        suggestion.package = package.folder.clone();
        suggestion
    }

    fn coverage_flags(
        &self,
        runner: &Runner,
        package: &Package,
        script: Option<&str>,
    ) -> Option<String> {
        if runner.tool == "jest" {
            return Some(JEST_COVERAGE.into());
        }
        if runner.tool != "vitest" {
            return None;
        }
        if script
            .and_then(|name| package.script(name))
            .is_some_and(|script| script.contains("--coverage"))
        {
            return Some(VITEST_COVERAGE.into());
        }
        // No flag takes a project's minimum of coverage away.
        let has_minimum = CONFIG_EXTENSIONS.iter().any(|extension| {
            let text_of = |tool| {
                self.project
                    .text_of(&package.path(&format!("{tool}.config.{extension}")))
            };
            text_of("vitest").contains("thresholds") || text_of("vite").contains("thresholds")
        });
        let provider = ["v8", "istanbul"].into_iter().find(|provider| {
            let name = format!("@vitest/coverage-{provider}");
            package.depends_on(&name) || self.top.depends_on(&name)
        })?;
        if has_minimum {
            return None;
        }
        Some(format!(
            "--coverage.enabled --coverage.provider={provider} {VITEST_COVERAGE}"
        ))
    }
}
