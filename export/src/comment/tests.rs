//! Hostile text against an independent GitHub-flavoured renderer.

use comrak::nodes::NodeValue;
use proptest::prelude::*;

use super::{authored, markdown};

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
    let extension = &mut options.extension;
    (
        extension.table,
        extension.autolink,
        extension.strikethrough,
        extension.tasklist,
    ) = (true, true, true, true);
    (extension.math_dollars, extension.footnotes) = (true, true);
    comrak::parse_document(&comrak::Arena::new(), markdown, &options)
        .descendants()
        .map(|node| node.data.borrow().value.clone())
        .collect()
}

fn ends_with_sentinel(nodes: &[NodeValue]) -> bool {
    matches!(nodes, [.., NodeValue::Heading(_), NodeValue::Text(text)] if text == "end")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn evidence_is_only_ever_text(text in hostile()) {
        let document = format!("- x {} y: {}\n\n{}\n\n# end", markdown::code(&text), markdown::prose(&text), markdown::block("text", &text, 9));
        prop_assert!(!document.contains(['\x1b', '\u{202e}', '\r', '\0']), "{:?}", document);
        let nodes = nodes(&document);
        prop_assert!(ends_with_sentinel(&nodes), "{document}");
        let shape: Vec<_> = nodes.iter().filter(|node| !matches!(node, NodeValue::Text(_) | NodeValue::Code(_))).map(NodeValue::xml_node_name).collect();
        prop_assert_eq!(shape, ["document", "list", "item", "paragraph", "code_block", "heading"], "{}", document);
        for node in &nodes {
            prop_assert!(!matches!(node, NodeValue::Text(text) if text.contains(['@', '#', '$']) || text.contains(":tada:") || text.contains("GH-")), "{document}");
        }
    }

    #[test]
    fn authored_text_has_no_html_or_images_and_closes_what_it_opens(text in hostile()) {
        let document = authored::blocks(&text).join("\n\n") + "\n\n# end";
        let nodes = nodes(&document);
        prop_assert!(ends_with_sentinel(&nodes), "{document}");
        for node in nodes {
            prop_assert!(!matches!(&node, NodeValue::HtmlBlock(_) | NodeValue::HtmlInline(_) | NodeValue::Image(_)), "{document}");
            prop_assert!(!matches!(&node, NodeValue::Link(link) if link.url.starts_with("javascript")), "{document}");
        }
    }
}

#[test]
fn authored_text_keeps_its_formatting() {
    let source = "Raises **shipping** to `590`, see [why](https://example.com/a_b).\n\n1. one\n2. *two*\n\n```js\nlet a = 1 < 2;\n```\n\n> quoted ~~old~~";
    assert_eq!(authored::blocks(source).join("\n\n"), source);
    assert_eq!(
        authored::blocks("<b>bold</b> ![alt](https://example.com/x.png)"),
        ["&lt;b>bold&lt;/b> alt"]
    );
}
