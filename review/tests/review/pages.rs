//! Paging and searching originals.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use exhibit_cas::Id;
use exhibit_review::{Blob, Content, Hit, PageRequest, Search, Slice, Verification};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::scene::Scene;

const FRAME_BYTES: usize = 256 * 1024;

/// Characters of each length, and ones that JSON escapes.
const TEXT_PIECES: &[&str] = &["a", "é", "€", "😀", "\r\n", "\u{feff}", "\"", "\x01"];

/// Bytes that start, continue and break UTF-8 sequences.
const FAULTY_PIECES: &[u8] = &[b'a', 0x80, 0xc3, 0xe2, 0x82, 0xf0, 0x9f];

/// The one file of a run.
struct StoredFile {
    scene: Scene,
    run_id: Id,
    blob: Blob,
}

impl StoredFile {
    fn new(name: &str, bytes: &[u8]) -> Self {
        let scene = Scene::new();
        let run_id = scene.record(&[(name, bytes)]);
        let publication = scene.workspace.publication(run_id).unwrap();
        let blob = publication.blob(name).unwrap();
        Self {
            scene,
            run_id,
            blob,
        }
    }

    /// A page, or the code of its error.
    fn page(&self, configure: impl Fn(&mut PageRequest)) -> Result<Slice, &'static str> {
        let mut request = PageRequest::default();
        configure(&mut request);
        let workspace = &self.scene.workspace;
        let page = workspace
            .page(&self.blob, &request)
            .map_err(|error| error.code())?;
        if request.max_bytes.is_none() {
            assert!(serde_json::to_vec(&page).unwrap().len() < 9800);
        }
        let (Content::Text(slice) | Content::Binary(slice)) = page.content;
        Ok(slice)
    }

    fn join_text_pages(&self) -> String {
        let mut text = String::new();
        let mut units = 0;
        let mut next = Some(0);
        while let Some(offset) = next {
            let slice = self
                .page(|request| request.text_offset = Some(offset))
                .unwrap();
            let page_units = slice.data.encode_utf16().count() as u64;
            assert_eq!(offset, units);
            assert_eq!(slice.offset, offset);
            assert!(page_units <= 6144);
            text.push_str(&slice.data);
            units += page_units;
            next = slice.next_offset;
        }
        text
    }

    fn join_byte_pages(&self, max_bytes: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut next = Some(0);
        while let Some(offset) = next {
            let slice = self
                .page(|request| {
                    request.byte_offset = Some(offset);
                    request.max_bytes = Some(max_bytes);
                })
                .unwrap();
            bytes.extend(BASE64.decode(slice.data).unwrap());
            next = slice.next_offset;
        }
        bytes
    }

    fn search(&self, pattern: &str) -> Vec<Hit> {
        let workspace = &self.scene.workspace;
        let sources = [(None, workspace.publication(self.run_id).unwrap())];
        let search = Search::new(pattern, false, false).unwrap();
        let matches = workspace.search(&sources, &search, 0, 9).unwrap();
        matches.into_iter().map(|found| found.hit).collect()
    }
}

/// Sizes around nothing, one page, one frame and two.
fn boundary_size() -> impl Strategy<Value = usize> {
    prop_oneof![
        0..3_usize,
        6140..6150_usize,
        FRAME_BYTES - 3..FRAME_BYTES + 4,
        2 * FRAME_BYTES - 3..2 * FRAME_BYTES + 4
    ]
}

fn few_repeatable_cases() -> ProptestConfig {
    ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

// These compare with `==`, so that a failure does not print half a megabyte twice.
proptest! {
    #![proptest_config(few_repeatable_cases())]

    #[test]
    fn byte_pages_join_to_the_original(
        size in boundary_size(),
        max_bytes in 1..=24_576_u64,
        seed in any::<u8>(),
    ) {
        let bytes: Vec<u8> = (0..size).map(|at| (at * at / 7) as u8 ^ seed).collect();
        // Only a tiny file can be read a byte at a time in good time.
        let max_bytes = if size < 3 { 1 } else { max_bytes.max(500) };
        let file = StoredFile::new("a.bin", &bytes);
        prop_assert!(file.join_byte_pages(max_bytes) == bytes);
    }

    #[test]
    fn text_pages_join_to_the_original(
        size in boundary_size(),
        pieces in vec(select(TEXT_PIECES), 1..6),
    ) {
        let motif = pieces.concat();
        let text = motif.repeat(size.div_ceil(motif.len()));
        let file = StoredFile::new("a.txt", text.as_bytes());
        prop_assert!(file.join_text_pages() == text);
    }

    #[test]
    fn faulty_text_pages_as_the_whole_decodes(motif in vec(select(FAULTY_PIECES), 1..8)) {
        let bytes = motif.repeat(5000);
        let file = StoredFile::new("a.txt", &bytes);
        prop_assert!(file.join_text_pages() == String::from_utf8_lossy(&bytes));
        let first_page = file.page(|_| {}).unwrap();
        prop_assert_eq!(first_page.lossy, str::from_utf8(&bytes).is_err());
    }
}

#[test]
fn an_offset_at_the_end_is_an_empty_page_and_any_other_wrong_one_is_refused() {
    let file = StoredFile::new("a.txt", "a😀\nb".as_bytes());

    let assert_last_page = |configure: fn(&mut PageRequest), data: &str, offset: u64| {
        let slice = file.page(configure).unwrap();
        assert_eq!(slice.data, data);
        assert_eq!(slice.offset, offset);
        assert_eq!(slice.next_offset, None);
    };
    assert_last_page(|request| request.text_offset = Some(5), "", 5);
    assert_last_page(|request| request.byte_offset = Some(7), "", 7);
    assert_last_page(|request| request.line = Some(2), "b", 4);

    let wrong_offsets: [fn(&mut PageRequest); 4] = [
        |request| request.text_offset = Some(6),
        |request| request.text_offset = Some(2),
        |request| request.byte_offset = Some(8),
        |request| request.line = Some(3),
    ];
    for configure in wrong_offsets {
        assert_eq!(file.page(configure).unwrap_err(), "invalid_offset");
    }

    let wrong_arguments: [fn(&mut PageRequest); 4] = [
        |request| request.max_bytes = Some(0),
        |request| request.max_bytes = Some(24_577),
        |request| {
            request.max_bytes = Some(1);
            request.text_offset = Some(1);
        },
        |request| request.verify = Verification::Range,
    ];
    for configure in wrong_arguments {
        assert_eq!(file.page(configure).unwrap_err(), "invalid_argument");
    }
}

fn utf16_with_bom(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    marked.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn hits_open_by_line_and_by_both_offsets_in_any_encoding() {
    let text = format!(
        "{}needle 1\r\n{}needle 2 needle\n😀 needle 3",
        "é😀 hay\n".repeat(100_000),
        "€".repeat(800_000)
    );
    for bytes in [
        text.as_bytes().to_vec(),
        utf16_with_bom(&text, u16::to_le_bytes),
        utf16_with_bom(&text, u16::to_be_bytes),
    ] {
        let file = StoredFile::new("a.txt", &bytes);
        let hits = file.search("needle");
        let lines: Vec<u64> = hits.iter().map(|hit| hit.line).collect();
        assert_eq!(lines, [100_001, 100_002, 100_003]);

        for (number, hit) in (1..).zip(&hits) {
            let needle = format!("needle {number}");
            let page = file.page(|request| request.text_offset = Some(hit.text_offset));
            assert!(page.unwrap().data.starts_with(&needle));
            // In big-endian UTF-16, the letter is the second byte.
            let first_two_bytes = &bytes[hit.byte_offset as usize..][..2];
            assert!(first_two_bytes.contains(&b'n'));
            assert!(hit.text.contains(&needle));
        }

        let last_line = file.page(|request| request.line = Some(100_003)).unwrap();
        assert_eq!(last_line.data, "😀 needle 3");
    }
}

#[test]
fn a_search_gives_no_more_matches_than_its_limit() {
    let file = StoredFile::new("a.txt", b"needle\nneedle\n");
    let workspace = &file.scene.workspace;
    let sources = [(None, workspace.publication(file.run_id).unwrap())];
    let search = Search::new("needle", false, false).unwrap();
    for limit in 0..=2 {
        let matches = workspace.search(&sources, &search, 0, limit).unwrap();
        assert_eq!(matches.len(), limit);
    }
}

#[test]
fn a_hit_is_a_line_that_matches() {
    let count_hits =
        |bytes: &[u8], pattern: &str| StoredFile::new("a.txt", bytes).search(pattern).len();
    assert_eq!(count_hits(b"error \xe9 late", "error.*late"), 1);
    assert_eq!(count_hits(b"\xef\xbb\xbffirst", "^first"), 1);
    assert_eq!(count_hits(b"foo\nbar\n", r"foo\sbar"), 0);
    assert_eq!(count_hits(b"a\r\n\r\nb", "^$"), 1);

    let long_line = format!("a{}", "b".repeat(3_000_000));
    assert_eq!(count_hits(long_line.as_bytes(), "^b{5}"), 0);
}

#[test]
fn pages_of_a_diff_join_to_the_whole() {
    let scene = Scene::new();
    let compared = scene.compare(
        &[("a.txt", "é old\n".repeat(3000).as_bytes())],
        &[("a.txt", "😀 new\n".repeat(3000).as_bytes())],
    );
    let key = &compared.findings.files[0].key;

    let mut joined = String::new();
    let mut next = Some(0);
    while let Some(offset) = next {
        let slice = scene
            .workspace
            .text_changes(&compared.review, key, offset)
            .unwrap();
        joined.push_str(&slice.data);
        next = slice.next_offset;
    }
    let expected = format!(
        "--- a/a.txt\n+++ b/a.txt\n@@ -1,3000 +1,3000 @@\n{}{}",
        "-é old\n".repeat(3000),
        "+😀 new\n".repeat(3000)
    );
    assert!(joined == expected);
}
