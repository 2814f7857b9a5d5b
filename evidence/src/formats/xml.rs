//! XML as runners write it: with control characters, stray ampersands, or no end.
//!
//! Only the five predefined entities and character references are resolved. A DTD is never read.

use std::borrow::Cow;
use std::cell::Cell;

use quick_xml::Reader;
use quick_xml::errors::Error;
use quick_xml::events::{BytesStart, Event};

use super::report::Report;
use crate::GapCode;
use crate::limits::{self, Limit};

/// A reference is no longer than this, with its `&` and its `;`.
const MAX_REFERENCE_BYTES: usize = 12;

pub(super) struct Element<'a> {
    start: BytesStart<'a>,
    pub children: Box<[Element<'a>]>,
    pub text: Box<str>,
    /// Whether its end tag was seen.
    pub closed: bool,
    /// Attributes are parsed only when they are asked for, so only then is this found out.
    malformed: Cell<bool>,
}

impl<'a> Element<'a> {
    pub(super) fn name(&self) -> &str {
        self.start.local_name().into_inner()
    }

    pub(super) fn attribute(&self, name: &str) -> Option<String> {
        let [value] = self.attributes([name]);
        value
    }

    /// The values of these attributes, in one pass over the tag.
    pub(super) fn attributes<const N: usize>(&self, names: [&str; N]) -> [Option<String>; N] {
        let mut values = [const { None }; N];
        for attribute in self.start.attributes().with_checks(false) {
            let Ok(attribute) = attribute else {
                self.malformed.set(true);
                break;
            };
            let key = attribute.key.into_inner();
            if let Some(index) = names.iter().position(|name| *name == key) {
                values[index] = Some(unescape(&unix_lines(&attribute.value)).into_owned());
            }
        }
        values
    }

    /// The children with this name.
    pub(super) fn all<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s Element<'a>> {
        self.children
            .iter()
            .filter(move |child| child.name() == name)
    }

    /// What is inside the children named `list`.
    pub(super) fn items_of<'s>(&'s self, list: &'s str) -> impl Iterator<Item = &'s Element<'a>> {
        self.all(list).flat_map(|list| &list.children)
    }

    /// The first descendant along this path of names.
    pub(super) fn at(&self, path: &[&str]) -> Option<&Self> {
        let mut element = self;
        for name in path {
            element = element
                .children
                .iter()
                .find(|child| child.name() == *name)?;
        }
        Some(element)
    }

    /// The text of the first descendant along this path of names, or nothing.
    pub(super) fn text_at(&self, path: &[&str]) -> &str {
        self.at(path).map_or("", |element| &element.text)
    }

    fn has_malformed_attributes(&self) -> bool {
        self.malformed.get() || self.children.iter().any(Self::has_malformed_attributes)
    }
}

/// An element whose end tag is still to come.
struct OpenElement<'a> {
    start: BytesStart<'a>,
    text: String,
    /// Where its children start among the tree's finished elements.
    first_child: usize,
}

/// A document as far as it has been parsed.
struct Tree<'a> {
    /// Outermost first.
    open: Vec<OpenElement<'a>>,
    /// The top-level elements, and then the children of each of `open` in turn. So no element has a list that must grow.
    finished: Vec<Element<'a>>,
    case_name: &'static str,
    element_count: usize,
    case_count: usize,
}

impl<'a> Tree<'a> {
    fn new(case_name: &'static str) -> Self {
        Self {
            open: Vec::new(),
            finished: Vec::new(),
            case_name,
            element_count: 0,
            case_count: 0,
        }
    }

    fn add(&mut self, event: Event<'a>) -> Result<(), Limit> {
        match event {
            Event::Start(start) => self.open_element(start)?,
            Event::End(_) => self.close_element(),
            Event::Empty(start) => {
                self.open_element(start)?;
                self.close_element();
            }
            Event::Text(text) if self.is_indentation(&text) => {}
            Event::Text(text) => self.add_text(&unix_lines(&text)),
            Event::CData(data) => self.add_text(&unix_lines(&data)),
            Event::GeneralRef(name) => self.add_text(&unescape(&format!("&{};", &*name))),
            _ => {}
        }
        Ok(())
    }

    /// Indentation between elements is most of the text in a report, and means nothing.
    fn is_indentation(&self, text: &str) -> bool {
        let follows_text = self.open.last().is_some_and(|open| !open.text.is_empty());
        !follows_text && text.trim_ascii().is_empty()
    }

    fn add_text(&mut self, text: &str) {
        if let Some(innermost) = self.open.last_mut() {
            innermost.text.push_str(text);
        }
    }

    fn open_element(&mut self, start: BytesStart<'a>) -> Result<(), Limit> {
        self.element_count += 1;
        if start.local_name().into_inner() == self.case_name {
            self.case_count += 1;
        }
        self.open.push(OpenElement {
            start,
            text: String::new(),
            first_child: self.finished.len(),
        });
        limits::XML_ELEMENTS.check(self.element_count)?;
        limits::CASES.check(self.case_count)?;
        limits::DEPTH.check(self.open.len())
    }

    fn close_element(&mut self) {
        if let Some(open) = self.open.pop() {
            self.finish_element(open, true);
        }
    }

    fn finish_element(&mut self, open: OpenElement<'a>, closed: bool) {
        let children = self.finished.drain(open.first_child..).collect();
        self.finished.push(Element {
            start: open.start,
            children,
            text: open.text.into(),
            closed,
            malformed: Cell::new(false),
        });
    }

    /// The top-level elements, of which there are several where reports were written end to end. Those that never
    /// closed are in their places.
    fn finish(mut self) -> Box<[Element<'a>]> {
        while let Some(unclosed) = self.open.pop() {
            self.finish_element(unclosed, false);
        }
        self.finished.into()
    }
}

/// Parses as much of `document` as can be, hands each top-level element to `read_root`, and notes in
/// `report` what could not be. At most the limit of cases may be named `case_name`.
pub(super) fn read(
    document: &str,
    case_name: &'static str,
    report: &mut Report,
    read_root: fn(&Element, &mut Report),
) -> Result<(), Limit> {
    let roots = parse(document, case_name, report)?;
    for root in &roots {
        read_root(root, report);
    }
    if roots.iter().any(Element::has_malformed_attributes) {
        report.gap(GapCode::BrokenReport, "has attributes that cannot be read");
    }
    Ok(())
}

fn parse<'a>(
    document: &'a str,
    case_name: &'static str,
    report: &mut Report,
) -> Result<Box<[Element<'a>]>, Limit> {
    let mut reader = Reader::from_str(document);
    reader.config_mut().allow_dangling_amp = true;
    let mut tree = Tree::new(case_name);
    let fault = loop {
        match reader.read_event() {
            Ok(Event::Eof) => break None,
            Ok(event) => tree.add(event)?,
            Err(error) => break Some(error),
        }
    };
    match fault {
        None if tree.open.is_empty() => {}
        None | Some(Error::Syntax(_)) => report.cut_short(),
        Some(error) => {
            let line = line_number(document, reader.error_position() as usize);
            report.gap(
                GapCode::BrokenReport,
                format!("cannot be read past line {line}: {error}"),
            );
        }
    }
    Ok(tree.finish())
}

/// The line that the byte at `offset` is on, counting from 1.
fn line_number(document: &str, offset: usize) -> usize {
    let before = &document.as_bytes()[..offset.min(document.len())];
    memchr::memchr_iter(b'\n', before).count() + 1
}

fn unix_lines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").into()
    } else {
        text.into()
    }
}

/// Resolves references, and leaves as it is whatever only looks like one. Unlike a strict parser it
/// takes `&#27;`, and surrogate pairs written as two references.
pub fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('&') {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find('&') {
        plain.push_str(&rest[..at]);
        let (character, after) = split_character(&rest[at..]).unwrap_or(('&', &rest[at + 1..]));
        plain.push(character);
        rest = after;
    }
    plain.push_str(rest);
    plain.into()
}

/// The character that one or two references at the start of `text` stand for, and what follows them.
fn split_character(text: &str) -> Option<(char, &str)> {
    let (code, rest) = split_reference(text)?;
    if let Some(character) = char::from_u32(code) {
        return Some((character, rest));
    }
    if let Some((second, after_pair)) = split_reference(rest)
        && let Some(character) = join_surrogates(code, second)
    {
        return Some((character, after_pair));
    }
    Some((char::REPLACEMENT_CHARACTER, rest))
}

fn join_surrogates(high: u32, low: u32) -> Option<char> {
    let units = [u16::try_from(high).ok()?, u16::try_from(low).ok()?];
    char::decode_utf16(units).next()?.ok()
}

/// The code of the reference that `text` starts with, and what follows it.
fn split_reference(text: &str) -> Option<(u32, &str)> {
    let end = text
        .bytes()
        .take(MAX_REFERENCE_BYTES)
        .position(|byte| byte == b';')?;
    let code = match text[..end].strip_prefix('&')? {
        "lt" => '<'.into(),
        "gt" => '>'.into(),
        "amp" => '&'.into(),
        "quot" => '"'.into(),
        "apos" => '\''.into(),
        name => {
            let number = name.strip_prefix('#')?;
            match number.strip_prefix(['x', 'X']) {
                Some(hex) => u32::from_str_radix(hex, 16).ok()?,
                None => number.parse().ok()?,
            }
        }
    };
    Some((code, &text[end + 1..]))
}
