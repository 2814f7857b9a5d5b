//! pytest calls a parameter that it cannot print by its argument and its position, as in `test_a[options3-red]`.

use exhibit_capture::Case;
use exhibit_evidence::Runner;
use foldhash::HashSet;

use super::pairing::CasePair;

/// Each test function's arguments that are numbered so. They count from 0, unlike a value such as `sha256`.
pub(super) struct NumberedParameters<'a>(HashSet<(&'a str, &'a str)>);

impl<'a> NumberedParameters<'a> {
    pub(super) fn of(pairs: &[CasePair<'a>]) -> Self {
        let mut numbered = HashSet::default();
        for pair in pairs {
            if let Some((function, parameters)) = split(pair.case)
                && pair
                    .reports
                    .head
                    .or(pair.reports.base)
                    .is_some_and(|report| report.known_runner() == Some(Runner::Pytest))
            {
                let firsts = parameters
                    .split('-')
                    .filter(|parameter| parameter.strip_suffix('0') == Some(argument(parameter)));
                numbered.extend(firsts.map(|parameter| (function, argument(parameter))));
            }
        }
        Self(numbered)
    }

    /// The parts of a test's name, with each numbered parameter as its argument alone.
    pub(super) fn without_numbers(&self, case: &'a Case) -> Vec<&'a str> {
        let Some((function, parameters)) = split(case) else {
            return vec![&case.name];
        };
        let mut parts = vec![function];
        for parameter in parameters.split('-') {
            let name = argument(parameter);
            let is_numbered = !name.is_empty() && self.0.contains(&(function, name));
            parts.push(if is_numbered { name } else { parameter });
        }
        parts
    }
}

fn split(case: &Case) -> Option<(&str, &str)> {
    case.name.strip_suffix(']')?.split_once('[')
}

fn argument(parameter: &str) -> &str {
    parameter.trim_end_matches(|c: char| c.is_ascii_digit())
}
