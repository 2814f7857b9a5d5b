//! Fits sections into a budget. Whole items go in or stay out, and what stays out is counted.

use exhibit_evidence::text::{counted, grouped};

/// No reviewer reads past this many lines of one list.
pub(crate) const MAX_LISTED: usize = 200;

/// So many lines of a section stand outside its fold.
const UNFOLDED: usize = 10;

/// So many items of every section go in before more of any.
const FIRST_FEW: usize = 3;

/// Every section gets a few lines before any gets its details, and those before any gets a long list.
const ROUNDS: [Round; 5] = [
    Round::Lines(FIRST_FEW),
    Round::Details(FIRST_FEW),
    Round::Lines(UNFOLDED),
    Round::Details(usize::MAX),
    Round::Lines(usize::MAX),
];

/// What each section in turn may add, and up to how many items.
#[derive(Clone, Copy)]
enum Round {
    Lines(usize),
    Details(usize),
}

#[derive(Default)]
pub(crate) struct Section {
    pub title: String,
    /// The lowest is the last to be cut.
    pub priority: u8,
    /// Whether all of it is folded.
    pub is_folded: bool,
    /// Whether none of it is, however long it is.
    pub is_never_folded: bool,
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
pub(crate) fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The sections in their order, in at most `budget` characters.
pub(crate) fn fit(sections: &[Section], budget: usize) -> String {
    fit_by(sections, budget, length)
}

/// As [`fit`], where a section's text takes as much room as `measure` says.
pub(crate) fn fit_by(sections: &[Section], budget: usize, measure: fn(&str) -> usize) -> String {
    let mut drafts: Vec<Draft> = sections
        .iter()
        .filter(|section| section.total > 0)
        .map(Draft::new)
        .collect();

    // The closing line's count is not known yet, so there must be room for the longest.
    let mut room = budget.saturating_sub(length(&absent_line(usize::MAX)));
    let mut by_priority: Vec<&mut Draft> = drafts.iter_mut().collect();
    by_priority.sort_by_key(|draft| draft.section.priority);
    for round in ROUNDS {
        for draft in &mut by_priority {
            room = draft.grow(round, room, measure);
        }
    }

    let mut text = String::new();
    let mut absent_items = 0;
    for draft in drafts {
        if draft.shown.items == 0 {
            absent_items += draft.section.total;
        }
        text.push_str(&draft.text);
    }
    if absent_items > 0 {
        text.push_str(&absent_line(absent_items));
    }
    text
}

/// Counts the items of the sections that got no room at all.
fn absent_line(count: usize) -> String {
    let items = counted(count, "further item");
    format!("_{items} left out for length: see `report.html`._\n\n")
}

/// As much of a section as has been given room so far.
struct Draft<'a> {
    section: &'a Section,
    shown: Shown,
    text: String,
}

impl<'a> Draft<'a> {
    fn new(section: &'a Section) -> Self {
        Self {
            section,
            shown: Shown::default(),
            text: String::new(),
        }
    }

    /// Adds items while `round` allows them and they fit in `room`. Returns the room that is left.
    fn grow(&mut self, round: Round, mut room: usize, measure: fn(&str) -> usize) -> usize {
        while let Some(shown) = self.section.one_more(self.shown, round) {
            let text = self.section.render(shown);
            let available = room + measure(&self.text);
            let Some(left) = available.checked_sub(measure(&text)) else {
                break;
            };
            room = left;
            self.shown = shown;
            self.text = text;
        }
        room
    }
}

impl Section {
    /// `shown` with one more item, if there is one and `round` allows it.
    fn one_more(&self, shown: Shown, round: Round) -> Option<Shown> {
        match round {
            // With no lines, an item can be shown only in full.
            Round::Lines(limit) if self.lines.is_empty() => self.one_more_detail(shown, limit),
            Round::Lines(limit) => self.one_more_line(shown, limit),
            Round::Details(limit) => self.one_more_detail(shown, limit),
        }
    }

    fn one_more_line(&self, shown: Shown, limit: usize) -> Option<Shown> {
        let items = shown.items + 1;
        if items > limit.min(self.lines.len()) {
            return None;
        }
        Some(Shown { items, ..shown })
    }

    fn one_more_detail(&self, shown: Shown, limit: usize) -> Option<Shown> {
        let in_full = shown.in_full + 1;
        if in_full > limit.min(self.details.len()) {
            return None;
        }
        Some(Shown {
            items: shown.items.max(in_full),
            in_full,
        })
    }

    fn render(&self, shown: Shown) -> String {
        let mut body = String::new();
        for detail in &self.details[..shown.in_full] {
            body.push_str(detail);
            body.push_str("\n\n");
        }

        let lines = self
            .lines
            .get(shown.in_full..shown.items)
            .unwrap_or_default();
        let open_count = if self.is_folded || self.is_never_folded {
            lines.len()
        } else {
            UNFOLDED.saturating_sub(shown.in_full).min(lines.len())
        };
        let (open, folded) = lines.split_at(open_count);
        body.push_str(&bullets(open));
        if !folded.is_empty() {
            let summary = format!("{} more", folded.len());
            body.push_str(&fold(&summary, &bullets(folded)));
        }

        if self.total > shown.items {
            body.push_str(&self.left_out_line(shown));
        }
        if self.is_folded {
            fold(&self.title, &body)
        } else {
            format!("#### {}\n\n{body}", self.title)
        }
    }

    fn left_out_line(&self, shown: Shown) -> String {
        let count = grouped((self.total - shown.items) as u64);
        let more = if shown.items > 0 { " more" } else { "" };
        format!("_{count}{more} left out here: see `report.html`._\n\n")
    }
}

fn bullets(lines: &[String]) -> String {
    let mut list: String = lines.iter().map(|line| format!("- {line}\n")).collect();
    if !list.is_empty() {
        list.push('\n');
    }
    list
}

fn fold(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}</details>\n\n")
}
