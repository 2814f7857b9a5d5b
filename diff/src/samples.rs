//! Whether two sets of measurements differ by more than chance.
//!
//! Only arithmetic and `libm` are used, so each result has the same bits on every machine.

use std::f64::consts::SQRT_2;

/// The chance of a false alarm that is accepted.
pub const ALPHA: f64 = 0.05;

/// Up to this size of the smaller set, and without ties, a p-value is exact. SciPy draws the line there too.
const MAX_EXACT_SAMPLES: usize = 8;
const MAX_SAMPLES_WORTH_TAKING: u32 = 1000;

/// The value below which this `fraction` of `values` lie, between its two neighbours. `values` must not be empty.
pub fn quantile(values: &[f64], fraction: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = fraction * (sorted.len() - 1) as f64;
    let weight = position - position.floor();
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    if below == above {
        return below;
    }
    below * (1.0 - weight) + above * weight
}

/// The middle of `values`, which must not be empty.
pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// By what fraction of `before` a value changed. Any change from 0 is infinite.
pub fn relative_change(before: f64, after: f64) -> f64 {
    if before == after {
        return 0.0;
    }
    (after - before) / before.abs()
}

/// Tukey's outer fence, Q3 + 3 IQR, on how much each of `values` differs from the one before.
pub fn fence(values: &[f64]) -> f64 {
    let changes: Vec<f64> = values
        .windows(2)
        .map(|pair| relative_change(pair[0], pair[1]).abs())
        .collect();
    let upper = quantile(&changes, 0.75);
    upper + 3.0 * (upper - quantile(&changes, 0.25))
}

/// The Mann-Whitney test of two sets, neither of which is empty.
#[derive(Clone, Copy, Debug)]
pub struct RankTest {
    /// How likely sets that differ so much, in either direction, are by chance.
    pub p: f64,
    /// The share of all pairs in which the set that is mostly greater is so: from a half to 1.
    pub separation: f64,
}

impl RankTest {
    /// Ranks the two sets together.
    pub fn of(base: &[f64], head: &[f64]) -> Self {
        let mut all: Vec<(f64, bool)> = base.iter().map(|value| (*value, true)).collect();
        all.extend(head.iter().map(|value| (*value, false)));
        all.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut base_wins = 0.0;
        let mut heads_below = 0.0;
        let mut ties = 0.0;
        for equal in all.chunk_by(|a, b| a.0 == b.0) {
            let count = equal.len() as f64;
            let of_base = equal.iter().filter(|(_, is_base)| *is_base).count() as f64;
            base_wins += of_base * (heads_below + (count - of_base) / 2.0);
            heads_below += count - of_base;
            ties += count * count * count - count;
        }

        let pairs = base.len() as f64 * head.len() as f64;
        let wins = base_wins.max(pairs - base_wins);
        let fewer = base.len().min(head.len());
        let p = if ties == 0.0 && fewer <= MAX_EXACT_SAMPLES {
            exact_p((pairs - wins) as usize, fewer, all.len() - fewer)
        } else {
            normal_p(wins, base.len() as f64, head.len() as f64, ties)
        };
        Self {
            p: p.min(1.0),
            separation: wins / pairs,
        }
    }
}

/// Twice the share of the orders of the two sets in which one wins at most `losses` pairs.
///
/// The counts of those orders are the coefficients of a Gaussian binomial, which is built a factor at a time.
fn exact_p(losses: usize, fewer: usize, more: usize) -> f64 {
    let mut orders = vec![0.0; losses + 1];
    orders[0] = 1.0;
    let mut total = 1.0;
    for factor in 1..=fewer {
        for power in (more + factor..=losses).rev() {
            orders[power] -= orders[power - more - factor];
        }
        for power in factor..=losses {
            orders[power] += orders[power - factor];
        }
        total = total * (more + factor) as f64 / factor as f64;
    }
    2.0 * orders.iter().sum::<f64>() / total
}

/// The normal approximation, with the corrections for `ties` and for continuity.
fn normal_p(wins: f64, one: f64, other: f64, ties: f64) -> f64 {
    let count = one + other;
    let variance = one * other / 12.0 * (count + 1.0 - ties / (count * (count - 1.0)));
    if variance <= 0.0 {
        return 1.0;
    }
    let z = (wins - one * other / 2.0 - 0.5) / variance.sqrt();
    libm::erfc(z / SQRT_2)
}

/// The greatest of `p_values` that is significant by Benjamini and Hochberg's procedure, if any is.
pub fn greatest_significant(mut p_values: Vec<f64>) -> Option<f64> {
    p_values.sort_by(f64::total_cmp);
    let count = p_values.len() as f64;
    let mut ranked = p_values.into_iter().enumerate();
    let (_, p) = ranked.rfind(|(position, p)| *p <= ALPHA * (position + 1) as f64 / count)?;
    Some(p)
}

/// How many samples a side would make sets with this `separation` significant, alone among `test_count` tests.
pub fn samples_to_settle(separation: f64, test_count: usize) -> Option<u32> {
    (2..=MAX_SAMPLES_WORTH_TAKING).find(|count| {
        let size = f64::from(*count);
        let wins = separation * size * size;
        normal_p(wins, size, size, 0.0) <= ALPHA / test_count.max(1) as f64
    })
}
