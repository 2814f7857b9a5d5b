//! How long a command is waited for.
#![cfg(unix)]

use exhibit_capture::{Execution, Options, Status};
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
