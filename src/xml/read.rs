//! Builds a [`Document`] from quick-xml's events.

use std::sync::Arc;

use quick_xml::{
    Reader,
    errors::{Error, IllFormedError},
    events::{BytesStart, Event, attributes::AttrError},
};

use super::{AttributeData, Document, ElementData, entities};
use crate::source::{Diagnostic, Source, Span};

const MAX_DEPTH: usize = 500;
const MAX_ELEMENTS: usize = 1_000_000;
const MAX_ATTRIBUTES: usize = 1000;

impl Document {
    pub fn parse(source: Arc<Source>) -> Result<Self, Diagnostic> {
        let text_owner = source.clone();
        let mut reader = Reader::from_str(text_owner.text());
        reader.config_mut().allow_dangling_amp = true;
        let mut document = Self {
            source,
            elements: Vec::new(),
            attributes: Vec::new(),
        };
        let mut open: Vec<usize> = Vec::new();
        // Whether nothing but text has followed the latest start tag.
        let mut in_leading_text = false;
        loop {
            let event = reader.read_event().map_err(|error| {
                document.malformed(&error, reader.error_position() as usize, open.last())
            })?;
            let position = reader.buffer_position() as usize;
            match &event {
                Event::Start(tag) | Event::Empty(tag) => {
                    document.add_element(tag, position, open.len())?;
                    in_leading_text = matches!(event, Event::Start(_));
                    open.extend(in_leading_text.then_some(document.elements.len() - 1));
                }
                Event::Text(_) | Event::GeneralRef(_) => {
                    if let Some(element) = document.elements.last_mut().filter(|_| in_leading_text)
                    {
                        element.text = Span::new(element.text.range().start..position);
                    }
                }
                Event::End(_) => {
                    in_leading_text = false;
                    if let Some(closed) = open.pop() {
                        document.elements[closed].end = document.elements.len() as u32;
                    }
                }
                Event::Eof => return document.finish(open.last()),
                _ => in_leading_text = false,
            }
        }
    }

    /// Where a slice of the source lies in it: quick-xml gives attributes no position.
    fn span_of(&self, slice: &str) -> Span {
        let start = slice
            .as_ptr()
            .addr()
            .wrapping_sub(self.source.text().as_ptr().addr());
        match slice.is_empty() && start > self.source.text().len() {
            true => Span::default(),
            false => Span::new(start..start + slice.len()),
        }
    }

    fn add_element(
        &mut self,
        tag: &BytesStart,
        end: usize,
        depth: usize,
    ) -> Result<(), Diagnostic> {
        let name = self.span_of(tag.name().0);
        let past_limit = |document: &Self, code, message: String, help| {
            Err(Diagnostic::error(code, message)
                .at(document.source.locate(name.range()))
                .help(help))
        };
        if depth >= MAX_DEPTH {
            let message = format!("elements nest deeper than the limit of {MAX_DEPTH} levels");
            return past_limit(self, "too-deep", message, "flatten the tree");
        }
        if self.elements.len() == MAX_ELEMENTS {
            let message = format!("the file has more than the limit of {MAX_ELEMENTS} elements");
            return past_limit(self, "too-many-nodes", message, "use loops and subtrees");
        }
        let first = self.attributes.len();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| self.bad_attribute(&error, name))?;
            if self.attributes.len() - first == MAX_ATTRIBUTES {
                let message =
                    format!("an element has more than the limit of {MAX_ATTRIBUTES} attributes");
                return past_limit(
                    self,
                    "too-many-attributes",
                    message,
                    "pass a whole message instead",
                );
            }
            self.attributes.push(AttributeData {
                name: self.span_of(attribute.key.0),
                value: self.span_of(&attribute.value),
                decoded: entities::decode(&attribute.value).map(Into::into),
            });
        }
        self.elements.push(ElementData {
            name,
            text: Span::new(end..end),
            attributes: first as u32..self.attributes.len() as u32,
            end: self.elements.len() as u32 + 1,
        });
        Ok(())
    }

    fn finish(mut self, unclosed: Option<&usize>) -> Result<Self, Diagnostic> {
        if let Some(&index) = unclosed {
            let element = self.element(index as u32);
            let name = element.name();
            return Err(
                Diagnostic::error("malformed-xml", format!("<{name}> is never closed"))
                    .at(element.location())
                    .help(format!("add </{name}>, or end the tag with `/>`")),
            );
        }
        if self.elements.is_empty() {
            return Err(
                Diagnostic::error("malformed-xml", "there is no XML element in this file")
                    .at(self.source.locate(0..0))
                    .help("a tree file starts with <root BTCPP_format=\"4\">"),
            );
        }
        self.elements.shrink_to_fit();
        self.attributes.shrink_to_fit();
        Ok(self)
    }

    fn malformed(&self, error: &Error, at: usize, open: Option<&usize>) -> Diagnostic {
        let help = match (error, open) {
            (Error::IllFormed(IllFormedError::MismatchedEndTag { .. }), Some(&index)) => {
                let element = self.element(index as u32);
                let (name, line) = (element.name(), element.location().line());
                format!("<{name}> on line {line} is still open: add </{name}>, or end it with `/>`")
            }
            _ => "look for a missing quote, `>` or `-->` from here on".into(),
        };
        Diagnostic::error("malformed-xml", error.to_string())
            .at(self.source.locate(at..at + 1))
            .help(help)
    }

    fn bad_attribute(&self, error: &AttrError, tag: Span) -> Diagnostic {
        const FORM: &str = "write name=\"value\", with plain double quotes";
        let (offset, message, help) = match *error {
            AttrError::Duplicated(at, _) => {
                (at, "this attribute is given twice", "keep one of them")
            }
            AttrError::UnquotedValue(at) => (at, "this value is not in quotes", FORM),
            AttrError::ExpectedQuote(at, _) => (at, "a closing quote is missing", FORM),
            AttrError::ExpectedName(at)
            | AttrError::ExpectedEq(at)
            | AttrError::ExpectedValue(at) => (
                at,
                "this attribute is incomplete, or a quote or `>` is missing before it",
                FORM,
            ),
        };
        let at = tag.range().start + offset;
        Diagnostic::error("malformed-xml", message)
            .at(self.source.locate(at..at + 1))
            .help(help)
    }
}
