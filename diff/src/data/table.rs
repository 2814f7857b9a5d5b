//! CSV and TSV, with a first row that names the columns.

use std::collections::VecDeque;

use csv::{ReaderBuilder, StringRecord};
use foldhash::{HashMap, HashSet};

use super::{Converted, quoted};
use crate::Noise;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The member that has the columns which only one side has, so that each is one change and not one for each row.
const COLUMNS: &str = "(columns)";
/// How many values of such a column are shown.
const MAX_COLUMN_VALUES: usize = 20;

struct Table {
    columns: Vec<String>,
    rows: Vec<StringRecord>,
}

/// A row that is written, after the key that it is written under.
type Keyed<'a> = (String, &'a StringRecord);

pub(super) fn convert(base: &str, head: &str, noise: &Noise) -> Option<Converted> {
    let base = Table::parse(base)?;
    let head = Table::parse(head)?;
    let in_head: HashSet<&String> = head.columns.iter().collect();
    let shared: Vec<&String> = base
        .columns
        .iter()
        .filter(|column| in_head.contains(column))
        .collect();
    if shared.is_empty() {
        return None;
    }
    let old = base.project(&shared);
    let new = head.project(&shared);

    let id = shared
        .iter()
        .position(|column| column.eq_ignore_ascii_case("id"));
    // A first column with no name, as pandas writes it, only numbers the rows.
    let is_first_shared = *shared[0] == base.columns[0] && *shared[0] == head.columns[0];
    let first = (is_first_shared && !shared[0].is_empty()).then_some(0);
    let key = id
        .into_iter()
        .chain(first)
        .find(|column| is_key(*column, &old, &new, noise));

    // Rows pair by their keys, or else by all that they hold. Only the rest, and those that differ, are written.
    let identity = |row: &StringRecord| -> Vec<Vec<u8>> {
        match key {
            Some(column) => vec![row[column].into()],
            None => row
                .iter()
                .map(|cell| noise.quiet(cell.as_bytes()).into_owned())
                .collect(),
        }
    };
    let mut unpaired: HashMap<_, VecDeque<usize>> = HashMap::default();
    for (position, row) in old.iter().enumerate() {
        unpaired
            .entry(identity(row))
            .or_default()
            .push_back(position);
    }
    let partners: Vec<Option<usize>> = new
        .iter()
        .map(|row| unpaired.get_mut(&identity(row))?.pop_front())
        .collect();
    let mut lone_old: Vec<usize> = unpaired.into_values().flatten().collect();
    lone_old.sort_unstable();

    let (old_rows, new_rows) = match key {
        Some(column) => differing_by_key(column, &old, &new, &partners, &lone_old),
        None => differing_by_position(&old, &new, &partners, &lone_old),
    };
    Some(Converted {
        base: base.to_json(&shared, &old_rows),
        head: head.to_json(&shared, &new_rows),
        is_reordered: !partners.iter().flatten().is_sorted(),
    })
}

/// Whether `column` tells each side's rows apart. One of times or random ids does, and pairs none.
fn is_key(column: usize, old: &[StringRecord], new: &[StringRecord], noise: &Noise) -> bool {
    let values = |rows| distinct_values(rows, column);
    let (Some(old_keys), Some(new_keys)) = (values(old), values(new)) else {
        return false;
    };
    let is_quieted = |key: &&str| noise.quiet(key.as_bytes()).len() != key.len();
    let pairs_any = old.is_empty() || new.is_empty() || !old_keys.is_disjoint(&new_keys);
    pairs_any
        && !old_keys.contains(COLUMNS)
        && !new_keys.contains(COLUMNS)
        && !old_keys.iter().any(is_quieted)
}

fn distinct_values(rows: &[StringRecord], column: usize) -> Option<HashSet<&str>> {
    let values: HashSet<&str> = rows.iter().map(|row| &row[column]).collect();
    (values.len() == rows.len()).then_some(values)
}

fn differing_by_key<'a>(
    column: usize,
    old: &'a [StringRecord],
    new: &'a [StringRecord],
    partners: &[Option<usize>],
    lone_old: &[usize],
) -> (Vec<Keyed<'a>>, Vec<Keyed<'a>>) {
    let keyed = |row: &'a StringRecord| (row[column].to_owned(), row);
    let mut old_rows: Vec<Keyed> = lone_old
        .iter()
        .map(|position| keyed(&old[*position]))
        .collect();
    let mut new_rows = Vec::new();
    for (row, partner) in new.iter().zip(partners) {
        let before = partner.map(|position| &old[position]);
        if before != Some(row) {
            old_rows.extend(before.map(keyed));
            new_rows.push(keyed(row));
        }
    }
    (old_rows, new_rows)
}

/// Where as many rows went as came, each is taken to have become the next, and goes by its position at the head.
fn differing_by_position<'a>(
    old: &'a [StringRecord],
    new: &'a [StringRecord],
    partners: &[Option<usize>],
    lone_old: &[usize],
) -> (Vec<Keyed<'a>>, Vec<Keyed<'a>>) {
    let lone_new: Vec<usize> = (0..new.len())
        .filter(|position| partners[*position].is_none())
        .collect();
    let old_keys = if lone_old.len() == lone_new.len() {
        &lone_new
    } else {
        lone_old
    };
    let old_rows = old_keys
        .iter()
        .zip(lone_old)
        .map(|(key, position)| (key.to_string(), &old[*position]));
    let new_rows = lone_new
        .iter()
        .map(|position| (position.to_string(), &new[*position]));
    (old_rows.collect(), new_rows.collect())
}

impl Table {
    /// Reads it by the separator that gives every row the same columns, and the most of them.
    fn parse(document: &str) -> Option<Self> {
        // Excel may name the separator in a line of its own.
        if let Some([separator, b'\r' | b'\n', ..]) =
            document.strip_prefix("sep=").map(str::as_bytes)
        {
            return Self::parse_with(document.get("sep=;".len()..)?, *separator);
        }
        let header = document.trim_start().lines().next()?;
        let mut separators = SEPARATORS.to_vec();
        separators.retain(|separator| header.as_bytes().contains(separator));
        let mut tables: Vec<Self> = separators
            .iter()
            .filter_map(|separator| Self::parse_with(document, *separator))
            .collect();
        tables.sort_by_key(|table| table.columns.len());
        match tables.pop() {
            Some(best)
                if tables
                    .last()
                    .is_some_and(|next| next.columns.len() == best.columns.len()) =>
            {
                None
            }
            None if separators.is_empty() => Self::parse_with(document, b','),
            best => best,
        }
    }

    fn parse_with(document: &str, separator: u8) -> Option<Self> {
        let mut reader = ReaderBuilder::new()
            .delimiter(separator)
            .from_reader(document.as_bytes());
        let columns: Vec<String> = reader.headers().ok()?.iter().map(str::to_owned).collect();
        if columns.iter().collect::<HashSet<_>>().len() < columns.len() {
            return None;
        }
        let rows = reader.into_records().collect::<Result<_, _>>().ok()?;
        Some(Self { columns, rows })
    }

    /// Its rows, with only the cells of `columns` and in their order. A line break in a cell is a line feed.
    fn project(&self, columns: &[&String]) -> Vec<StringRecord> {
        let positions: HashMap<&String, usize> = self.columns.iter().zip(0..).collect();
        let wanted: Vec<usize> = columns.iter().map(|column| positions[column]).collect();
        let cells_of = |row: &StringRecord| {
            wanted
                .iter()
                .map(|position| row[*position].replace("\r\n", "\n"))
                .collect()
        };
        self.rows.iter().map(cells_of).collect()
    }

    fn to_json(&self, shared: &[&String], rows: &[Keyed]) -> String {
        let is_shared: HashSet<&String> = shared.iter().copied().collect();
        let mut own_columns = Vec::new();
        for (position, column) in self.columns.iter().enumerate() {
            if !is_shared.contains(column) {
                let values: Vec<String> = self
                    .rows
                    .iter()
                    .take(MAX_COLUMN_VALUES)
                    .map(|row| quoted(&row[position]))
                    .collect();
                own_columns.push(format!("{}:[{}]", quoted(column), values.join(",")));
            }
        }
        let mut members = vec![format!("{}:{{{}}}", quoted(COLUMNS), own_columns.join(","))];
        for (key, row) in rows {
            let cells: Vec<String> = shared
                .iter()
                .zip(*row)
                .map(|(column, cell)| format!("{}:{}", quoted(column), quoted(cell)))
                .collect();
            members.push(format!("{}:{{{}}}", quoted(key), cells.join(",")));
        }
        format!("{{{}}}", members.join(","))
    }
}
