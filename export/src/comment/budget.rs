//! Fits sections into a budget. Whole items go in or stay out, and what stays out is counted.

use exhibit_evidence::text::{counted, grouped};

/// No reviewer reads past this many lines of one list.
pub(super) const MAX_LISTED: usize = 200;

/// So many lines of a section stand outside its fold.
const UNFOLDED: usize = 10;

#[derive(Default)]
pub(super) struct Section {
    pub title: String,
    /// The lowest is the last to be cut.
    pub priority: u8,
    /// Whether all of it is folded.
    pub is_folded: bool,
    /// The first items in full, as blocks.
    pub details: Vec<String>,
    /// The first items, a line each. A section that has none has only details.
    pub lines: Vec<String>,
    /// How many items there are.
    pub total: usize,
}

/// How many items of a section are shown, and how many of those in full.
#[derive(Clone, Copy, Default)]
struct Shown {
    items: usize,
    in_full: usize,
}

/// GitHub counts characters. UTF-16 units are never fewer.
pub(super) fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

impl Section {
    fn render(&self, Shown { items, in_full }: Shown) -> String {
        let list = |lines: &[String]| {
            lines
                .iter()
                .map(|line| format!("- {line}\n"))
                .collect::<String>()
                + if lines.is_empty() { "" } else { "\n" }
        };
        let lines = self.lines.get(in_full..items).unwrap_or_default();
        let (open, folded) = lines.split_at(if self.is_folded {
            lines.len()
        } else {
            UNFOLDED.saturating_sub(in_full).min(lines.len())
        });
        let mut body = self.details[..in_full]
            .iter()
            .map(|detail| format!("{detail}\n\n"))
            .collect::<String>()
            + &list(open);
        if !folded.is_empty() {
            body += &format!(
                "<details><summary>{} more</summary>\n\n{}</details>\n\n",
                folded.len(),
                list(folded)
            );
        }
        if self.total > items {
            body += &format!(
                "_{}{} left out here: see `report.html`._\n\n",
                grouped((self.total - items) as u64),
                if items > 0 { " more" } else { "" }
            );
        }
        if self.is_folded {
            format!(
                "<details><summary>{}</summary>\n\n{body}</details>\n\n",
                self.title
            )
        } else {
            format!("#### {}\n\n{body}", self.title)
        }
    }

    /// One item more, up to `most`: as a line or, once it has one and `in_full` is asked for, in full.
    fn grown(&self, shown: Shown, most: usize, in_full: bool) -> Option<Shown> {
        if in_full || self.lines.is_empty() {
            (shown.in_full < most.min(self.details.len())).then(|| Shown {
                in_full: shown.in_full + 1,
                items: shown.items.max(shown.in_full + 1),
            })
        } else {
            (shown.items < most.min(self.lines.len())).then(|| Shown {
                items: shown.items + 1,
                ..shown
            })
        }
    }
}

/// The sections in their order, in at most `budget` characters.
pub(super) fn fit(sections: &[Section], budget: usize) -> String {
    let left_out = |count: usize| {
        format!(
            "_{} left out for length: see `report.html`._\n\n",
            counted(count, "further item")
        )
    };
    let mut order: Vec<usize> = (0..sections.len())
        .filter(|at| sections[*at].total > 0)
        .collect();
    order.sort_by_key(|at| sections[*at].priority);
    let mut room = budget.saturating_sub(length(&left_out(usize::MAX)));
    let mut states: Vec<Option<(Shown, String)>> = vec![None; sections.len()];
    // Every section gets a few lines before any gets its details, and those before any gets a long list.
    for (most, in_full) in [
        (3, false),
        (3, true),
        (UNFOLDED, false),
        (usize::MAX, true),
        (usize::MAX, false),
    ] {
        for &at in &order {
            while let Some(shown) = sections[at].grown(
                states[at]
                    .as_ref()
                    .map(|(shown, _)| *shown)
                    .unwrap_or_default(),
                most,
                in_full,
            ) {
                let text = sections[at].render(shown);
                let Some(left) = (room + states[at].as_ref().map_or(0, |(_, text)| length(text)))
                    .checked_sub(length(&text))
                else {
                    break;
                };
                (room, states[at]) = (left, Some((shown, text)));
            }
        }
    }
    let absent: usize = sections
        .iter()
        .zip(&states)
        .filter(|(_, state)| state.is_none())
        .map(|(section, _)| section.total)
        .sum();
    states
        .into_iter()
        .flatten()
        .map(|(_, text)| text)
        .chain((absent > 0).then(|| left_out(absent)))
        .collect()
}
