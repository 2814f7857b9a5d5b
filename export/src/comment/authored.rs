//! An author's own Markdown, parsed and written again.
//!
//! Only what this module writes reaches the comment, so no raw HTML, image or unclosed fence does,
//! whatever another parser would have made of the source.

use exhibit_evidence::text::{clip, visible};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::markdown::{code_within, fenced};

const MAX_BYTES: usize = 20_000;
const MAX_DEPTH: usize = 24;

/// An element that is open, and what has been written inside it.
struct Open<'a> {
    tag: Option<Tag<'a>>,
    text: String,
    children: u64,
}

/// The top-level blocks of `source`.
pub(super) fn blocks(source: &str) -> Vec<String> {
    let source = visible(&clip(source, MAX_BYTES), true);
    let (mut blocks, mut stack) = (
        Vec::new(),
        vec![Open {
            tag: None,
            text: String::new(),
            children: 0,
        }],
    );
    let parser = Parser::new_ext(
        &source,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS,
    );
    for event in pulldown_cmark::TextMergeStream::new(parser) {
        let in_table = stack
            .iter()
            .any(|open| matches!(open.tag, Some(Tag::Table(_))));
        let closed = if let Event::End(_) = event {
            stack.pop()
        } else {
            None
        };
        let depth = stack.len();
        let Some(open) = stack.last_mut().filter(|_| depth <= MAX_DEPTH) else {
            return vec![fenced("text", &source)];
        };
        match event {
            Event::Start(tag) => stack.push(Open {
                tag: Some(tag),
                text: String::new(),
                children: 0,
            }),
            Event::End(_) => closed.into_iter().for_each(|closed| open.absorb(closed)),
            Event::Text(text) | Event::Html(text)
                if matches!(open.tag, Some(Tag::CodeBlock(_) | Tag::HtmlBlock)) =>
            {
                open.text.push_str(&text)
            }
            Event::Text(text) | Event::InlineHtml(text) => open.write_text(&visible(&text, false)),
            // In a table, a pipe ends the cell even inside a code span.
            Event::Code(text) if in_table && text.contains('|') => open.write_text(&text),
            Event::Code(text) => open.text.extend([
                if open.text.ends_with('`') { " " } else { "" },
                &code_within(&text, MAX_BYTES),
            ]),
            Event::SoftBreak | Event::HardBreak
                if matches!(open.tag, Some(Tag::Paragraph | Tag::Item)) =>
            {
                open.text.push('\n')
            }
            Event::SoftBreak | Event::HardBreak => open.text.push(' '),
            Event::Rule => open.add_block("***"),
            Event::TaskListMarker(is_done) => {
                open.text.push_str(if is_done { "[x] " } else { "[ ] " })
            }
            _ => {}
        }
        if let [root] = &mut stack[..] {
            blocks.extend(
                Some(std::mem::take(&mut root.text).trim().to_owned())
                    .filter(|block| !block.is_empty()),
            );
        }
    }
    blocks
}

impl Open<'_> {
    fn add_block(&mut self, block: &str) {
        self.text.extend([
            if self.text.is_empty() || self.text.ends_with("\n\n") {
                ""
            } else {
                "\n\n"
            },
            block.trim(),
            "\n\n",
        ]);
    }

    fn absorb(
        &mut self,
        Open {
            tag,
            text,
            children,
        }: Open,
    ) {
        let indented = |first: &str, rest: &str| {
            format!("{first}{}", text.trim().replace('\n', &format!("\n{rest}")))
        };
        self.children += 1;
        match tag {
            // The comment's own headings go down to the fourth level.
            Some(Tag::Heading { .. }) => {
                self.add_block(&format!("##### {}", text.replace('\n', " ")))
            }
            Some(Tag::BlockQuote(_)) => self.add_block(&indented("> ", "> ")),
            Some(Tag::CodeBlock(CodeBlockKind::Fenced(language)))
                if language.chars().all(|c| c.is_ascii_alphanumeric()) =>
            {
                self.add_block(&fenced(&language, &text))
            }
            Some(Tag::CodeBlock(_) | Tag::HtmlBlock) => self.add_block(&fenced("text", &text)),
            Some(Tag::Item) => {
                let marker = if let Some(Tag::List(Some(first))) = self.tag {
                    format!("{}. ", (first + self.children - 1).min(999_999))
                } else {
                    "- ".into()
                };
                self.text
                    .extend([&indented(&marker, &" ".repeat(marker.len())), "\n"]);
            }
            Some(Tag::TableCell) => self.text.extend(["| ", &text, " "]),
            Some(Tag::TableHead) => {
                self.text
                    .extend([&text, "|\n", &"|---".repeat(children as usize), "|\n"])
            }
            Some(Tag::TableRow) => self.text.extend([&text, "|\n"]),
            Some(Tag::Emphasis) => self.text.extend(["*", &text, "*"]),
            Some(Tag::Strong) => self.text.extend(["**", &text, "**"]),
            Some(Tag::Strikethrough) => self.text.extend(["~~", &text, "~~"]),
            Some(Tag::Link { dest_url, .. }) if is_plain_url(&dest_url) => {
                // An exclamation mark before a link would make it an image.
                if self.text.ends_with('!') {
                    self.text.push(' ');
                }
                self.text.extend(["[", &text, "](", &dest_url, ")"]);
            }
            Some(Tag::Link { .. } | Tag::Image { .. }) if self.text.ends_with(['!', '`']) => {
                self.text.extend([" ", &text])
            }
            Some(Tag::Link { .. } | Tag::Image { .. }) => self.text.push_str(&text),
            _ => self.add_block(&text),
        }
    }

    fn write_text(&mut self, text: &str) {
        let is_link_text = matches!(self.tag, Some(Tag::Link { .. }));
        for word in text.split_inclusive(' ') {
            let url = word.trim_end_matches([' ', '.', ',', ')']);
            let rest = if is_plain_url(url) && !is_link_text {
                self.text.extend(["<", url, ">"]);
                &word[url.len()..]
            } else {
                word
            };
            for (at, character) in rest.char_indices() {
                let (line, after) = (
                    self.text.rsplit('\n').next().unwrap_or_default(),
                    &rest[at + character.len_utf8()..],
                );
                let is_markup = match character {
                    '\\' | '`' | '*' | '[' | ']' | '~' | '|' | '$' => true,
                    '_' => {
                        !(line.ends_with(char::is_alphanumeric)
                            && after.starts_with(char::is_alphanumeric))
                    }
                    '#' | '-' | '+' | '=' | '>' => line.trim().is_empty(),
                    // Left alone, GitHub would take all up to the next space for an address, escapes and backticks too.
                    '.' | ')' => {
                        line.ends_with("www")
                            || (!line.is_empty() && line.bytes().all(|byte| byte.is_ascii_digit()))
                    }
                    ':' => after.starts_with("//"),
                    _ => false,
                };
                match character {
                    '<' => self.text.push_str("&lt;"),
                    '&' if after.starts_with(|c: char| c != ' ') => self.text.push_str("&amp;"),
                    ' ' if line.is_empty() => {}
                    _ => self
                        .text
                        .extend(is_markup.then_some('\\').into_iter().chain([character])),
                }
            }
        }
    }
}

fn is_plain_url(url: &str) -> bool {
    let rest = ["https://", "http://"]
        .iter()
        .find_map(|scheme| url.strip_prefix(scheme));
    rest.is_some_and(|rest| {
        !rest.is_empty()
            && rest
                .chars()
                .all(|c| c.is_alphanumeric() || "-._~:/?#@!&+,;=%".contains(c))
    })
}
