//! Records files as a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use exhibit_cas::{Digest, Id, Store, Timestamp, canonical};
use serde::Serialize;

use crate::collect::{self, Harvest};
use crate::privacy::{Policy, Redactor};
use crate::{Error, Evidence, Gap, Git, GitFacts, Origin, Result, Run, Shard, Status, git};

/// Gaps behind which a failure may hide. A run that has one has not passed.
const MAY_HIDE_FAILURES: [&str; 8] = [
    "truncated_report",
    "broken_report",
    "hidden_failures",
    "missing_cases",
    "runner_error",
    "reports_disagree",
    "withheld_report",
    "limit_exceeded",
];

/// How to record a run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Options {
    /// The check's name. `tests` by default.
    pub check: Option<String>,
    /// The run's id, which makes the request safe to repeat.
    pub id: Option<Id>,
    /// The directory that names are relative to, and outside which nothing is read.
    pub root: Option<PathBuf>,
    /// The commit that was tested, where the files do not lie in its checkout.
    pub commit: Option<String>,
    /// Whether to take no Git facts from the checkout that holds the files.
    pub detached: bool,
    /// How it ended, where the files cannot show that. It never turns a failure into a pass.
    pub status: Option<Status>,
    /// Which part of the check this is.
    pub shard: Option<Shard>,
    /// Whether only some of the check's tests were chosen.
    pub partial: bool,
    /// The environment variables whose values are secret.
    pub redact_env: Vec<String>,
    /// Patterns for the files and attachments to leave out.
    pub withhold: Vec<String>,
}

/// Keeps the files at and under `paths` as a run.
pub fn record(store: &Store, paths: &[PathBuf], options: &Options) -> Result<Run> {
    let mut policy = options.policy(&BTreeMap::new())?;
    let paths = paths
        .iter()
        .map(|path| path.canonicalize().map_err(Error::path(path)))
        .collect::<Result<Vec<_>>>()?;
    let here = working_directory()?;
    let root = match (&options.root, &paths[..]) {
        (_, []) => return Err(Error::Invalid("there is no path to record".into())),
        (None, [directory]) if directory.is_dir() => directory.clone(),
        _ => options.root_for(&paths, &here)?,
    };
    let id = options.id.unwrap_or_else(Id::random);
    Run::admit(store, id)?;
    let holder = if paths[0].is_dir() {
        &paths[0]
    } else {
        paths[0].parent().unwrap_or(&root)
    };
    let checkout = (!options.detached && options.commit.is_none())
        .then(|| Git::discover(holder))
        .flatten();
    let is_output = |path: &Path| {
        path.starts_with(store.path()) || paths.iter().any(|recorded| path.starts_with(recorded))
    };
    let mut harvest = Harvest::default();
    let (facts, files) = rayon::join(
        || options.facts(checkout.as_ref(), &here, &is_output),
        || collect::walk(&paths, &root, store.path(), &|_| true, &mut harvest.gaps),
    );
    harvest.files = files?;
    let start = options.start(id, facts?, None, &policy.redactor);

    let writer = store.writer()?;
    let mut evidence = collect::collect(
        &writer,
        &mut policy,
        &root,
        checkout.as_ref().map(Git::root),
        &harvest,
    )?;
    // Among other files, or cut short, a broken report is evidence of a run. Given alone, it is a mistake.
    let is_alone = matches!(&paths[..], [path] if path.is_file()) && evidence.cases.is_empty();
    if let Some(gap) = evidence
        .gaps
        .iter()
        .find(|gap| is_alone && gap.code == "broken_report")
    {
        return Err(Error::Report(gap.message.clone()));
    }
    let status = conclude(&mut evidence, options.status, None);
    let run = Run {
        ended_at: Some(Timestamp::now()),
        evidence,
        status,
        ..start.clone()
    };
    let contents: Vec<_> = run
        .evidence
        .originals
        .iter()
        .map(|original| (&original.path, original.content_hash))
        .collect();
    let (request, end) = rayon::join(
        || options.request(&Digest::of(&canonical::to_vec_presorted(&contents))),
        || run.draft(),
    );
    let drafts = vec![
        start.draft().requested_by(request),
        end.requested_by(request),
    ];
    let manifest = drafts[1].record().manifest;
    if writer.commit(drafts)?[1].manifest == manifest {
        Ok(run)
    } else {
        Run::load(store, id)
    }
}

pub(crate) fn working_directory() -> Result<PathBuf> {
    Path::new(".")
        .canonicalize()
        .map_err(Error::path(Path::new(".")))
}

pub(crate) fn validate_check_name(name: &str) -> Result<(), String> {
    let is_sound = (1..=100).contains(&name.len())
        && name.trim() == name
        && !name.contains(|c: char| c.is_control() || c == '@');
    is_sound.then_some(()).ok_or_else(|| {
        format!(
            "`{name}` cannot name a check: use 1 to 100 bytes, without `@` or control characters"
        )
    })
}

impl Options {
    /// Checks the options, and reads the secrets from `env` or else from this process's environment.
    pub(crate) fn policy(&self, env: &BTreeMap<String, String>) -> Result<Policy> {
        self.check
            .as_deref()
            .map_or(Ok(()), validate_check_name)
            .map_err(Error::Invalid)?;
        if self.status == Some(Status::Running) {
            return Err(Error::Invalid(
                "a run cannot be recorded as `running`".into(),
            ));
        }
        let value = |name: &String| {
            env.get(name)
                .cloned()
                .or_else(|| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
        };
        if self
            .redact_env
            .iter()
            .any(|name| name.is_empty() || name.contains(['=', '\0']))
        {
            return Err(Error::Invalid(
                "a secret is given by the name of its variable, without `=` or its value".into(),
            ));
        }
        Policy::new(
            Redactor::new(
                self.redact_env
                    .iter()
                    .map(|name| (name.clone(), value(name))),
            )?,
            &self.withhold,
        )
    }

    /// The root that was asked for, or else the checkout or directory `here`, widened to hold `paths`.
    pub(crate) fn root_for(&self, paths: &[PathBuf], here: &Path) -> Result<PathBuf> {
        if let Some(root) = &self.root {
            let root = root.canonicalize().map_err(Error::path(root))?;
            return match paths
                .iter()
                .find(|path| !path.starts_with(&root) || root.is_file())
            {
                Some(path) => Err(Error::OutsideRoot {
                    path: path.clone(),
                    root,
                }),
                None => Ok(root),
            };
        }
        let start =
            Git::discover(here).map_or_else(|| here.to_owned(), |git| git.root().to_owned());
        let holds_all = |folder: &&Path| paths.iter().all(|path| path.starts_with(folder));
        start
            .ancestors()
            .find(holds_all)
            .map(Path::to_owned)
            .ok_or_else(|| Error::OutsideRoot {
                path: paths[0].clone(),
                root: start.clone(),
            })
    }

    /// The facts of the `checkout`, and over them the declared commit as the repository `here` knows it.
    pub(crate) fn facts(
        &self,
        checkout: Option<&Git>,
        here: &Path,
        is_output: &(dyn Fn(&Path) -> bool + Sync),
    ) -> Result<GitFacts> {
        let observed = checkout
            .map(|git| git.facts(is_output))
            .transpose()?
            .unwrap_or_default();
        let Some(declared) = &self.commit else {
            return Ok(observed);
        };
        let git = Git::discover(here);
        let commit = git
            .as_ref()
            .and_then(|git| git.commit(declared))
            .or_else(|| git::is_commit_id(declared).then(|| declared.to_ascii_lowercase()));
        let commit = commit.ok_or_else(|| {
            Error::Invalid(format!(
                "`{declared}` is neither a whole commit id nor a revision of this repository"
            ))
        })?;
        let unknown = || GitFacts {
            commit: Some(commit.clone()),
            repository: git::variable("GITHUB_REPOSITORY"),
            ..GitFacts::default()
        };
        let facts = git.map_or_else(unknown, |git| git.facts_of(&commit));
        Ok(GitFacts {
            branch: observed.branch,
            dirty: observed.dirty,
            observed_commit: observed.observed_commit,
            ..facts
        })
    }

    pub(crate) fn start(
        &self,
        id: Id,
        mut git: GitFacts,
        command: Option<Vec<String>>,
        redactor: &Redactor,
    ) -> Run {
        git.branch
            .iter_mut()
            .chain(&mut git.repository)
            .for_each(|text| redactor.redact_text(text));
        let is_ci = ["CI", "GITHUB_ACTIONS", "JENKINS_URL", "TF_BUILD"]
            .iter()
            .filter_map(|name| git::variable(name))
            .any(|value| !matches!(&*value, "0" | "false"));
        Run {
            check: self.check.clone().unwrap_or_else(|| "tests".into()),
            command,
            ended_at: None,
            evidence: Evidence::default(),
            exit_code: None,
            fingerprint: None,
            format_version: 1,
            git,
            id,
            origin: if is_ci { Origin::Ci } else { Origin::Local },
            partial: self.partial,
            shard: self.shard,
            started_at: Timestamp::now(),
            status: Status::Running,
        }
    }

    /// What a retry must repeat: these options and `what`, wherever the files lie.
    pub(crate) fn request(&self, what: &impl Serialize) -> Digest {
        canonical::digest(&(
            &self.check,
            &self.commit,
            self.status,
            self.shard,
            self.partial,
            &self.redact_env,
            &self.withhold,
            what,
        ))
    }
}

/// Decides a run's status, and adds a gap for whatever its evidence does not account for.
pub(crate) fn conclude(
    evidence: &mut Evidence,
    declared: Option<Status>,
    exit_code: Option<i32>,
) -> Status {
    let counts = evidence.counts;
    let may_hide = evidence
        .gaps
        .iter()
        .any(|gap| MAY_HIDE_FAILURES.contains(&gap.code.as_str()));
    let has_files = evidence
        .originals
        .iter()
        .any(|original| original.role != crate::Role::Log && original.role != crate::Role::Report);
    let is_empty =
        counts.total == 0 && (!evidence.reports.is_empty() || (!has_files && exit_code.is_none()));
    let mut gap = |code: &str, message: &str| evidence.gaps.push(Gap::new(code, message));
    if let Some(status) = declared.filter(|status| status.is_cut_short()) {
        gap(
            &status.to_string(),
            &format!("the run was cut short ({status}), so later tests did not run"),
        );
        return status;
    }
    let command_failed =
        exit_code.is_some_and(|code| code != 0) || declared == Some(Status::Failed);
    if command_failed && counts.failed == 0 {
        let how = exit_code
            .filter(|code| *code != 0)
            .map_or("the run failed".into(), |code| {
                format!("the command exited with {code}")
            });
        gap(
            "unexplained_failure",
            &format!("{how}, and no test is reported as failing"),
        );
    }
    if is_empty {
        gap("empty_run", "the run holds no tests");
    }
    if command_failed || may_hide || counts.failed > 0 {
        Status::Failed
    } else if is_empty
        || declared == Some(Status::Skipped)
        || (counts.total > 0 && counts.skipped == counts.total)
    {
        if !is_empty {
            gap("nothing_ran", "no test ran");
        }
        Status::Skipped
    } else {
        Status::Passed
    }
}
