//! An author's own Markdown, parsed and written again.
//!
//! Only what this module writes reaches the comment, so no raw HTML, image or unclosed fence does,
//! whatever another parser would have made of the source.

use std::mem;

use exhibit_evidence::text::{clip, visible};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream};

use super::{code_within, fenced};

const MAX_BYTES: usize = 20_000;

/// A source that nests deeper is shown as plain text.
const MAX_DEPTH: usize = 24;

const MAX_ITEM_NUMBER: u64 = 999_999;

/// The top-level blocks of `source`.
pub(crate) fn blocks(source: &str) -> Vec<String> {
    let source = visible(&clip(source, MAX_BYTES), true);
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;

    let mut blocks = Vec::new();
    let mut stack = Stack::default();
    for event in TextMergeStream::new(Parser::new_ext(&source, options)) {
        match event {
            Event::End(_) => stack.close(),
            _ if stack.open.len() >= MAX_DEPTH => return vec![fenced("text", &source)],
            Event::Start(tag) => stack.open(tag),
            leaf => stack.write(leaf),
        }
        if let Some(block) = stack.take_finished_block() {
            blocks.push(block);
        }
    }
    blocks
}

/// The document, and the elements that are open in it.
#[derive(Default)]
struct Stack<'a> {
    root: Element<'a>,
    /// The outermost first.
    open: Vec<Element<'a>>,
}

impl<'a> Stack<'a> {
    fn innermost(&mut self) -> &mut Element<'a> {
        self.open.last_mut().unwrap_or(&mut self.root)
    }

    fn open(&mut self, tag: Tag<'a>) {
        self.open.push(Element {
            tag: Some(tag),
            ..Element::default()
        });
    }

    fn close(&mut self) {
        if let Some(closed) = self.open.pop() {
            self.innermost().absorb(closed);
        }
    }

    /// Writes an event that neither opens nor closes an element.
    fn write(&mut self, event: Event) {
        let in_table = self
            .open
            .iter()
            .any(|element| matches!(element.tag, Some(Tag::Table(_))));
        let element = self.innermost();
        match event {
            Event::Text(text) | Event::Html(text) if element.is_verbatim() => {
                element.text.push_str(&text);
            }
            Event::Text(text) | Event::InlineHtml(text) => {
                element.write_text(&visible(&text, false));
            }
            // In a table, a pipe ends the cell even inside a code span.
            Event::Code(text) if in_table && text.contains('|') => element.write_text(&text),
            Event::Code(text) => element.write_code(&text),
            Event::SoftBreak | Event::HardBreak => element.write_break(),
            Event::Rule => element.add_block("***"),
            Event::TaskListMarker(true) => element.text.push_str("[x] "),
            Event::TaskListMarker(false) => element.text.push_str("[ ] "),
            _ => {}
        }
    }

    fn take_finished_block(&mut self) -> Option<String> {
        if !self.open.is_empty() {
            return None;
        }
        let text = mem::take(&mut self.root.text);
        match text.trim() {
            "" => None,
            block => Some(block.to_owned()),
        }
    }
}

/// An element, and what has been written inside it.
#[derive(Default)]
struct Element<'a> {
    /// The document itself has none.
    tag: Option<Tag<'a>>,
    text: String,
    children: u64,
}

impl Element<'_> {
    /// Whether its text will go into a fence, where nothing needs escaping.
    fn is_verbatim(&self) -> bool {
        matches!(self.tag, Some(Tag::CodeBlock(_) | Tag::HtmlBlock))
    }

    /// Writes a child that has been closed.
    fn absorb(&mut self, child: Element) {
        self.children += 1;
        let text = child.text.as_str();
        match child.tag {
            Some(Tag::Heading { .. }) => {
                // The comment's own headings go down to the fourth level.
                self.add_block(&format!("##### {}", text.replace('\n', " ")));
            }
            Some(Tag::BlockQuote(_)) => self.add_block(&prefix_lines(text, "> ", "> ")),
            Some(Tag::CodeBlock(CodeBlockKind::Fenced(language)))
                if language.chars().all(|c| c.is_ascii_alphanumeric()) =>
            {
                self.add_block(&fenced(&language, text));
            }
            Some(Tag::CodeBlock(_) | Tag::HtmlBlock) => self.add_block(&fenced("text", text)),
            Some(Tag::Item) => self.add_item(text),
            Some(Tag::TableCell) => self.text.extend(["| ", text, " "]),
            Some(Tag::TableHead) => {
                let rule = "|---".repeat(child.children as usize);
                self.text.extend([text, "|\n", &rule, "|\n"]);
            }
            Some(Tag::TableRow) => self.text.extend([text, "|\n"]),
            Some(Tag::Emphasis) => self.text.extend(["*", text, "*"]),
            Some(Tag::Strong) => self.text.extend(["**", text, "**"]),
            Some(Tag::Strikethrough) => self.text.extend(["~~", text, "~~"]),
            Some(Tag::Link { dest_url, .. }) if is_plain_url(&dest_url) => {
                // An exclamation mark before a link would make it an image.
                self.separate_from(&['!']);
                self.text.extend(["[", text, "](", &dest_url, ")"]);
            }
            Some(Tag::Link { .. } | Tag::Image { .. }) => {
                // Only its text is kept, which may itself start with a link or a code span.
                self.separate_from(&['!', '`']);
                self.text.push_str(text);
            }
            _ => self.add_block(text),
        }
    }

    /// Writes a space, if the text so far ends in one of `endings`.
    fn separate_from(&mut self, endings: &[char]) {
        if self.text.ends_with(endings) {
            self.text.push(' ');
        }
    }

    fn add_block(&mut self, block: &str) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push_str("\n\n");
        }
        self.text.push_str(block.trim());
        self.text.push_str("\n\n");
    }

    /// Writes the latest child of a list.
    fn add_item(&mut self, text: &str) {
        let marker = match self.tag {
            Some(Tag::List(Some(first_number))) => {
                let number = first_number + self.children - 1;
                format!("{}. ", number.min(MAX_ITEM_NUMBER))
            }
            _ => "- ".into(),
        };
        let indent = " ".repeat(marker.len());
        self.text.push_str(&prefix_lines(text, &marker, &indent));
        self.text.push('\n');
    }

    fn write_code(&mut self, text: &str) {
        // Two code spans that touched would run their fences together.
        self.separate_from(&['`']);
        self.text.push_str(&code_within(text, MAX_BYTES));
    }

    fn write_break(&mut self) {
        match self.tag {
            Some(Tag::Paragraph | Tag::Item) => self.text.push('\n'),
            _ => self.text.push(' '),
        }
    }

    /// Writes text with its markup escaped, and its plain addresses as links.
    fn write_text(&mut self, text: &str) {
        let is_link_text = matches!(self.tag, Some(Tag::Link { .. }));
        for word in text.split_inclusive(' ') {
            let url = word.trim_end_matches([' ', '.', ',', ')']);
            if is_plain_url(url) && !is_link_text {
                self.text.extend(["<", url, ">"]);
                self.write_escaped(&word[url.len()..]);
            } else {
                self.write_escaped(word);
            }
        }
    }

    fn write_escaped(&mut self, word: &str) {
        for (at, character) in word.char_indices() {
            let line = self.text.rsplit('\n').next().unwrap_or_default();
            let after = &word[at + character.len_utf8()..];
            match character {
                '<' => self.text.push_str("&lt;"),
                '&' if after.starts_with(|c: char| c != ' ') => self.text.push_str("&amp;"),
                // Spaces that start a line could make it a block of code.
                ' ' if line.is_empty() => {}
                _ => {
                    if is_markup(line, character, after) {
                        self.text.push('\\');
                    }
                    self.text.push(character);
                }
            }
        }
    }
}

/// Whether `character` could be markup, given the `line` so far and the rest of its word.
fn is_markup(line: &str, character: char, after: &str) -> bool {
    match character {
        '\\' | '`' | '*' | '[' | ']' | '~' | '|' | '$' => true,
        '_' => {
            let is_inside_word =
                line.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
            !is_inside_word
        }
        '#' | '-' | '+' | '=' | '>' => line.trim().is_empty(),
        // After `www`, or before `//`, GitHub would take all up to the next space for an address,
        // escapes and backticks too.
        '.' | ')' => line.ends_with("www") || is_item_number(line),
        ':' => after.starts_with("//"),
        _ => false,
    }
}

fn is_item_number(line: &str) -> bool {
    !line.is_empty() && line.bytes().all(|byte| byte.is_ascii_digit())
}

/// `text` with `first` before its first line, and `rest` before each of the others.
fn prefix_lines(text: &str, first: &str, rest: &str) -> String {
    let lines = text.trim().replace('\n', &format!("\n{rest}"));
    format!("{first}{lines}")
}

/// Whether it is an http or https address, with nothing in it that could end a link.
fn is_plain_url(url: &str) -> bool {
    let Some(rest) = url.strip_prefix("https://").or(url.strip_prefix("http://")) else {
        return false;
    };
    !rest.is_empty()
        && rest
            .chars()
            .all(|c| c.is_alphanumeric() || "-._~:/?#@!&+,;=%".contains(c))
}
