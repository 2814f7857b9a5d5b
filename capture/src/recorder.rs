//! Records files as a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use exhibit_cas::{Digest, Id, Store, Timestamp, Writer, canonical};
use exhibit_evidence::GapCode;

use crate::collect::plain::{self, ReadFile};
use crate::collect::{self, CollectedFiles, Places};
use crate::conclusion::{Ending, conclude};
use crate::options::working_directory;
use crate::request::Subject;
use crate::{Error, Evidence, Git, GitFacts, Options, Result, Run, Status};

/// Keeps the files at and under `paths` as a run.
pub fn record(store: &Store, paths: &[PathBuf], options: &Options) -> Result<Run> {
    options.validate()?;
    let mut policy = options.policy(&BTreeMap::new())?;
    let paths = paths
        .iter()
        .map(|path| path.canonicalize().map_err(Error::path(path)))
        .collect::<Result<Vec<_>>>()?;
    let here = working_directory()?;
    let root = choose_root(&paths, &here, options)?;
    let id = options.id.unwrap_or_else(Id::random);
    Run::admit(store, id)?;

    let checkout = tested_checkout(&paths[0], &root, options)?;
    let is_output = |path: &Path| {
        path.starts_with(store.path()) || paths.iter().any(|recorded| path.starts_with(recorded))
    };
    let mut collected = CollectedFiles::default();
    let look_at_checkout = || {
        rayon::join(
            || options.facts(checkout.as_ref(), &here, &is_output),
            || options.collection_for(checkout.as_ref(), &here),
        )
    };
    let ((facts, collection), files) = rayon::join(look_at_checkout, || {
        collect::walk(&paths, &root, store.path(), &|_| true, &mut collected.gaps)
    });
    collected.files = files?;
    let start = options.start_run(id, facts?, collection, &policy.redactor);

    let writer = store.writer()?;
    let places = Places {
        root: &root,
        checkout: checkout.as_ref().map(Git::root),
        copied_from: None,
        home: options.environment.home(),
    };
    let mut evidence = collect::collect(&writer, &mut policy, places, &collected, options.repeats)?;
    refuse_lone_broken_report(&paths, &evidence)?;
    let status = conclude(&mut evidence, Ending::without_command(options.status));
    let end = Run {
        ended_at: Some(Timestamp::now()),
        evidence,
        status,
        ..start.clone()
    };
    commit(store, writer, &start, end, options)
}

/// Puts the files `names` in `writer`, but for what `options` keeps out. Returns a run of them that has no record.
pub fn keep_files(
    writer: &Writer,
    names: &[&str],
    read: ReadFile,
    options: &Options,
) -> Result<Run> {
    let policy = options.policy(&BTreeMap::new())?;
    let id = options.id.unwrap_or_else(Id::random);
    let mut run = options.start_run(
        id,
        GitFacts::default(),
        options.collection.clone(),
        &policy.redactor,
    );
    run.evidence = plain::keep(writer, &policy, names, read)?;
    run.status = Status::Passed;
    run.platform = None;
    Ok(run)
}

/// A directory that is given alone is its own root.
fn choose_root(paths: &[PathBuf], here: &Path, options: &Options) -> Result<PathBuf> {
    match paths {
        [] => Err(Error::Invalid("there is no path to record".into())),
        [directory] if options.root.is_none() && directory.is_dir() => Ok(directory.clone()),
        _ => options.root_for(paths, here),
    }
}

/// The checkout that holds `path`, unless the options say that it is not the one that was tested.
fn tested_checkout(path: &Path, root: &Path, options: &Options) -> Result<Option<Git>> {
    if options.detached || options.commit.is_some() {
        return Ok(None);
    }
    let directory = if path.is_dir() {
        path
    } else {
        path.parent().unwrap_or(root)
    };
    options.tested_checkout(directory)
}

/// Among other files, or cut short, a broken report is evidence of a run. Given alone, it is a mistake.
fn refuse_lone_broken_report(paths: &[PathBuf], evidence: &Evidence) -> Result<()> {
    let is_one_file = matches!(paths, [path] if path.is_file());
    if !is_one_file || !evidence.cases.is_empty() {
        return Ok(());
    }
    for gap in &evidence.gaps {
        if gap.known_code() == Some(GapCode::BrokenReport) {
            return Err(Error::Report(gap.message.clone()));
        }
    }
    Ok(())
}

/// Commits a run's start and end together. For a retry, it returns the run that was stored first.
fn commit(store: &Store, writer: Writer, start: &Run, end: Run, options: &Options) -> Result<Run> {
    let (request, end_draft) = rayon::join(
        || options.request(Subject::Files(digest_of_files(&end.evidence))),
        || end.draft(),
    );
    let our_manifest = end_draft.record().manifest;
    let committed = writer.commit(vec![
        start.draft().requested_by(request),
        end_draft.requested_by(request),
    ])?;
    let stored_end = &committed[1];
    if stored_end.manifest == our_manifest {
        Ok(end)
    } else {
        Run::load(store, end.id)
    }
}

fn digest_of_files(evidence: &Evidence) -> Digest {
    let contents: Vec<_> = evidence
        .originals
        .iter()
        .map(|original| (&original.path, original.content_hash))
        .collect();
    Digest::of(&canonical::to_vec_presorted(&contents))
}
