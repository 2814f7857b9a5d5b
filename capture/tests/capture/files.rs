//! Which files are kept, and under what names.

use std::fs::{self, File};
use std::io::Write;

use exhibit_capture::{Options, Status};
use exhibit_cas::Id;

use crate::scene::{Scene, assert_no_gaps, gaps, roles};

/// A JUnit report whose one case attaches `paths`.
fn attaching(paths: &[&str]) -> Vec<u8> {
    let lines: String = paths
        .iter()
        .map(|path| format!("[[ATTACHMENT|{path}]]\n"))
        .collect();
    format!("<testsuite><testcase name='a'><system-out>{lines}</system-out></testcase></testsuite>")
        .into_bytes()
}

#[test]
fn every_file_is_kept_whatever_its_name_but_git_is_not() {
    let run = Scene::new(&[
        (".env.example", b"1"),
        (".git/config", b"2"),
        ("cafe\u{301}/it's.TXT", b"3"),
        ("sub/.hidden", b""),
    ])
    .record();
    assert_eq!(
        roles(&run),
        [
            "file .env.example",
            "file café/it's.TXT",
            "file sub/.hidden"
        ]
    );
    assert_eq!(run.status, Status::Passed);
    assert_no_gaps(&run);
}

#[cfg(target_os = "linux")]
#[test]
fn what_is_not_a_regular_file_is_a_gap_and_odd_names_survive() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let scene = Scene::new(&[("a:\"b\".txt", b"1")]);
    let latin1_name = OsStr::from_bytes(b"caf\xe9.txt");
    fs::write(scene.folder().join(latin1_name), "2").unwrap();
    std::os::unix::fs::symlink("..", scene.path("loop")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, scene.path("pipe"), 0o600.into()).unwrap();
    let run = scene.record();
    assert_eq!(roles(&run), ["file a:\"b\".txt", "file caf%E9.txt"]);
    assert_eq!(gaps(&run), ["symlink", "special_file"]);
}

#[test]
fn a_file_that_grows_while_it_is_read_is_a_gap() {
    let scene = Scene::new(&[("server.log", &vec![b'a'; 8 << 20])]);
    let mut log = File::options()
        .append(true)
        .open(scene.path("server.log"))
        .unwrap();
    // One recording may fall between two writes, so there are several tries.
    let sees_change = || (0..50).any(|_| gaps(&scene.record()) == ["file_changed"]);
    std::thread::scope(|scope| {
        let recorder = scope.spawn(sees_change);
        while !recorder.is_finished() {
            log.write_all(b"more").unwrap();
        }
        assert!(recorder.join().unwrap());
    });
}

#[test]
fn attachments_are_found_again_under_the_root() {
    let report = attaching(&[
        "/home/ci/shop/shots/a.txt",
        r"D:\a\shop\shots\b.txt",
        "../shots/c.txt",
    ]);
    let run = Scene::new(&[
        ("reports/junit.xml", &report),
        ("shots/a.txt", b"a"),
        ("shots/b.txt", b"b"),
        ("shots/c.txt", b"c"),
    ])
    .record();
    assert_eq!(
        roles(&run),
        [
            "attachment shots/a.txt",
            "attachment shots/b.txt",
            "attachment shots/c.txt",
            "report reports/junit.xml"
        ]
    );
}

#[test]
fn a_path_outside_the_root_is_a_gap_and_is_not_read() {
    let scene = Scene::new(&[("secret.txt", b"a namesake")]);
    let outside = scene.directory.path().join("secret.txt");
    fs::write(&outside, "private").unwrap();
    let report = attaching(&[outside.to_str().unwrap(), "../secret.txt", "gone.png"]);
    scene.write("junit.xml", report);
    let run = scene.record();
    assert_eq!(roles(&run), ["report junit.xml", "file secret.txt"]);
    assert_eq!(gaps(&run), ["missing_attachment"; 3]);
}

#[test]
fn a_repeated_id_gives_the_first_run_unless_the_files_differ() {
    let scene = Scene::new(&[("a.txt", b"1")]);
    let mut options = Options::default();
    options.id = Some(Id::random());
    let first = scene.record_with(&options).unwrap();
    let retry = scene.record_with(&options).unwrap();
    assert_eq!(first.started_at, retry.started_at);

    scene.write("a.txt", "2");
    assert_eq!(scene.record_with(&options).unwrap_err().code(), "conflict");
}
