//! Each command's `--help` has an example, and each example works.

use crate::sandbox::Sandbox;

/// What stands in the examples, and what takes its place here. Nothing is left that names another machine.
const STAND_INS: [(&str, &str); 12] = [
    ("7b41d0c3", "$review"),
    ("1f0c9a2e", "$run"),
    ("5e0a91c4", "$run"),
    ("3f9a1c0e7d52b846", "$key"),
    ("0a9f5c1e77d2b683", "$key"),
    ("3c9f2a10", "$root"),
    ("8d1e77b2", "$revision"),
    ("6d2f8a41-0c3b-4e57-9a16-b8e04c7d5f23", "$move"),
    ("s3://evidence/shop", "../remote"),
    ("token set https://review.example", "token set $url"),
    (
        "https://github.com/acme/shop/pull/7",
        "$url/acme/shop/pull/7 --dry-run",
    ),
    ("claude mcp add exhibit -- ", ""),
];

/// Puts the project back as it was, and defines the steps that [`FIRST_STEPS`] names.
const PRELUDE: &str = r#"
find . ../remote -mindepth 1 -delete
rm -rf ../store
cp -a ../pristine-work/. .
cp -a ../pristine-store ../store
. ../ids
export PATH="$PWD/../bin:$PATH" API_TOKEN=a-secret-value
less() { cat; }
uuid() { grep -Eo '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}' | head -n 1; }
start() {
  rm -f ../address
  "$@" > ../address &
  until [ -s ../address ]; do kill -0 $!; sleep 0.05; done
}
stop() { kill $!; wait $! || true; }
bundle() { exhibit key new ci.key; exhibit export $review review --key ci.key; }
server() { start exhibit serve --listen 127.0.0.1:0; trap stop EXIT; url=$(sed 's,/$,,' ../address); }
token() { exhibit token create ci --scope write > token.txt; }
baseline() { exhibit baseline approve $run; }
root() { root=$(exhibit knowledge freeze docs --json | uuid); exhibit knowledge select-root $root; }
upload() { root; exhibit knowledge upload add fees.md --id fees-2; }
draft() { upload; exhibit knowledge draft create fees --base $root; }
edit() { draft; exhibit knowledge draft put fees fees.md fees-2; }
revision() { root; cp fees.md docs; revision=$(exhibit knowledge freeze docs --json | uuid); }
flow() { exhibit flows create 'Fee probe' probe.toml; }
move() { flow; move=$(exhibit flows move preview fee-probe repository | uuid); }
stage() { move; exhibit flows move stage $move; }
"#;

/// What comes before the examples of each command that starts so. The first match holds.
const FIRST_STEPS: [(&str, &str); 31] = [
    ("export", "exhibit key new ci.key"),
    ("verify", "bundle"),
    ("post", "bundle; server"),
    ("publish", "cp downloaded-review/selection.json ."),
    ("init", "rm exhibit.toml; echo 'module shop' > go.mod"),
    ("baseline check", "baseline"),
    ("baseline log", "baseline"),
    ("baseline retire", "baseline"),
    (
        "baseline restore",
        "for _ in 1 2; do baseline; exhibit baseline retire e2e; done",
    ),
    ("unpack", "exhibit pack $run e2e.tar.zst"),
    ("cross", "export EXHIBIT_REMOTE=../remote"),
    (
        "pull",
        "export EXHIBIT_REMOTE=../remote; exhibit push $review",
    ),
    ("knowledge upload verify", "upload"),
    ("knowledge upload delete", "upload"),
    ("knowledge draft create", "root"),
    ("knowledge draft", "edit"),
    ("knowledge select-root", "revision"),
    (
        "knowledge root-operation",
        "revision; exhibit knowledge select-root $revision --expected $root --id release-12",
    ),
    ("knowledge", "root"),
    ("flows create", ":"),
    (
        "flows trust",
        "flow; echo 'timeout = \"1m\"' >> probe.toml; exhibit flows save fee-probe probe.toml --base-version 1",
    ),
    (
        "flows move commit",
        "stage; git add -f exhibit.flows; git commit -qm probe",
    ),
    ("flows move cancel", "stage"),
    ("flows move", "move"),
    ("flows ", "flow"),
    ("collections select", "exhibit collections create Shop"),
    ("token create", ":"),
    ("token ", "token; server"),
    (
        "token",
        "exhibit token create other --scope read > token.txt; server",
    ),
    ("stop-hook", "echo '{}' > ../event; exec < ../event"),
    (
        "completions",
        "mkdir -p ~/.local/share/bash-completion/completions",
    ),
];

/// The indented lines under the heading that starts with `heading`.
fn section<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    let mut lines = help.lines().skip_while(|line| !line.starts_with(heading));
    lines.next();
    lines.map_while(|line| line.strip_prefix("  ")).collect()
}

fn runnable(example: &str) -> String {
    let mut line = example.to_owned();
    for (shown, real) in STAND_INS {
        line = line.replace(shown, real);
    }
    if line.starts_with("exhibit serve") {
        return format!("start {line} --listen 127.0.0.1:0; stop");
    }
    if line.starts_with("exhibit open") {
        return format!("start {line} --no-browser; stop");
    }
    line
}

#[test]
fn every_help_has_an_example_that_works() {
    let sandbox = Sandbox::new();
    sandbox.sh(include_str!("help.sh"));

    let mut commands = vec![String::new()];
    let mut tried = 0;
    let mut failures = Vec::new();
    while let Some(command) = commands.pop() {
        let help = sandbox.sh(&format!("exhibit {command} --help"));
        for line in section(&help, "Commands:") {
            let name = line.split(' ').next().unwrap();
            if !["", "help"].contains(&name) {
                commands.push(format!("{command} {name}").trim().to_owned());
            }
        }

        let examples = section(&help, "Example");
        assert!(!examples.is_empty(), "`exhibit {command}` has no example");
        let first = FIRST_STEPS
            .iter()
            .find(|(start, _)| command.starts_with(start));
        let mut script = format!("{PRELUDE}{}", first.map_or("", |(_, steps)| steps));
        for example in examples {
            script = format!("{script}\n{}", runnable(example));
            tried += 1;
        }
        let output = sandbox
            .program("sh")
            .args(["-ec", &script])
            .output()
            .unwrap();
        if !output.status.success() {
            failures.push(format!(
                "{command}: {}",
                String::from_utf8_lossy(&output.stderr)
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(tried > 100, "only {tried} examples were found");
}
