//! XML as runners write it: with control characters, stray ampersands, or no end.
//!
//! Only the five predefined entities and character references are resolved. A DTD is never read.

use std::borrow::Cow;
use std::cell::Cell;

use quick_xml::Reader;
use quick_xml::errors::Error;
use quick_xml::events::{BytesStart, Event};

use super::Report;
use crate::limits::{self, Limit};

pub(super) struct Element<'a> {
    start: BytesStart<'a>,
    pub children: Vec<Element<'a>>,
    pub text: String,
    /// Whether its end tag was seen.
    pub closed: bool,
    malformed: Cell<bool>,
}

impl<'a> Element<'a> {
    fn new(start: BytesStart<'a>, closed: bool) -> Self {
        Self {
            start,
            children: Vec::new(),
            text: String::new(),
            closed,
            malformed: Cell::new(false),
        }
    }

    pub(super) fn name(&self) -> &str {
        self.start.local_name().into_inner()
    }

    /// The values of these attributes, in one pass over the tag.
    pub(super) fn attributes<const N: usize>(&self, names: [&str; N]) -> [Option<String>; N] {
        let mut values = [const { None }; N];
        for attribute in self.start.attributes().with_checks(false) {
            let Ok(attribute) = attribute else {
                self.malformed.set(true);
                break;
            };
            if let Some(index) = names
                .iter()
                .position(|name| *name == attribute.key.into_inner())
            {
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

    /// The first descendant along this path of names.
    pub(super) fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |element, name| {
            element.children.iter().find(|child| child.name() == *name)
        })
    }

    fn has_malformed_attributes(&self) -> bool {
        self.malformed.get() || self.children.iter().any(Self::has_malformed_attributes)
    }
}

/// Parses as much of `document` as can be, hands its top-level elements to `read`, and notes in
/// `report` what could not be. At most the limit of cases may be named `case_name`.
pub(super) fn read(
    document: &str,
    case_name: &str,
    report: &mut Report,
    read: impl FnOnce(&[Element], &mut Report),
) -> Result<(), Limit> {
    let mut reader = Reader::from_str(document);
    reader.config_mut().allow_dangling_amp = true;
    // The bottom of the stack stands for the document, which may hold several reports end to end.
    let mut open = vec![Element::new(BytesStart::new("document"), false)];
    let close = |open: &mut Vec<Element<'_>>, closed| {
        if let Some(element) = open.pop() {
            let depth = open.len();
            open[depth - 1].children.push(Element { closed, ..element });
        }
    };
    let (mut elements, mut cases) = (0, 0);
    let fault = loop {
        let depth = open.len();
        let top = &mut open[depth - 1];
        let (start, closed) = match reader.read_event() {
            Ok(Event::Start(start)) => (start, false),
            Ok(Event::Empty(start)) => (start, true),
            Ok(Event::End(_)) if depth > 1 => {
                close(&mut open, true);
                continue;
            }
            Ok(Event::Eof) => break None,
            Err(error) => break Some(error),
            Ok(event) => {
                match event {
                    // Indentation between elements is most of the text in a report, and means nothing.
                    Event::Text(text) if top.text.is_empty() && text.trim_ascii().is_empty() => {}
                    Event::Text(text) => top.text.push_str(&unix_lines(&text)),
                    Event::CData(data) => top.text.push_str(&unix_lines(&data)),
                    Event::GeneralRef(name) => {
                        top.text.push_str(&unescape(&format!("&{};", &*name)))
                    }
                    _ => {}
                }
                continue;
            }
        };
        let element = Element::new(start, closed);
        elements += 1;
        cases += usize::from(element.name() == case_name);
        limits::XML_ELEMENTS
            .check(elements)
            .and(limits::CASES.check(cases))
            .and(limits::DEPTH.check(depth))?;
        if closed {
            top.children.push(element)
        } else {
            open.push(element)
        }
    };
    match fault {
        Some(Error::Syntax(_)) => report.cut_short(),
        Some(error) => {
            let line = document
                .as_bytes()
                .iter()
                .take(reader.error_position() as usize)
                .filter(|byte| **byte == b'\n')
                .count()
                + 1;
            report.gap(
                crate::GapCode::BrokenReport,
                format!("cannot be read past line {line}: {error}"),
            );
        }
        None if open.len() > 1 => report.cut_short(),
        None => {}
    }
    while open.len() > 1 {
        close(&mut open, false);
    }
    read(&open[0].children, report);
    if open[0].has_malformed_attributes() {
        report.gap(
            crate::GapCode::BrokenReport,
            "has attributes that cannot be read",
        );
    }
    Ok(())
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
    fn reference(text: &str) -> Option<(u32, &str)> {
        let end = text.bytes().take(12).position(|byte| byte == b';')?;
        let code = match text.strip_prefix('&')?.get(..end - 1)? {
            "lt" => '<'.into(),
            "gt" => '>'.into(),
            "amp" => '&'.into(),
            "quot" => '"'.into(),
            "apos" => '\''.into(),
            name => match name.strip_prefix('#')?.strip_prefix(['x', 'X']) {
                Some(hex) => u32::from_str_radix(hex, 16).ok()?,
                None => name[1..].parse().ok()?,
            },
        };
        Some((code, &text[end + 1..]))
    }
    if !text.contains('&') {
        return text.into();
    }
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find('&') {
        plain.push_str(&rest[..at]);
        let (mut code, mut after) = reference(&rest[at..]).unwrap_or(('&'.into(), &rest[at + 1..]));
        if let (0xd800..0xdc00, Some((low @ 0xdc00..0xe000, after_pair))) = (code, reference(after))
        {
            (code, after) = (
                0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00),
                after_pair,
            );
        }
        plain.push(char::from_u32(code).unwrap_or('\u{fffd}'));
        rest = after;
    }
    (plain + rest).into()
}
