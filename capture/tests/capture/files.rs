use exhibit_capture::Status;

use super::*;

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
    assert_eq!((run.status, gaps(&run.evidence)), (Status::Passed, vec![]));
}

#[cfg(target_os = "linux")]
#[test]
fn what_is_not_a_regular_file_is_a_gap_and_odd_names_survive() {
    use std::os::unix::ffi::OsStrExt;
    let scene = Scene::new(&[("a:\"b\".txt", b"1")]);
    std::fs::write(
        scene
            .path("")
            .join(std::ffi::OsStr::from_bytes(b"caf\xe9.txt")),
        "2",
    )
    .unwrap();
    std::os::unix::fs::symlink("..", scene.path("loop")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, scene.path("pipe"), 0o600.into()).unwrap();
    let run = scene.record();
    assert_eq!(
        (roles(&run), gaps(&run.evidence)),
        (
            vec!["file a:\"b\".txt".into(), "file caf%E9.txt".into()],
            vec!["symlink", "special_file"]
        )
    );
}

#[test]
fn a_file_that_grows_while_it_is_read_is_a_gap() {
    use std::io::Write;
    let scene = Scene::new(&[("server.log", &vec![b'a'; 8 << 20])]);
    let mut log = std::fs::File::options()
        .append(true)
        .open(scene.path("server.log"))
        .unwrap();
    std::thread::scope(|scope| {
        let recorder =
            scope.spawn(|| (0..50).any(|_| gaps(&scene.record().evidence) == ["file_changed"]));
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
    std::fs::write(&outside, "private").unwrap();
    std::fs::write(
        scene.path("junit.xml"),
        attaching(&[outside.to_str().unwrap(), "../secret.txt", "gone.png"]),
    )
    .unwrap();
    let run = scene.record();
    assert_eq!(
        (roles(&run), gaps(&run.evidence)),
        (
            vec!["report junit.xml".into(), "file secret.txt".into()],
            vec!["missing_attachment"; 3]
        )
    );
}

#[test]
fn a_repeated_id_gives_the_first_run_unless_the_files_differ() {
    let (scene, mut options) = (Scene::new(&[("a.txt", b"1")]), Options::default());
    options.id = Some(exhibit_cas::Id::random());
    assert_eq!(
        scene.record_with(&options).unwrap().started_at,
        scene.record_with(&options).unwrap().started_at
    );
    std::fs::write(scene.path("a.txt"), "2").unwrap();
    assert_eq!(scene.record_with(&options).unwrap_err().code(), "conflict");
}

#[test]
fn a_declared_pass_hides_no_failure_and_a_declared_failure_needs_a_reason() {
    for (report, declared, codes) in [
        ("1..1\nnot ok 1\n", Status::Passed, vec![]),
        ("1..1\nok 1\n", Status::Failed, vec!["unexplained_failure"]),
    ] {
        let mut options = Options::default();
        options.status = Some(declared);
        let run = Scene::new(&[("a.tap", report.as_bytes())])
            .record_with(&options)
            .unwrap();
        assert_eq!((run.status, gaps(&run.evidence)), (Status::Failed, codes));
    }
}
