//! Hostile text against an independent GitHub-flavoured renderer.

use comrak::nodes::NodeValue;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{authored, block, code, prose};

const PIECES: &[&str] = &[
    "`",
    "``",
    "```",
    "~~~",
    "\n",
    "\n\n",
    "\r",
    " ",
    "    ",
    "|",
    "\\",
    "*",
    "**",
    "_",
    "!",
    "[",
    "]",
    "(",
    ")",
    "<",
    ">",
    "&",
    "#",
    "- ",
    "1. ",
    "> ",
    "=",
    "a",
    "é",
    "</details>",
    "<img src=x>",
    "<script>",
    "<!--",
    "&lt;b&gt;",
    "&#10;",
    "@name",
    "#12",
    "GH-7",
    "$x$",
    ":tada:",
    "www.",
    "www.a.com",
    "http://a.b/",
    "a@b.cd",
    "![i](http://a.b/i.png)",
    "[l](http://a.b)",
    "[j](javascript:x)",
    "[r]: http://a.b\n",
    "|a|b|\n|-|-|\n",
    "\x1b[31m",
    "\u{202e}",
    "\0",
    "- [x] ",
    "[^1]",
    "https:``//a.``b/",
    "GH``-7",
];

fn hostile() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..14).prop_map(|pieces| pieces.concat())
}

fn nodes(markdown: &str) -> Vec<NodeValue> {
    let mut options = comrak::Options::default();
    options.extension.table = true;
    options.extension.autolink = true;
    options.extension.strikethrough = true;
    options.extension.tasklist = true;
    options.extension.math_dollars = true;
    options.extension.footnotes = true;
    comrak::parse_document(&comrak::Arena::new(), markdown, &options)
        .descendants()
        .map(|node| node.data.borrow().value.clone())
        .collect()
}

/// Ends each document. It is a heading only if all that came before it was closed.
const SENTINEL: &str = "# end";

fn ends_with_sentinel(nodes: &[NodeValue]) -> bool {
    matches!(nodes, [.., NodeValue::Heading(_), NodeValue::Text(text)] if text == "end")
}

/// The names of the nodes that are neither text nor a code span.
fn structure(nodes: &[NodeValue]) -> Vec<&'static str> {
    nodes
        .iter()
        .filter(|node| !matches!(node, NodeValue::Text(_) | NodeValue::Code(_)))
        .map(NodeValue::xml_node_name)
        .collect()
}

/// Whether GitHub could find a mention, an issue, mathematics or an emoji in it.
fn is_live_text(node: &NodeValue) -> bool {
    let NodeValue::Text(text) = node else {
        return false;
    };
    text.contains(['@', '#', '$']) || text.contains(":tada:") || text.contains("GH-")
}

fn is_html_or_image(node: &NodeValue) -> bool {
    matches!(
        node,
        NodeValue::HtmlBlock(_) | NodeValue::HtmlInline(_) | NodeValue::Image(_)
    )
}

fn is_script_link(node: &NodeValue) -> bool {
    matches!(node, NodeValue::Link(link) if link.url.starts_with("javascript"))
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn evidence_is_only_ever_text(text in hostile()) {
        let span = code(&text);
        let sentence = prose(&text);
        let fence = block("text", &text, 9);
        let document = format!("- x {span} y: {sentence}\n\n{fence}\n\n{SENTINEL}");
        prop_assert!(!document.contains(['\x1b', '\u{202e}', '\r', '\0']), "{:?}", document);

        let nodes = nodes(&document);
        let expected = ["document", "list", "item", "paragraph", "code_block", "heading"];
        prop_assert!(ends_with_sentinel(&nodes), "{document}");
        prop_assert_eq!(structure(&nodes), expected, "{}", document);
        prop_assert!(!nodes.iter().any(is_live_text), "{document}");
    }

    #[test]
    fn authored_text_has_no_html_or_images_and_closes_what_it_opens(text in hostile()) {
        let blocks = authored::blocks(&text).join("\n\n");
        let document = format!("{blocks}\n\n{SENTINEL}");

        let nodes = nodes(&document);
        prop_assert!(ends_with_sentinel(&nodes), "{document}");
        prop_assert!(!nodes.iter().any(is_html_or_image), "{document}");
        prop_assert!(!nodes.iter().any(is_script_link), "{document}");
    }
}

#[test]
fn authored_text_keeps_its_formatting() {
    let source = "Raises **shipping** to `590`, see [why](https://example.com/a_b).\n\n\
        1. one\n2. *two*\n\n\
        ```js\nlet a = 1 < 2;\n```\n\n\
        > quoted ~~old~~";
    assert_eq!(authored::blocks(source).join("\n\n"), source);
    assert_eq!(
        authored::blocks("<b>bold</b> ![alt](https://example.com/x.png)"),
        ["&lt;b>bold&lt;/b> alt"]
    );
}
