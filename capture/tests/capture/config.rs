//! Reading `exhibit.toml`, and writing a first one.

use exhibit_capture::{Config, Error, Project};

use crate::scene::Scene;

#[test]
fn every_error_is_reported_at_once_with_its_line() {
    let source = r#"remote = "s3://theirs"
[checks.a]
command = "true"
timeout = "soon"
needs = ["b", "ghost"]
[checks.b]
comand = "true"
needs = ["a"]
[compare]
threshold = 3
rules = ["timestamps", "weather"]
masks = [{ glob = "a", x = 1 }]
"#;
    let Err(Error::Config(problems)) = Config::parse(source.replace('\n', "\r\n").as_bytes())
    else {
        panic!("it parsed")
    };
    let lines: Vec<usize> = problems.iter().map(|problem| problem.line).collect();
    assert_eq!(lines, [1, 4, 5, 5, 6, 7, 8, 10, 11, 12], "{problems:#?}");
}

#[test]
fn init_declares_each_runner_that_it_finds_and_overwrites_nothing() {
    let package = br#"{"devDependencies": {"@playwright/test": "1", "vitest": "1", "jest": "1"}}"#;
    let scene = Scene::new(&[
        ("package.json", package),
        ("pytest.ini", b""),
        ("Cargo.toml", b""),
        ("go.mod", b""),
    ]);
    let project = Project::open(&scene.folder()).unwrap();
    project.init().unwrap();
    let names: Vec<String> = project.config().unwrap().checks.into_keys().collect();
    assert_eq!(names, ["cargo", "e2e", "go", "jest", "pytest", "vitest"]);
    assert_eq!(project.init().unwrap_err().code(), "output_exists");
}
