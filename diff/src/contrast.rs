//! Shortens two long texts so that what tells them apart stays in sight.

/// So much of their common start is kept: enough to show what they are.
const OPENING_BYTES: usize = 12;

/// Each text in about `max_bytes`, around the first place where they differ. A `…` marks each cut.
pub fn contrast(base: &str, head: &str, max_bytes: usize) -> [String; 2] {
    let pairs = base.bytes().zip(head.bytes());
    let common_bytes = pairs.take_while(|(old, new)| old == new).count();
    let lead_bytes = max_bytes / 4;
    let both_fit = base.len().max(head.len()) <= max_bytes;
    if both_fit || common_bytes <= OPENING_BYTES + 2 * lead_bytes {
        return [base, head].map(|text| start_of(text, max_bytes));
    }
    let opening = &base[..base.floor_char_boundary(OPENING_BYTES)];
    let start = base.floor_char_boundary(common_bytes - lead_bytes);
    let room = max_bytes.saturating_sub(opening.len() + '…'.len_utf8());
    [base, head].map(|text| format!("{opening}…{}", start_of(&text[start..], room)))
}

fn start_of(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

#[cfg(test)]
mod tests {
    use super::contrast;

    #[test]
    fn two_texts_stay_apart_wherever_they_differ() {
        for before in 0..400 {
            let [base, head] = ["ä", "ö"].map(|odd| "é".repeat(before) + odd + &"z".repeat(300));
            let [old, new] = contrast(&base, &head, 60);
            assert!(old.contains('ä') && new.contains('ö'), "{old} {new}");
            assert!(old.len() <= 60, "{old}");
        }
    }

    #[test]
    fn short_texts_stay_whole() {
        assert_eq!(contrast("490", "590", 60), ["490", "590"]);
    }
}
