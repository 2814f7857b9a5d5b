//! The text that is posted: the bundle's comment, worded again from what was verified, for one forge.

use std::collections::BTreeSet;
use std::ops::Range;

use exhibit_cas::ErrorCode;
use pulldown_cmark::{Event, Options as Extensions, Parser, Tag, TagEnd};

use super::images::Addresses;
use super::target::Kind;
use super::{Error, Options, Result};
use crate::contents::{Contents, is_media_url};
use crate::markdown::code;
use crate::verify::Reviewed;
use crate::worded::MARKER;

/// What is kept free for the lines that posting adds, apart from the page's address.
const ADDED_CHARS: usize = 600;
const MAX_NAME_BYTES: usize = 60;

/// It shows as nothing, and ends a mention.
const WORD_JOINER: char = '\u{2060}';

const UNSIGNED: &str = "> **Unsigned.** The pull request's own code made this review, so it is only its author's word.";

pub(super) struct Draft {
    kind: Kind,
    /// Without its marker, and with the bundle's paths for its images.
    markdown: String,
    marker: String,
    media_url: Option<String>,
    page_url: Option<String>,
    is_untrusted: bool,
}

/// An image in a comment's text.
pub(super) struct Shown {
    pub address: String,
    span: Range<usize>,
}

/// What only looks like an image, inside code, is none.
pub(super) fn images_in(markdown: &str) -> Vec<Shown> {
    let mut images = Vec::new();
    for (event, span) in Parser::new_ext(markdown, Extensions::ENABLE_TABLES).into_offset_iter() {
        if let Event::Start(Tag::Image { dest_url, .. }) = event {
            images.push(Shown {
                address: dest_url.into_string(),
                span,
            });
        }
    }
    images
}

impl Draft {
    pub(super) fn new(
        reviewed: &Reviewed,
        options: &Options,
        kind: Kind,
        is_untrusted: bool,
    ) -> Result<Self> {
        let Some((template, layout, annotations)) = &reviewed.wording else {
            return Err(Error::new(
                ErrorCode::NewerFormat,
                "a later release made the bundle, so post it with that one",
            ));
        };
        if options
            .page_url
            .as_ref()
            .is_some_and(|url| !is_media_url(url))
        {
            return Err(Error::invalid(
                "`--page-url` is not an http or https URL with special characters percent-encoded",
            ));
        }
        // A stranger's addresses would be shown as ours.
        let mut layout = layout.clone();
        let media_url = layout.media_url.take().filter(|_| !is_untrusted);
        let own_page = layout.page_url.take().filter(|_| !is_untrusted);
        let page_url = options.page_url.clone().or(own_page);

        let most = if kind == Kind::GitHub {
            65_536
        } else {
            1_000_000
        };
        let room = most - ADDED_CHARS - page_url.as_ref().map_or(0, String::len);
        layout.max_comment_chars = layout.max_comment_chars.min(room);
        let comment = template.comment(&Contents {
            review: &reviewed.review,
            findings: &reviewed.findings,
            approvals: &reviewed.approvals,
            annotations,
            layout: &layout,
        });
        let mut markdown = without_mentions(
            comment
                .markdown
                .trim_end()
                .trim_end_matches(MARKER)
                .trim_end(),
        );
        if is_untrusted {
            markdown = with_links_as_code(&markdown);
        }
        Ok(Self {
            markdown,
            marker: marker_for(options.name.as_deref())?,
            kind,
            media_url,
            page_url,
            is_untrusted,
        })
    }

    /// How its text ends.
    pub(super) fn marker(&self) -> &str {
        &self.marker
    }

    pub(super) fn media_url(&self) -> Option<&str> {
        self.media_url.as_deref()
    }

    /// The paths, in the bundle, of the images that it shows.
    pub(super) fn images(&self) -> Vec<String> {
        let paths: BTreeSet<String> = self
            .own_images()
            .into_iter()
            .map(|image| image.address)
            .collect();
        paths.into_iter().collect()
    }

    fn own_images(&self) -> Vec<Shown> {
        let mut images = images_in(&self.markdown);
        images.retain(|image| {
            image
                .address
                .strip_prefix("media/")
                .is_some_and(|name| !name.contains(['/', '\\']))
        });
        images
    }

    /// An image that has no address is left out.
    pub(super) fn finish(&self, addresses: &Addresses) -> String {
        let mut text = self.markdown.clone();
        let mut lacks_images = false;
        for image in self.own_images().into_iter().rev() {
            let replacement = match addresses.get(&image.address) {
                Some(address) => text[image.span.clone()].replace(&image.address, address),
                None => {
                    lacks_images = true;
                    "*(image)*".into()
                }
            };
            text.replace_range(image.span, &replacement);
        }

        let page_line = match (&self.page_url, lacks_images) {
            (Some(url), true) => Some(format!(
                "The images could not be posted. [The review's page]({url}) has them."
            )),
            (Some(url), false) => Some(format!("[Open the review]({url})")),
            (None, true) => {
                Some("The images could not be posted. The bundle's `report.html` has them.".into())
            }
            (None, false) => None,
        };
        let label = self.is_untrusted.then(|| UNSIGNED.to_owned());
        let parts = [label, Some(text), page_line, Some(self.marker.clone())];
        let whole = Vec::from_iter(parts.into_iter().flatten()).join("\n\n");
        if self.kind == Kind::GitLab {
            return without_quick_actions(&whole);
        }
        whole
    }
}

fn marker_for(name: Option<&str>) -> Result<String> {
    let Some(name) = name else {
        return Ok(MARKER.into());
    };
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if !is_plain || name.is_empty() || name.len() > MAX_NAME_BYTES {
        return Err(Error::invalid(format!(
            "`--name` must have 1 to {MAX_NAME_BYTES} letters, digits, dots, hyphens or underscores"
        )));
    }
    Ok(MARKER.replace(" -->", &format!(":{name} -->")))
}

/// GitLab obeys a line such as `/approve`, with the token's authority. Some versions do so inside a long fence.
fn without_quick_actions(markdown: &str) -> String {
    let mut text = String::new();
    for line in markdown.replace('\r', "").split_inclusive('\n') {
        let first_word = line.split(char::is_whitespace).next().unwrap_or_default();
        if first_word
            .strip_prefix('/')
            .is_some_and(|name| !name.contains('/'))
        {
            text.push(' ');
        }
        text.push_str(line);
    }
    text
}

/// A stranger's link could pass for ours, so it is shown with its address and leads nowhere.
fn with_links_as_code(markdown: &str) -> String {
    let mut links: Vec<Range<usize>> = Vec::new();
    for (event, span) in Parser::new_ext(markdown, Extensions::ENABLE_TABLES).into_offset_iter() {
        if matches!(event, Event::Start(Tag::Link { .. }))
            && links.last().is_none_or(|last| last.end <= span.start)
        {
            links.push(span);
        }
    }
    let mut text = markdown.to_owned();
    for span in links.into_iter().rev() {
        text.replace_range(span.clone(), &format!(" {} ", code(&markdown[span])));
    }
    text
}

/// Evidence is in code already. The author's own words could still call somebody, in the token's name and at each push.
fn without_mentions(markdown: &str) -> String {
    let mut ends = Vec::new();
    let mut is_in_code = false;
    for (event, span) in Parser::new_ext(markdown, Extensions::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            Event::Text(text) if !is_in_code && *text == *"@" => ends.push(span.end),
            Event::Text(text) if !is_in_code && *text == markdown[span.clone()] => {
                // After a letter it is part of an address.
                let signs = text.match_indices('@').filter(|(at, _)| {
                    !text[..*at].ends_with(|before: char| before.is_ascii_alphanumeric())
                });
                ends.extend(signs.map(|(at, _)| span.start + at + 1));
            }
            _ => {}
        }
    }
    let mut quiet = markdown.to_owned();
    for end in ends.into_iter().rev() {
        quiet.insert(end, WORD_JOINER);
    }
    quiet
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_mention_is_left_and_code_and_addresses_are_untouched() {
        let quiet =
            without_mentions("@a (@b/c) \\@d &#64;e **@f** g@h.example `@i`\n\n```\n@j\n```");
        assert_eq!(
            quiet.replace(WORD_JOINER, "^"),
            "@^a (@^b/c) \\@^d &#64;^e **@^f** g@h.example `@i`\n\n```\n@j\n```"
        );
    }
}
