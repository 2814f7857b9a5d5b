//! The output that JUnit XML holds, and the files that it names.

use std::collections::HashSet;

use crate::formats::playwright;
use crate::formats::report::{Attached, Content, Report};
use crate::formats::xml::Element;
use crate::{Role, Runner, text};

/// Starts a line of output that names a file, as in `[[ATTACHMENT|path]]`.
const ATTACHMENT_MARK: &str = "[[ATTACHMENT|";

/// The logs among the children of `parent`.
pub(super) fn logs(parent: &Element) -> impl Iterator<Item = Attached> {
    parent.children.iter().filter_map(log)
}

/// What a `system-out` or `system-err` captured, if that is more than pytest's headings or a list of attachments.
pub(super) fn log(element: &Element) -> Option<Attached> {
    let name = match element.name() {
        "system-out" => "stdout",
        "system-err" => "stderr",
        _ => return None,
    };
    if element.text.lines().all(is_filler) {
        return None;
    }
    Attached::log(name, element.text.as_bytes())
}

fn is_filler(line: &str) -> bool {
    let line = line.trim();
    line.is_empty()
        || line.starts_with(ATTACHMENT_MARK)
        || line.trim_matches('-').starts_with(" Captured ")
}

/// The files that a case of `report` names.
pub(super) fn files(case: &Element, report: &Report) -> Vec<Attached> {
    let paths = paths(case);
    if report.is_by(Runner::Playwright) {
        playwright::attachments_by_path(paths)
    } else {
        paths.into_iter().map(named_for_its_file).collect()
    }
}

fn named_for_its_file(path: String) -> Attached {
    let name = text::file_name(&path).to_owned();
    Attached::new(name, Content::Path(path), Role::Attachment)
}

/// The paths in `[[ATTACHMENT|path]]` lines and in `attachment` properties, each once.
fn paths(case: &Element) -> Vec<String> {
    let mut paths = Vec::new();
    for output in case.all("system-out").chain(case.all("system-err")) {
        let after_marks = output.text.split(ATTACHMENT_MARK).skip(1);
        paths.extend(after_marks.filter_map(marked_path).map(str::to_owned));
    }
    for property in case
        .all("properties")
        .flat_map(|properties| properties.all("property"))
    {
        if let [Some(name), Some(value)] = property.attributes(["name", "value"])
            && name.trim_end_matches(|c: char| c.is_ascii_digit()) == "attachment"
            && !value.contains("://")
        {
            paths.push(value);
        }
    }
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    paths
}

fn marked_path(after_mark: &str) -> Option<&str> {
    let line = after_mark.lines().next()?;
    let (inside, _) = line.rsplit_once("]]")?;
    // Jenkins allows `|{…}` with more about the file after its path.
    inside.split("|{").next()
}
