//! How long a command is waited for.
#![cfg(unix)]

use std::sync::Arc;

use exhibit_capture::{ApplyOptions, Execution, Options, Project, Status};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::scene::Scene;

#[test]
fn a_daemon_that_holds_the_output_is_neither_awaited_nor_stopped() {
    let scene = Scene::new(&[]);
    let mut execution = Execution::default();
    execution.command = vec!["sh".into(), "-c".into(), "sleep 100 & echo $!".into()];
    execution.directory = Some(scene.folder());
    let run = exhibit_capture::run(&scene.store, &execution, &Options::default()).unwrap();
    assert_eq!(run.status, Status::Passed);

    let stdout = scene.stored_text(&run.evidence.originals[0]);
    let daemon = Pid::from_raw(stdout.trim().parse().unwrap()).unwrap();
    assert!(test_kill_process(daemon).is_ok(), "the daemon is gone");
    kill_process(daemon, Signal::KILL).unwrap();
}

#[test]
#[should_panic(expected = "the echo broke")]
fn a_panic_in_the_echo_of_a_check_reaches_the_caller() {
    let scene = Scene::new(&[("exhibit.toml", b"checks.unit.command = 'echo hello'")]);
    let project = Project::open(&scene.folder()).unwrap();
    let mut options = ApplyOptions::default();
    options.echo = Some(Arc::new(|_, _, _| panic!("the echo broke")));
    let _ = project.apply(&scene.store, &options);
}
