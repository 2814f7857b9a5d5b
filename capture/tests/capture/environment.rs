//! Variables come from the environment that is handed in, and not from the process.

use exhibit_capture::{ApplyOptions, Environment, Options, Origin, Project, Run};

use crate::scene::{Scene, cases};

#[test]
fn ci_secrets_and_home_come_from_the_given_environment() {
    let report = "1..1\nok 1 - hunter2 reads /home/jane/notes\n";
    let scene = Scene::new(&[("a.tap", report.as_bytes())]);
    let mut options = Options::default();
    options.redact_env = vec!["TOKEN".into(), "PATH".into()];
    options.environment = Environment::from_iter([
        ("CI", "true"),
        ("TOKEN", "hunter2"),
        ("HOME", "/home/jane"),
        ("USERPROFILE", "/home/jane"),
    ]);
    let run = scene.record_with(&options).unwrap();
    assert_eq!(run.origin, Origin::Ci);
    assert_eq!(cases(&run), ["passed [REDACTED:TOKEN] reads ~/notes"]);
    assert!(!run.evidence.privacy.redacted[1].set);
    assert!(!format!("{options:?}").contains("hunter2"));

    options.environment = Environment::from_iter([("CI", "false")]);
    assert_eq!(scene.record_with(&options).unwrap().origin, Origin::Local);
}

#[cfg(unix)]
#[test]
fn a_project_hands_its_environment_to_its_runs_and_commands_still_inherit() {
    let config = br#"checks.unit = { command = 'test -n "$CARGO_MANIFEST_DIR" && echo hunter2', redact_env = ["TOKEN"] }"#;
    let scene = Scene::new(&[("exhibit.toml", config)]);
    let environment = Environment::from_iter([("TOKEN", "hunter2")]);
    let project = Project::open_in(&scene.folder(), &environment).unwrap();
    let application = project
        .apply(&scene.store, &ApplyOptions::default())
        .unwrap();

    let run_id = application.plan.checks[0].run_id.unwrap();
    let run = Run::load(&scene.store, run_id).unwrap();
    let stdout = scene.stored_text(&run.evidence.originals[0]);
    assert_eq!(stdout, "[REDACTED:TOKEN]\n");
}
