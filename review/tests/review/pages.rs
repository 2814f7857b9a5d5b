use base64::Engine;
use exhibit_review::{Blob, Content, PageRequest, Search, Slice};
use proptest::prelude::*;

use super::*;

const FRAME: usize = 256 * 1024;

fn stored(name: &str, bytes: &[u8]) -> (Scene, Id, Blob) {
    let scene = Scene::new();
    let id = scene.record(&[(name, bytes)], |_| {});
    let blob = scene.workspace.publication(id).unwrap().blob(name).unwrap();
    (scene, id, blob)
}

fn page(scene: &Scene, blob: &Blob, set: impl Fn(&mut PageRequest)) -> Result<Slice, &'static str> {
    let mut request = PageRequest::default();
    set(&mut request);
    let page = scene
        .workspace
        .page(blob, &request)
        .map_err(|error| error.code())?;
    assert!(request.max_bytes.is_some() || serde_json::to_vec(&page).unwrap().len() < 9800);
    let (Content::Text(slice) | Content::Binary(slice)) = page.content;
    Ok(slice)
}

fn all_text(scene: &Scene, blob: &Blob) -> String {
    let (mut text, mut units, mut next) = (String::new(), 0, Some(0));
    while let Some(offset) = next {
        let slice = page(scene, blob, |request| request.text_offset = Some(offset)).unwrap();
        let count = slice.data.encode_utf16().count() as u64;
        assert!(offset == units && slice.offset == offset && count <= 6144);
        (text, units, next) = (text + &slice.data, units + count, slice.next_offset);
    }
    text
}

fn size() -> impl Strategy<Value = usize> {
    prop_oneof![
        0..3_usize,
        6140..6150_usize,
        FRAME - 3..FRAME + 4,
        2 * FRAME - 3..2 * FRAME + 4
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn byte_pages_join_to_the_original(size in size(), max_bytes in 1..=24_576_u64, seed in any::<u8>()) {
        let bytes: Vec<u8> = (0..size).map(|at| (at * at / 7) as u8 ^ seed).collect();
        let ((scene, _, blob), max_bytes) = (stored("a.bin", &bytes), if size < 3 { 1 } else { max_bytes.max(500) });
        let (mut joined, mut next) = (Vec::new(), Some(0));
        while let Some(offset) = next {
            let slice = page(&scene, &blob, |request| (request.byte_offset, request.max_bytes) = (Some(offset), Some(max_bytes))).unwrap();
            joined.extend(base64::engine::general_purpose::STANDARD.decode(slice.data).unwrap());
            next = slice.next_offset;
        }
        prop_assert!(joined == bytes);
    }

    #[test]
    fn text_pages_join_to_the_original(size in size(), pieces in prop::collection::vec(prop::sample::select(&["a", "é", "€", "😀", "\r\n", "\u{feff}", "\"", "\x01"][..]), 1..6)) {
        let text = pieces.concat().repeat(size.div_ceil(pieces.concat().len()));
        let (scene, _, blob) = stored("a.txt", text.as_bytes());
        prop_assert!(all_text(&scene, &blob) == text);
    }

    #[test]
    fn faulty_text_pages_as_the_whole_decodes(unit in prop::collection::vec(prop::sample::select(&[b'a', 0x80, 0xc3, 0xe2, 0x82, 0xf0, 0x9f][..]), 1..8)) {
        let bytes = unit.repeat(5000);
        let (scene, _, blob) = stored("a.txt", &bytes);
        prop_assert!(all_text(&scene, &blob) == String::from_utf8_lossy(&bytes));
        prop_assert_eq!(page(&scene, &blob, |_| {}).unwrap().lossy, std::str::from_utf8(&bytes).is_err());
    }
}

#[test]
fn an_offset_at_the_end_is_an_empty_page_and_any_other_wrong_one_is_refused() {
    let (scene, _, blob) = stored("a.txt", "a😀\nb".as_bytes());
    let at = |set: fn(&mut PageRequest)| {
        page(&scene, &blob, set).map(|slice| (slice.data, slice.offset, slice.next_offset))
    };
    assert_eq!(
        at(|request| request.text_offset = Some(5)),
        Ok((String::new(), 5, None))
    );
    assert_eq!(
        at(|request| request.byte_offset = Some(7)),
        Ok((String::new(), 7, None))
    );
    assert_eq!(
        at(|request| request.line = Some(2)),
        Ok(("b".into(), 4, None))
    );
    let past: [fn(&mut PageRequest); 4] = [
        |it| it.text_offset = Some(6),
        |it| it.text_offset = Some(2),
        |it| it.byte_offset = Some(8),
        |it| it.line = Some(3),
    ];
    assert!(past.into_iter().all(|set| at(set) == Err("invalid_offset")));
    let wrong: [fn(&mut PageRequest); 4] = [
        |it| it.max_bytes = Some(0),
        |it| it.max_bytes = Some(24_577),
        |it| (it.max_bytes, it.text_offset) = (Some(1), Some(1)),
        |it| it.verify = exhibit_review::Verification::Range,
    ];
    assert!(
        wrong
            .into_iter()
            .all(|set| at(set) == Err("invalid_argument"))
    );
}

#[test]
fn hits_open_by_line_and_by_both_offsets_in_any_encoding() {
    let text = format!(
        "{}needle 1\r\n{}needle 2 needle\n😀 needle 3",
        "é😀 hay\n".repeat(100_000),
        "€".repeat(800_000)
    );
    let wide = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(order)
            .collect::<Vec<u8>>()
    };
    for bytes in [
        text.clone().into_bytes(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
    ] {
        let (scene, id, blob) = stored("a.txt", &bytes);
        let search = Search::new("needle", false, false).unwrap();
        let matches = scene
            .workspace
            .search(
                &[(None, scene.workspace.publication(id).unwrap())],
                &search,
                0,
                9,
            )
            .unwrap();
        assert_eq!(
            matches
                .iter()
                .map(|found| found.hit.line)
                .collect::<Vec<_>>(),
            [100_001, 100_002, 100_003]
        );
        for (number, hit) in (1..).zip(matches.iter().map(|found| &found.hit)) {
            assert!(
                page(&scene, &blob, |request| request.text_offset =
                    Some(hit.text_offset))
                .unwrap()
                .data
                .starts_with(&format!("needle {number}"))
            );
            assert!(
                bytes[hit.byte_offset as usize..][..2].contains(&b'n')
                    && hit.text.contains(&format!("needle {number}"))
            );
        }
        assert_eq!(
            page(&scene, &blob, |request| request.line = Some(100_003))
                .unwrap()
                .data,
            "😀 needle 3"
        );
    }
}

#[test]
fn a_hit_is_a_line_that_matches() {
    let long = [&b"a"[..], &vec![b'b'; 3_000_000]].concat();
    let searches: [(&[u8], &str, usize); 5] = [
        (b"error \xe9 late", "error.*late", 1),
        (b"\xef\xbb\xbffirst", "^first", 1),
        (b"foo\nbar\n", r"foo\sbar", 0),
        (b"a\r\n\r\nb", "^$", 1),
        (&long, "^b{5}", 0),
    ];
    for (bytes, pattern, count) in searches {
        let (scene, id, _) = stored("a.txt", bytes);
        let sources = [(None, scene.workspace.publication(id).unwrap())];
        assert_eq!(
            scene
                .workspace
                .search(&sources, &Search::new(pattern, false, false).unwrap(), 0, 9)
                .unwrap()
                .len(),
            count,
            "{pattern}"
        );
    }
}

#[test]
fn pages_of_a_diff_join_to_the_whole() {
    let scene = Scene::new();
    let (review, findings) = scene.compare(
        &[("a.txt", "é old\n".repeat(3000).as_bytes())],
        &[("a.txt", "😀 new\n".repeat(3000).as_bytes())],
    );
    let (key, mut joined, mut next) = (&findings.files[0].key, String::new(), Some(0));
    while let Some(offset) = next {
        let slice = scene.workspace.text_changes(&review, key, offset).unwrap();
        (joined, next) = (joined + &slice.data, slice.next_offset);
    }
    assert!(
        joined
            == format!(
                "--- a/a.txt\n+++ b/a.txt\n@@ -1,3000 +1,3000 @@\n{}{}",
                "-é old\n".repeat(3000),
                "+😀 new\n".repeat(3000)
            )
    );
}
