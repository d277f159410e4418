//! XML text to elements that know their position. It knows no node type.

mod entities;
mod read;

use std::sync::Arc;

use crate::source::{Location, Source, Span, printable};

/// Text for an element or an attribute. XML cannot hold most control characters, nor the two
/// non-characters, not even as entities.
pub(crate) fn escaped(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// A parsed file. Elements lie in document order, and point into the source text.
#[derive(Debug)]
pub(crate) struct Document {
    source: Arc<Source>,
    /// Never empty.
    elements: Vec<ElementData>,
    attributes: Vec<AttributeData>,
}

#[derive(Debug)]
struct ElementData {
    name: Span,
    text: Span,
    attributes: std::ops::Range<u32>,
    /// The index after its last descendant.
    end: u32,
}

#[derive(Debug)]
struct AttributeData {
    name: Span,
    value: Span,
    /// The value, if entities make it differ from the source text.
    decoded: Option<Box<str>>,
}

impl Document {
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn root(&self) -> Element<'_> {
        self.element(0)
    }

    /// The element that [`Element::index`] came from.
    pub fn element(&self, index: u32) -> Element<'_> {
        Element {
            document: self,
            index,
        }
    }

    fn text(&self, span: Span) -> &str {
        &self.source.text()[span.range()]
    }
}

/// An element of a [`Document`].
#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    document: &'a Document,
    index: u32,
}

impl<'a> Element<'a> {
    fn data(self) -> &'a ElementData {
        &self.document.elements[self.index as usize]
    }

    pub fn index(self) -> u32 {
        self.index
    }

    pub fn name(self) -> &'a str {
        self.document.text(self.data().name)
    }

    /// Where its name is.
    pub fn location(self) -> Location {
        self.document.source.locate(self.data().name.range())
    }

    /// The text before its first child or comment, trimmed.
    pub fn text(self) -> String {
        let raw = self.document.text(self.data().text).trim();
        entities::decode(raw).unwrap_or_else(|| raw.into())
    }

    pub fn attributes(self) -> impl Iterator<Item = Attribute<'a>> + Clone + use<'a> {
        let (document, range) = (self.document, &self.data().attributes);
        let all = &document.attributes[range.start as usize..range.end as usize];
        all.iter().map(move |data| Attribute { document, data })
    }

    pub fn attribute(self, name: &str) -> Option<Attribute<'a>> {
        self.attributes().find(|attribute| attribute.name() == name)
    }

    /// How much of the file its attributes take up.
    pub fn attribute_bytes(self) -> usize {
        self.data().text.range().start - self.data().name.range().end
    }

    /// Which of its attributes `attribute` is.
    pub fn position_of(self, attribute: Attribute) -> u16 {
        let range = &self.data().attributes;
        let all = &self.document.attributes[range.start as usize..range.end as usize];
        all.partition_point(|data| data.name.range().start < attribute.data.name.range().start)
            as u16
    }

    /// The value of the named attribute.
    pub fn get(self, name: &str) -> Option<&'a str> {
        self.attribute(name).map(Attribute::value)
    }

    pub fn children(self) -> Children<'a> {
        Children {
            document: self.document,
            next: self.index + 1,
            end: self.data().end,
        }
    }

    /// Everything inside it, in document order.
    pub fn descendants(self) -> impl Iterator<Item = Element<'a>> + use<'a> {
        (self.index + 1..self.data().end).map(move |index| self.document.element(index))
    }

    /// Everything inside it, each with its depth; a child has depth 1.
    pub fn descendants_with_depth(self) -> impl Iterator<Item = (Element<'a>, usize)> + use<'a> {
        let mut open_until = Vec::new();
        self.descendants().map(move |element| {
            while open_until.pop_if(|end| *end <= element.index).is_some() {}
            open_until.push(element.data().end);
            (element, open_until.len())
        })
    }
}

/// The direct children of an element.
#[derive(Clone)]
pub(crate) struct Children<'a> {
    document: &'a Document,
    next: u32,
    end: u32,
}

impl<'a> Iterator for Children<'a> {
    type Item = Element<'a>;

    fn next(&mut self) -> Option<Element<'a>> {
        let child = (self.next < self.end).then(|| self.document.element(self.next))?;
        self.next = child.data().end;
        Some(child)
    }
}

/// An attribute of an [`Element`].
#[derive(Clone, Copy)]
pub(crate) struct Attribute<'a> {
    document: &'a Document,
    data: &'a AttributeData,
}

impl<'a> Attribute<'a> {
    pub fn name(self) -> &'a str {
        self.document.text(self.data.name)
    }

    pub fn value(self) -> &'a str {
        self.data
            .decoded
            .as_deref()
            .unwrap_or_else(|| self.document.text(self.data.value))
    }

    /// Where its name is.
    pub fn location(self) -> Location {
        self.document.source.locate(self.data.name.range())
    }

    pub fn value_location(self) -> Location {
        self.document.source.locate(self.data.value.range())
    }

    /// Where a part of [`Self::value`] is, allowing for entities before it.
    pub fn locate(self, bytes: std::ops::Range<usize>) -> Location {
        let raw = self.document.text(self.data.value);
        let [start, end] = [bytes.start, bytes.end].map(|at| entities::raw_offset(raw, at));
        self.value_location().narrow(start..end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Document, crate::source::Diagnostic> {
        Document::parse(Source::new("t.xml", text)?)
    }

    #[test]
    fn values_are_decoded_leniently_and_keep_their_positions() {
        let document = parse("<a>\n<b c='1 &lt; 2 && x<&#65;&no;'>hi</b><d/></a>").unwrap();
        let b = document.root().children().next().unwrap();
        let c = b.attribute("c").unwrap();
        assert_eq!((c.value(), b.text().as_str()), ("1 < 2 && x<A&no;", "hi"));
        assert_eq!(c.locate(4..5).to_string(), "t.xml:2:14");
        assert_eq!(
            document
                .root()
                .children()
                .map(Element::name)
                .collect::<Vec<_>>(),
            ["b", "d"]
        );
    }

    #[test]
    fn malformed_xml_is_refused_where_it_goes_wrong() {
        for (text, place) in [
            ("<a>\n<b></a>", "t.xml:2:4"),
            ("<a>\n <b>", "t.xml:2:3"),
            ("<a b=1/>", "t.xml:1:6"),
            ("<a b='1' b='2'/>", "t.xml:1:10"),
            ("<a><!-- x", "t.xml:1:4"),
            ("words", "t.xml:1:1"),
        ] {
            assert_eq!(
                parse(text).unwrap_err().location().unwrap().to_string(),
                place,
                "{text}"
            );
        }
    }
}
