use exhibit_diff::{JsonChange, Noise, compare_json};

/// Each change as its pointer and its two values, with `-` for one that is absent.
fn changes(base: &str, head: &str) -> Option<Vec<String>> {
    let changes = compare_json(base, head, &Noise::default())?;
    Some(changes.listed.iter().map(describe).collect())
}

fn describe(change: &JsonChange) -> String {
    let base = change.base.as_deref().unwrap_or("-");
    let head = change.head.as_deref().unwrap_or("-");
    format!("{} {base} {head}", change.pointer)
}

#[test]
fn order_spacing_and_spelling_are_no_change() {
    let base = r#"{"a": [1.50e2, "\u00e9", 0], "b": null}"#;
    let head = r#"{"b":null,"a":[150,"é",-0.0]}"#;
    assert_eq!(changes(base, head), Some(Vec::new()));
}

#[test]
fn each_change_is_named_once_and_exactly() {
    let cases: [(&str, &str, &[&str]); 7] = [
        (
            r#"[0, {"a": 1, "b": 1, "c": 1}]"#,
            r#"[{"a": 1, "b": 1, "c": 2}, 9]"#,
            &["/0 0 -", "/0/c 1 2", "/1 - 9"],
        ),
        ("[1, 2, 3]", "[0, 1, 2, 3]", &["/0 - 0"]),
        (
            "9007199254740993",
            "9007199254740992",
            &[" 9007199254740993 9007199254740992"],
        ),
        (
            r#"{"a/b": {"~": null}}"#,
            r#"{"a/b": {}}"#,
            &["/a~1b/~0 null -"],
        ),
        (r#"{"a": "1"}"#, r#"{"a": 1}"#, &["/a \"1\" 1"]),
        (
            r#"{"a": []}"#,
            r#"{"a": { "b c": 1 }}"#,
            &["/a [] {\"b c\":1}"],
        ),
        (
            r#"[{"id": 7, "n": 1}]"#,
            r#"[{"id": 6}, {"id": 7, "n": 2}]"#,
            &["/0 - {\"id\":6}", "/1/n 1 2"],
        ),
    ];
    for (base, head, expected) in cases {
        assert_eq!(changes(base, head).unwrap(), expected);
    }
}

#[test]
fn a_document_without_one_meaning_is_left_to_the_text_diff() {
    let repeated_key = r#"{"a": 1, "a": 2}"#;
    let too_deep = "[".repeat(300) + &"]".repeat(300);
    for odd in [repeated_key, "{", &too_deep] {
        assert_eq!(changes("{}", odd), None);
    }
}
