//! Makes the strings of a manifest fit to share: no secrets, no local paths, no endless messages.

use std::collections::hash_map::Entry;
use std::path::Path;

use crate::privacy::Redactor;
use crate::{Case, Gap, text};

const MESSAGE_BYTES: usize = 2000;
const GAPS_PER_CODE: usize = 100;

pub(crate) struct Tidier<'a> {
    redactor: &'a Redactor,
    /// Directories, longest first, and what each is replaced by.
    places: Vec<(String, &'static str)>,
}

impl<'a> Tidier<'a> {
    /// `projects` are the directories that paths are made relative to.
    pub(crate) fn new(
        redactor: &'a Redactor,
        projects: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Self {
        let home = std::env::home_dir().map(|home| (home, "~/"));
        let places = projects
            .into_iter()
            .map(|project| (project.as_ref().to_owned(), ""))
            .chain(home);
        let with_separator = |(path, short): (std::path::PathBuf, &'static str)| {
            let path = path.to_string_lossy();
            let separator = if path.contains('\\') { '\\' } else { '/' };
            (path.len() > 3).then(|| {
                (
                    format!("{}{separator}", path.trim_end_matches(separator)),
                    short,
                )
            })
        };
        let mut places: Vec<_> = places.filter_map(with_separator).collect();
        places.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        Self { redactor, places }
    }

    pub(crate) fn name(&self, name: &mut String) {
        self.redactor.redact_text(name);
        if name.contains(['/', '\\']) {
            for (place, short) in self
                .places
                .iter()
                .filter(|(place, _)| name.contains(place.as_str()))
                .collect::<Vec<_>>()
            {
                let starts_a_path = |(at, _): &(usize, &str)| {
                    !name[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '.')
                };
                let found: Vec<usize> = name
                    .match_indices(place.as_str())
                    .filter(starts_a_path)
                    .map(|(at, _)| at)
                    .collect();
                found
                    .iter()
                    .rev()
                    .for_each(|at| name.replace_range(*at..at + place.len(), short));
            }
        }
        text::compose(name);
    }

    fn message(&self, message: &mut String) {
        self.name(message);
        if message.len() > MESSAGE_BYTES {
            *message = text::clip(message, MESSAGE_BYTES).into_owned();
        }
    }

    pub(super) fn case(&self, case: &mut Case) {
        [&mut case.name]
            .into_iter()
            .chain(&mut case.suite)
            .chain(&mut case.project)
            .for_each(|name| self.name(name));
        case.note
            .iter_mut()
            .chain(case.steps.iter_mut().map(|step| &mut step.title))
            .for_each(|text| self.message(text));
        for failure in case
            .attempts
            .iter_mut()
            .flat_map(|attempt| &mut attempt.failure)
            .chain(&mut case.failure)
        {
            self.message(&mut failure.message);
            if let Some(location) = &mut failure.location {
                self.name(&mut location.file);
                location.file = location.file.replace('\\', "/");
            }
        }
    }

    /// Keeps the first gaps of each kind, and counts the rest.
    pub(crate) fn gaps(&self, gaps: Vec<Gap>) -> Vec<Gap> {
        let (mut kept, mut counts) = (
            Vec::new(),
            std::collections::BTreeMap::<String, usize>::new(),
        );
        for mut gap in gaps {
            let count = counts.entry(gap.code.clone()).or_default();
            *count += 1;
            if *count <= GAPS_PER_CODE {
                self.message(&mut gap.message);
                kept.push(gap);
            }
        }
        let left_out = counts
            .into_iter()
            .filter(|(_, count)| *count > GAPS_PER_CODE);
        kept.extend(left_out.map(|(code, count)| {
            Gap::new(
                &code,
                format!("{} more of this kind are not listed", count - GAPS_PER_CODE),
            )
        }));
        kept
    }
}

/// Numbers the cases that would otherwise have one identity.
pub(super) fn number_repeats(cases: &mut [Case]) {
    let mut seen = foldhash::HashMap::with_capacity_and_hasher(cases.len(), Default::default());
    let repeat = |identity| match seen.entry(identity) {
        Entry::Vacant(first) => *first.insert(0),
        Entry::Occupied(mut earlier) => earlier.insert(earlier.get() + 1) + 1,
    };
    let repeats: Vec<u32> = cases
        .iter()
        .map(|case| (&case.project, &case.suite, &case.name))
        .map(repeat)
        .collect();
    cases
        .iter_mut()
        .zip(repeats)
        .for_each(|(case, repeat)| case.repeat = repeat);
}
