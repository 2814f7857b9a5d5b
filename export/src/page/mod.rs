//! The shell of `report.html`: one page that needs no network. Evidence reaches it only as JSON, and
//! its script sets that only as text.
//!
//! A page verifies as its data in any released shell. Each stays in `RELEASED_SHELLS` as a hash, and needs no code.

mod data;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use sha2::{Digest, Sha256};

pub use data::Heading;
pub(crate) use data::*;

use crate::media::media_type_at;

const HTML: &str = include_str!("page.html");

const STYLES: &[&str] = &[
    include_str!("style/base.css"),
    include_str!("style/layout.css"),
    include_str!("style/content.css"),
    include_str!("style/viewer.css"),
];

/// Each module comes after those that it imports.
const MODULES: &[&str] = &[
    include_str!("script/data.js"),
    include_str!("script/dom.js"),
    include_str!("script/address.js"),
    include_str!("script/progress.js"),
    include_str!("script/search.js"),
    include_str!("script/list.js"),
    include_str!("script/overview.js"),
    include_str!("script/panes.js"),
    include_str!("script/viewer.js"),
    include_str!("script/server.js"),
    include_str!("script/evidence.js"),
    include_str!("script/history.js"),
    include_str!("script/decision.js"),
    include_str!("script/finding.js"),
    include_str!("script/reader.js"),
    include_str!("script/browse.js"),
    include_str!("script/main.js"),
];

/// The SHA-256 of each released page without its data and images.
const RELEASED_SHELLS: &[&str] =
    &["d95983734ae4c187dbfed91f893c35932a91c191985cf91f235d628e6a8122ee"];

const DATA_START: &str = r#"<script id="data" type="application/json">"#;
const IMAGES_START: &str = r#"<script id="images" type="application/json">"#;

/// How many bytes of images a single file holds. In base64 they take a third more.
const MAX_EMBEDDED_BYTES: u64 = 30_000_000;

static STYLE: LazyLock<String> = LazyLock::new(|| STYLES.concat());

/// The modules in one scope, where they need no imports. That takes no bundler.
static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let lines = MODULES
        .iter()
        .flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
});

/// JSON with no `<`, so that nothing in it can close the element that holds it.
pub(crate) fn to_data(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("a page is plain data");
    json.replace('<', "\\u003c")
}

impl Page<'_> {
    pub(crate) fn to_html(&self) -> String {
        // The data goes in last, so that nothing in it is taken for a placeholder.
        HTML.replace("{{policy}}", &security_policy(self.live.is_some()))
            .replace("/*{{style}}*/", &STYLE)
            .replace("/*{{script}}*/", &SCRIPT)
            .replace("{{data}}", &to_data(self))
    }
}

/// Allows the page its own style and script, the images beside it and its own server, and nothing else.
fn security_policy(is_live: bool) -> String {
    let style_hash = STANDARD.encode(Sha256::digest(&*STYLE));
    let script_hash = STANDARD.encode(Sha256::digest(&*SCRIPT));
    let sources = if is_live {
        "img-src 'self' data:; media-src 'self'; connect-src 'self'"
    } else {
        "img-src 'self' file: data:"
    };
    format!(
        "default-src 'none'; {sources}; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; \
         base-uri 'none'; form-action 'none'"
    )
}

/// `page` with as many of the images at `paths` in it as fit. `read` gives one, unless it has more than so many bytes.
pub(crate) fn with_images<E>(
    page: &str,
    paths: &[String],
    mut read: impl FnMut(&str, u64) -> Result<Option<Vec<u8>>, E>,
) -> Result<String, E> {
    let mut room = MAX_EMBEDDED_BYTES;
    let mut images = BTreeMap::new();
    for path in paths {
        if !images.contains_key(path)
            && let Some(bytes) = read(path, room)?
        {
            room -= bytes.len() as u64;
            images.insert(
                path,
                format!(
                    "data:{};base64,{}",
                    media_type_at(path),
                    STANDARD.encode(bytes)
                ),
            );
        }
    }
    Ok(page.replacen(
        IMAGES_START,
        &format!("{IMAGES_START}{}", to_data(&images)),
        1,
    ))
}

/// Whether the page `theirs` has the data and images of the page `ours`, in a shell that some release wrote.
pub(crate) fn has_same_data_in_released_shell(theirs: &str, ours: &str) -> bool {
    let (Some(theirs), Some(ours)) = (SplitPage::of(theirs), SplitPage::of(ours)) else {
        return false;
    };
    theirs.contents == ours.contents && RELEASED_SHELLS.contains(&theirs.shell_hash.as_str())
}

struct SplitPage<'a> {
    shell_hash: String,
    contents: Vec<&'a str>,
}

impl<'a> SplitPage<'a> {
    fn of(page: &'a str) -> Option<Self> {
        let mut shell = Sha256::new();
        let mut contents = Vec::new();
        let mut rest = page;
        for opening in [DATA_START, IMAGES_START] {
            let (before, inside) = rest.split_at(rest.find(opening)? + opening.len());
            let (content, after) = inside.split_at(inside.find('<')?);
            shell.update(before);
            contents.push(content);
            rest = after;
        }
        shell.update(rest);
        Some(Self {
            shell_hash: hex::encode(shell.finalize()),
            contents,
        })
    }
}

/// The page of a server whose project has no review.
pub fn page_without_review(root: &str) -> String {
    Page::empty(Some(root)).to_html()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(title: &str) -> String {
        let mut page = Page::empty(None);
        page.title = title.into();
        page.to_html()
    }

    fn with_image(page: &str, bytes: usize) -> String {
        let paths = ["a.png".to_owned(), "b.png".to_owned()];
        with_images(page, &paths, |_, room| {
            Ok::<_, ()>((bytes as u64 <= room).then(|| vec![0; bytes]))
        })
        .unwrap()
    }

    #[test]
    fn the_present_shell_is_listed_as_released() {
        let hash = SplitPage::of(&page("")).unwrap().shell_hash;
        assert!(RELEASED_SHELLS.contains(&hash.as_str()), "add {hash}");
    }

    #[test]
    fn a_page_needs_the_same_data_and_images_and_a_released_shell() {
        let ours = with_image(&page("1 new <failure>"), 1);
        assert!(has_same_data_in_released_shell(&ours, &ours));
        assert!(!has_same_data_in_released_shell(
            &with_image(&page("No change"), 1),
            &ours
        ));
        assert!(!has_same_data_in_released_shell(
            &with_image(&page("1 new <failure>"), 2),
            &ours
        ));

        let scripted = ours.replace("</body>", "<script></script></body>");
        assert!(!has_same_data_in_released_shell(&scripted, &ours));
    }

    #[test]
    fn a_single_file_holds_the_first_images_that_fit() {
        let page = with_image(&page(""), 16_000_000);
        assert!(page.contains(r#""a.png":"data:image/png;base64,AAAA"#));
        assert!(!page.contains("b.png"));
    }
}
