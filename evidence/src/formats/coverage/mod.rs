//! Readers of line and branch coverage.

pub(super) mod clover;
pub(super) mod cobertura;
pub(super) mod go;
pub(super) mod istanbul;
pub(super) mod jacoco;
pub(super) mod lcov;
pub(super) mod python;

/// A line's number, and whether it ran.
fn parse_line(number: &str, hits: &str) -> Option<(u32, bool)> {
    let number = number.trim().parse().ok()?;
    // Counters overflow, and some tools write them as floats.
    let hits: f64 = hits.trim().parse().ok()?;
    Some((number, hits != 0.0))
}

/// A count in an attribute. One that is absent is none.
fn parse_count(attribute: Option<String>) -> Option<u32> {
    match attribute {
        Some(text) => text.trim().parse::<f64>().ok().map(|count| count as u32),
        None => Some(0),
    }
}
