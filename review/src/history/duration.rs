//! A duration in one byte: exact below 32 ms, and then within a sixteenth, up to about 8 minutes.

/// The byte of a test whose duration is not known.
pub(super) const UNKNOWN: u8 = 0;

const STEPS_PER_DOUBLING: u64 = 16;

/// Rounds up, so that what is kept is never less than what was measured.
pub(super) fn encode(milliseconds: u64) -> u8 {
    let mut steps = milliseconds;
    let mut doublings = 0;
    while steps >= 2 * STEPS_PER_DOUBLING {
        steps = steps.div_ceil(2);
        doublings += 1;
    }
    u8::try_from(1 + steps + doublings * STEPS_PER_DOUBLING).unwrap_or(u8::MAX)
}

pub(super) fn decode(byte: u8) -> Option<u64> {
    let code = u64::from(byte.checked_sub(1)?);
    let doublings = (code / STEPS_PER_DOUBLING).saturating_sub(1);
    Some((code - doublings * STEPS_PER_DOUBLING) << doublings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_rounded_up_by_at_most_a_sixteenth() {
        for milliseconds in 0..480_000 {
            let kept = decode(encode(milliseconds)).unwrap();
            assert!(
                kept >= milliseconds && kept <= milliseconds + milliseconds / 16,
                "{milliseconds}"
            );
        }
        assert_eq!(encode(u64::MAX), u8::MAX);
        assert_eq!(decode(UNKNOWN), None);
    }
}
