//! The check of a project that uses pytest.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{Project, Suggestion, quoted};

/// Where a project may mention pytest.
const MANIFESTS: &str = "pyproject.toml setup.cfg setup.py tox.ini requirements.txt requirements-dev.txt \
    requirements-test.txt requirements/dev.txt requirements/tests.txt";
const PYTEST_FILES: [&str; 4] = [
    "pytest.ini",
    "pytest.toml",
    "conftest.py",
    "tests/conftest.py",
];
const ENVIRONMENT_FOLDERS: [&str; 3] = [".venv", "venv", "env"];

/// A project's own minimum of coverage would fail a run in which every test passed.
const COVERAGE_FLAGS: &str = r#" --cov --cov-fail-under=0 --cov-report=lcov:"$out/coverage.lcov""#;

/// How pytest is started.
struct Launcher {
    /// What comes before `python -m pytest`, or stands for its `python`.
    python: String,
    setup: Option<String>,
    has_coverage: bool,
}

pub(super) fn suggestion(project: &Project) -> Option<Suggestion> {
    if !uses_pytest(project) {
        return None;
    }
    let pyproject: Value = toml::from_str(&project.text_of("pyproject.toml")).unwrap_or_default();
    let mut steps =
        vec![r#"export PYTHONDONTWRITEBYTECODE=1 COVERAGE_FILE="$out/.coverage""#.to_owned()];
    let launcher = if project.has_file("uv.lock") && project.find_program("uv").is_some() {
        by_uv(&pyproject)
    } else if project.has_file("poetry.lock") && project.find_program("poetry").is_some() {
        by_poetry(&pyproject)
    } else {
        by_environment(project, &mut steps)
    };

    let coverage = if launcher.has_coverage {
        COVERAGE_FLAGS
    } else {
        ""
    };
    steps.push(format!(
        r#"{} -m pytest --junitxml="$out/junit.xml"{coverage}"#,
        launcher.python
    ));
    let mut suggestion = Suggestion::new("pytest", steps);
    suggestion.setup = launcher.setup;
    Some(suggestion)
}

fn uses_pytest(project: &Project) -> bool {
    let is_mentioned = MANIFESTS
        .split_whitespace()
        .any(|name| project.text_of(name).contains("pytest"));
    let has_tests = ["", "tests", "test"].iter().any(|folder| {
        let mut entries = fs::read_dir(project.root.join(folder))
            .into_iter()
            .flatten()
            .flatten();
        entries.any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.starts_with("test_") && name.ends_with(".py")
        })
    });
    is_mentioned || has_tests || PYTEST_FILES.iter().any(|name| project.has_file(name))
}

/// The first entry of the table at `pointer` that asks for pytest.
fn group_with_pytest<'a>(pyproject: &'a Value, pointer: &str) -> Option<(&'a String, &'a Value)> {
    let mut groups = pyproject.pointer(pointer)?.as_object()?.iter();
    groups.find(|(_, packages)| packages.to_string().contains("\"pytest"))
}

/// uv makes each copy an environment of its own.
fn by_uv(pyproject: &Value) -> Launcher {
    let mut python = "uv run --frozen".to_owned();
    let mut packages = pyproject;
    if let Some((group, members)) = group_with_pytest(pyproject, "/dependency-groups") {
        python.push_str(&format!(" --group {}", quoted(group)));
        packages = members;
    } else if let Some((extra, members)) =
        group_with_pytest(pyproject, "/project/optional-dependencies")
    {
        python.push_str(&format!(" --extra {}", quoted(extra)));
        packages = members;
    }
    Launcher {
        python: format!("{python} python"),
        setup: None,
        has_coverage: packages.to_string().contains("\"pytest-cov"),
    }
}

fn by_poetry(pyproject: &Value) -> Launcher {
    // In an environment that is active, installing the copy would take the place of the checkout.
    let mut setup = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true \
                     poetry install --no-interaction"
        .to_owned();
    let group = group_with_pytest(pyproject, "/tool/poetry/group")
        .or(group_with_pytest(pyproject, "/dependency-groups"));
    if let Some((group, _)) = group {
        setup.push_str(&format!(" --with {}", quoted(group)));
    } else if let Some((extra, _)) = group_with_pytest(pyproject, "/project/optional-dependencies")
    {
        setup.push_str(&format!(" --extras {}", quoted(extra)));
    }
    let packages = group.map_or(pyproject, |(_, members)| members);
    Launcher {
        python: "poetry run python".into(),
        setup: Some(setup),
        has_coverage: packages.to_string().contains("\"pytest-cov"),
    }
}

/// Both sides share one environment, and each imports its own sources.
fn by_environment(project: &Project, steps: &mut Vec<String>) -> Launcher {
    let mut python = project.find_program("python3");
    let own = ENVIRONMENT_FOLDERS
        .iter()
        .find(|folder| project.has_file(&format!("{folder}/pyvenv.cfg")));
    if let Some(folder) = own {
        steps.push(format!(
            r#"export PATH="${{EXHIBIT_CHECKOUT:-$PWD}}/{folder}/bin:$PATH""#
        ));
        python = Some(project.root.join(folder).join("bin/python3"));
    }
    // Otherwise both sides would test whatever version was last installed.
    if has_src_layout(project) {
        steps.push(r#"export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}""#.into());
    }
    let has_coverage = python.is_some_and(|python| {
        // `-I` keeps the project's own files from being imported.
        let mut probe = Command::new(python);
        probe
            .args(["-I", "-c", "import pytest_cov"])
            .stdin(Stdio::null());
        probe.output().is_ok_and(|output| output.status.success())
    });
    Launcher {
        python: "python3".into(),
        setup: None,
        has_coverage,
    }
}

/// Whether `src` holds the packages, and is not a package itself.
fn has_src_layout(project: &Project) -> bool {
    let mut entries = fs::read_dir(project.root.join("src"))
        .into_iter()
        .flatten()
        .flatten();
    !project.has_file("src/__init__.py")
        && entries.any(|entry| entry.path().join("__init__.py").exists())
}
