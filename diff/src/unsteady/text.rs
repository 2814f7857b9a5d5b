//! The unsteady lines of a text.

use std::collections::{BTreeSet, HashMap};
use std::io;

use super::{Silencer, line};
use crate::{Edit, LineEndings, Noise, compare_text};

/// What other runs had in place of some lines of a base.
pub struct UnsteadyLines<'a> {
    base: &'a str,
    rules: &'a Noise,
    /// By the line's number, counting from 0.
    variants: HashMap<usize, Vec<String>>,
}

impl<'a> UnsteadyLines<'a> {
    /// Knows nothing of `base` yet.
    pub fn new(base: &'a str, rules: &'a Noise) -> Self {
        Self {
            base,
            rules,
            variants: HashMap::new(),
        }
    }

    /// Learns from the same file of another run.
    pub fn learn(&mut self, variant: &str) -> io::Result<()> {
        let lines: Vec<&str> = variant.split_inclusive('\n').collect();
        for (old, new) in self.facing_lines(variant)? {
            let quiet = self.quiet(lines.get(new));
            self.variants.entry(old).or_default().push(quiet);
        }
        Ok(())
    }

    /// `head` with the base's line for each that differs only in noise. What would overlook those goes into `silencers`.
    pub fn steadied(&self, head: &str, silencers: &mut BTreeSet<Silencer>) -> io::Result<String> {
        let base_lines: Vec<&str> = self.base.split_inclusive('\n').collect();
        let mut lines: Vec<&str> = head.split_inclusive('\n').collect();
        for (old, new) in self.facing_lines(head)? {
            let (Some(variants), Some(base_line), Some(line)) = (
                self.variants.get(&old),
                base_lines.get(old),
                lines.get_mut(new),
            ) else {
                continue;
            };
            let explained = line::explain(
                &self.quiet(Some(base_line)),
                variants,
                &self.quiet(Some(line)),
            );
            // The last line of one side may lack its end, and must not run into the next.
            if let Some(found) = explained
                && base_line.ends_with('\n') == line.ends_with('\n')
            {
                silencers.extend(found);
                *line = base_line;
            }
        }
        Ok(lines.concat())
    }

    /// The numbers of the base's lines that `other` replaces, each with that of a line which may be its new form.
    fn facing_lines(&self, other: &str) -> io::Result<Vec<(usize, usize)>> {
        let diff = compare_text(
            self.base.as_bytes(),
            other.as_bytes(),
            self.rules,
            LineEndings::Ignored,
        )?;
        Ok(diff.edits.iter().flat_map(facing).collect())
    }

    fn quiet(&self, line: Option<&&str>) -> String {
        let content = line.map_or("", |line| line.trim_end_matches(['\r', '\n']));
        String::from_utf8_lossy(&self.rules.quiet(content.as_bytes())).into_owned()
    }
}

/// Where lines came or went as well, the rest are lined up from the edit's start and from its end.
fn facing(edit: &Edit) -> Vec<(usize, usize)> {
    let count = edit.added.min(edit.removed);
    let mut starts = vec![(edit.base_start, edit.head_start)];
    if edit.added != edit.removed {
        starts.push((edit.base_end() - count, edit.head_end() - count));
    }
    let mut pairs = Vec::new();
    for (old, new) in starts {
        for offset in 0..count {
            pairs.push(((old + offset) as usize, (new + offset) as usize));
        }
    }
    pairs
}
