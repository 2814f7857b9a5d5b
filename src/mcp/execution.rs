//! `manage_execution`.

use std::sync::{Arc, PoisonError};

use exhibit_capture::{Application, ApplyOptions, Options, Run, Status};
use exhibit_cas::{Digest, Id};
use exhibit_review::{Error, Reservation, Subject};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, Window, pruned, required};
use super::tools::{Access, Action, Call};
use super::{Server, evidence, runs};
use crate::failure::{Failure, Result};
use crate::views::{self, merged};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ManageExecution {
    action: String,
    /// A run.
    run_id: Option<String>,
    /// Page a `section` of the run.
    details: Option<bool>,
    /// `cases` (the default), `steps` or `artifacts`.
    section: Option<Section>,
    /// Where to go on, from `next_offset`.
    offset: Option<u32>,
    /// How many to list: 20 by default, 50 at most.
    limit: Option<u32>,
    /// Files or directories under the project.
    paths: Option<Vec<String>>,
    /// A check's name.
    check: Option<String>,
    /// An id of your own for a write. Repeating it never does the work twice.
    request_id: Option<String>,
    /// The publication to reserve.
    review: Option<Reservation>,
    /// A publication's id.
    id: Option<String>,
    /// What `prepare_review` returned.
    manifest_hash: Option<String>,
    /// What `plan` returned.
    fingerprint: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Section {
    Cases,
    Steps,
    Artifacts,
}

pub(super) fn digest(text: Option<&str>, name: &str) -> Result<Digest> {
    required(text, name)?
        .parse()
        .map_err(|error| Failure::invalid(format!("`{name}`: {error}")))
}

impl Call for ManageExecution {
    const NAME: &str = "manage_execution";
    const ABOUT: &str = "Runs and their publications, by action.";
    const ACTIONS: &[Action] = &[
        (
            "status",
            Access::Read,
            "how `run_id` stands, or all the runs of an apply's `request_id`. `details` pages a `section`; an artifact's `ref` goes whole to get_run_evidence",
        ),
        ("run", Access::Read, "the same as status. It runs nothing"),
        (
            "review_source",
            Access::Read,
            "whether `run_id` can be published, and its `expected`",
        ),
        (
            "review_publication",
            Access::Read,
            "how far the publication `id` has got, and its descriptor for a selection",
        ),
        (
            "plan",
            Access::Read,
            "which declared checks would run or be reused, with the plan's fingerprint",
        ),
        (
            "record",
            Access::Author,
            "keeps `paths` as a run of `check`",
        ),
        (
            "prepare_review",
            Access::Author,
            "reserves `review` as a publication, and returns its manifest_hash",
        ),
        (
            "publish_review",
            Access::Author,
            "publishes the reservation `id` with that `manifest_hash`, after verifying every original",
        ),
        ("taint", Access::Author, "makes `check` run next time"),
        (
            "cancel",
            Access::Author,
            "stops `run_id`, or all the runs of `request_id`, and keeps what they captured",
        ),
        (
            "apply",
            Access::Execute,
            "starts the plan with `fingerprint` under `request_id`, and returns at once; follow it with status. Needs --allow-exec",
        ),
    ];

    fn call(self, server: &Arc<Server>) -> Result<Reply> {
        let (workspace, store) = (&server.workspace, server.workspace.store());
        let (window, request_id) = (
            Window::new(self.offset, self.limit)?,
            self.request_id.as_deref().map(views::request_id),
        );
        let json = match (
            self.action.as_str(),
            request_id.filter(|_| self.run_id.is_none()),
        ) {
            ("status" | "run", Some(request)) => {
                progress(server, &Application::load(store, request)?, window)?
            }
            ("status" | "run", None) => return self.status(server, window),
            ("record", _) => return self.record(server, request_id),
            ("review_source", _) => {
                let found = workspace
                    .resolve(required(self.run_id.as_deref(), "run_id")?, &[Subject::Run])?;
                let state = match workspace.review_source(found.id) {
                    Err(error @ Error::Nonterminal(_)) => {
                        json!({"state": "refused", "reason": error.code()})
                    }
                    expected => json!({"state": "eligible", "expected": expected?}),
                };
                views::resolved(merged(state, json!({"runId": found.id})), &found)
            }
            ("prepare_review", _) => {
                let descriptor = workspace
                    .reserve(&required(self.review, "review")?)?
                    .descriptor();
                json!({"state": "reserved", "id": descriptor.id, "manifest_hash": descriptor.manifest_hash})
            }
            ("publish_review", _) => {
                let found = workspace
                    .resolve(required(self.id.as_deref(), "id")?, &[Subject::Reservation])?;
                let descriptor = workspace
                    .publish_reserved(
                        found.id,
                        digest(self.manifest_hash.as_deref(), "manifest_hash")?,
                    )?
                    .descriptor();
                views::resolved(
                    json!({"state": "published", "id": descriptor.id, "manifest_hash": descriptor.manifest_hash}),
                    &found,
                )
            }
            ("review_publication", _) => publication(server, required(self.id.as_deref(), "id")?)?,
            ("plan", _) => {
                let plan = workspace.project()?.plan(store, self.check.as_slice())?;
                let (checks, next) = window.of(&plan.checks, |planned| pruned(json!(planned), 300));
                json!({"fingerprint": plan.fingerprint, "checks": checks, "next_offset": next})
            }
            ("taint", _) => {
                let check = required(self.check, "check")?;
                workspace
                    .project()?
                    .taint(store, &check, request_id.unwrap_or_else(Id::random))?;
                json!({"state": "tainted", "check": check})
            }
            ("cancel", request) => {
                let runs = match request {
                    Some(request) => Application::load(store, request)?
                        .plan
                        .checks
                        .iter()
                        .filter_map(|planned| planned.run_id)
                        .collect(),
                    None => vec![
                        workspace
                            .resolve(required(self.run_id.as_deref(), "run_id")?, &[Subject::Run])?
                            .id,
                    ],
                };
                let stopping = runs
                    .into_iter()
                    .map(|id| Run::cancel(store, id))
                    .collect::<Result<Vec<bool>, _>>()?;
                json!({"state": if stopping.contains(&true) { "cancelling" } else { "ended" }})
            }
            _ => self.apply(server, required(request_id, "request_id")?, window)?,
        };
        Ok(json.into())
    }
}

fn progress(server: &Server, application: &Application, window: Window) -> Result<Value> {
    let checks = views::application(&server.workspace, application)?;
    let state = if checks
        .iter()
        .any(|check| check["status"] == json!(Status::Running))
    {
        "running"
    } else {
        "finished"
    };
    let (checks, next) = window.of(checks, |check| {
        pruned(
            merged(
                json!({"run_id": check["runId"], "fingerprint": null}),
                check,
            ),
            200,
        )
    });
    Ok(
        json!({"state": state, "request_id": application.request_id, "fingerprint": application.plan.fingerprint, "checks": checks, "next_offset": next}),
    )
}

fn publication(server: &Server, id: &str) -> Result<Value> {
    let unconfirmed = json!({"state": "unconfirmed", "id": id});
    let found = match server.workspace.resolve(id, &[Subject::Reservation]) {
        Err(Error::NotFound(_)) => return Ok(unconfirmed),
        found => found?,
    };
    let known = server.workspace.publication_state(found.id)?.map(|(state, publication)| {
        json!({"state": state, "id": found.id, "descriptor_state": "verified", "descriptor": publication.descriptor(), "appContext": publication.manifest().app_context})
    });
    Ok(views::resolved(known.unwrap_or(unconfirmed), &found))
}

impl ManageExecution {
    fn status(self, server: &Server, window: Window) -> Result<Reply> {
        let (found, publication) = runs::open(server, required(self.run_id.as_deref(), "run_id")?)?;
        let run = publication.manifest();
        let json = runs::compact(run, &found);
        let window = Window {
            max_bytes: window.max_bytes - json.to_string().len().saturating_sub(1000),
            ..window
        };
        let (name, (items, next)) = match self
            .section
            .or((self.details == Some(true)).then_some(Section::Cases))
        {
            None => return Ok(Reply::untrusted(json)),
            Some(Section::Cases) => ("cases", window.of(&run.cases, |case| runs::case(case, 300))),
            Some(Section::Steps) => {
                let steps = run
                    .cases
                    .iter()
                    .flat_map(|case| case.steps.iter().map(move |step| (case, step)));
                (
                    "steps",
                    window.of(steps, |(case, step)| {
                        pruned(merged(json!(step), json!({"case": case.label()})), 200)
                    }),
                )
            }
            Some(Section::Artifacts) => (
                "artifacts",
                window.of(&run.originals, |original| {
                    merged(
                        evidence::entry(run, original),
                        json!({"ref": evidence::reference(run.id, original)}),
                    )
                }),
            ),
        };
        Ok(Reply::untrusted(merged(
            json,
            json!({name: items, "next_offset": next}),
        )))
    }

    fn record(self, server: &Server, id: Option<Id>) -> Result<Reply> {
        let project = server.workspace.project()?;
        let reply = |id: Id| {
            runs::open(server, &id.to_string())
                .map(|(found, run)| Reply::untrusted(runs::compact(run.manifest(), &found)))
        };
        let inside = |given: &String| {
            let path = project.root().join(given);
            let real = path
                .canonicalize()
                .map_err(|cause| exhibit_capture::Error::Path {
                    path: given.into(),
                    cause,
                })?;
            let is_allowed = real
                .strip_prefix(project.root())
                .is_ok_and(|inside| !inside.iter().any(|part| part == ".git"));
            is_allowed
                .then_some(real)
                .ok_or_else(|| exhibit_capture::Error::OutsideRoot {
                    path: given.into(),
                    root: project.root().into(),
                })
        };
        let paths = required(self.paths, "paths")?
            .iter()
            .map(inside)
            .collect::<Result<Vec<_>, _>>();
        let earlier = id.and_then(|id| Run::summary_of(server.workspace.store(), id).ok());
        let paths = match (
            paths,
            earlier.filter(|run| self.check.as_ref().is_none_or(|check| *check == run.check)),
        ) {
            // A retry may come after the files were cleared away.
            (Err(exhibit_capture::Error::Path { .. }), Some(run)) => return reply(run.run_id),
            (paths, _) => paths?,
        };
        let mut options = Options::default();
        // A declared check's secrets stay out however its files are recorded.
        if let Some(declared) = project
            .config()?
            .checks
            .remove(self.check.as_deref().unwrap_or_default())
        {
            (options.redact_env, options.withhold) = (declared.redact_env, declared.withhold);
        }
        options.root = (!matches!(&paths[..], [directory] if directory.is_dir()))
            .then(|| project.root().into());
        (options.check, options.id) = (self.check, id);
        reply(exhibit_capture::record(server.workspace.store(), &paths, &options)?.id)
    }

    fn apply(self, server: &Arc<Server>, request_id: Id, window: Window) -> Result<Value> {
        let mut options = ApplyOptions::default();
        (options.only, options.cancel) = (Vec::from_iter(self.check), server.cancel.clone());
        (options.request_id, options.fingerprint) = (
            Some(request_id),
            Some(digest(self.fingerprint.as_deref(), "fingerprint")?),
        );
        let admission = server
            .workspace
            .project()?
            .admit(server.workspace.store(), &options)?;
        let (reply, worker) = (
            progress(server, admission.application(), window),
            server.clone(),
        );
        // A run that cannot be ended shows as interrupted, and the reason goes to the host's log.
        let execute = move || {
            admission
                .execute(worker.workspace.store())
                .map_or_else(|error| eprintln!("error: {error}"), drop)
        };
        server
            .applies
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(std::thread::spawn(execute));
        reply
    }
}
