//! A YAML document as a tree, with its aliases and merge keys resolved, within limits.

use std::{borrow::Cow, rc::Rc};

use base64::{Engine, prelude::BASE64_STANDARD};
use foldhash::{HashMap, HashSet};
use granit_parser::{ErrorKind, Event, Parser, StrInput, StructureStyle, Tag};

use super::{
    error::{Error, Problem},
    scalar::Meaning,
};
use crate::source::{MAX_FILE_BYTES, Span};

pub(super) const MAX_DEPTH: usize = 32;
/// Counted after aliases are expanded.
pub(super) const MAX_VALUES: usize = 100_000;

pub(super) struct Node {
    /// A list or a map is placed at its start.
    pub span: Span,
    pub content: Content,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(_, Meaning::Null))
    }
}

pub(super) type Entry = (Rc<Node>, Rc<Node>);

pub(super) enum Content {
    Scalar(String, Meaning),
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

/// What a node costs each time that an alias repeats it.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
    depth: usize,
}

/// An empty file holds a null.
pub(super) fn parse(text: &str) -> Result<Rc<Node>, Error> {
    let mut builder = Builder {
        text,
        events: Parser::new_from_str(text),
        anchors: HashMap::default(),
        total: Size::default(),
    };
    let root = builder.node(0, false)?;
    while let Some(further) = builder.node(0, false)? {
        if !further.is_null() {
            return Err(Error::at(further.span, Problem::SecondDocument));
        }
    }
    Ok(root.unwrap_or_else(|| {
        let content = Content::Scalar(String::new(), Meaning::Null);
        let span = Span::default();
        Rc::new(Node { span, content })
    }))
}

struct Builder<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, (Rc<Node>, Size)>,
    /// Of all so far, but for the depth, which is the greatest within the current node.
    total: Size,
}

impl<'a> Builder<'a> {
    /// With its place and that of its tag. Nothing at the end of a list, a map or the file.
    fn event(&mut self) -> Result<Option<(Event<'a>, Span, Option<Span>)>, Error> {
        for event in &mut self.events {
            let (event, span) = event.map_err(|error| {
                let start = error.marker().byte_offset().unwrap_or_default();
                let problem = match error.kind() {
                    ErrorKind::RecursionLimitExceeded => Problem::TooLarge,
                    ErrorKind::UnknownAnchor => Problem::UnknownAnchor,
                    ErrorKind::UnclosedFlowCollection { .. }
                    | ErrorKind::MismatchedFlowCollectionEnd { .. }
                    | ErrorKind::UnclosedQuotedScalar => Problem::Unclosed(error.info()),
                    _ => Problem::Syntax(error.info()),
                };
                Error::at(Span::new(start..start + 1), problem)
            })?;
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ if !event.is_node() => {}
                _ => {
                    let bytes =
                        |span: granit_parser::Span| Span::new(span.byte_range().unwrap_or(0..0));
                    let tag = span.tag_span().map(bytes);
                    return Ok(Some((event, bytes(span), tag)));
                }
            }
        }
        Ok(None)
    }

    fn count(&mut self, values: usize, bytes: usize, depth: usize) -> Result<(), Problem> {
        let total = &mut self.total;
        total.values += values;
        total.bytes += bytes;
        total.depth = total.depth.max(depth);
        match total.values > MAX_VALUES || total.bytes > MAX_FILE_BYTES || depth > MAX_DEPTH {
            true => Err(Problem::TooLarge),
            false => Ok(()),
        }
    }

    /// YAML joins an item that is indented too far to the one above, as ` - ` and its text.
    fn check_item(&self, item: Span) -> Result<(), Error> {
        let typed = self.text.get(item.range()).unwrap_or_default();
        for (at, _) in typed.match_indices('\n') {
            let line = typed[at + 1..].trim_start_matches([' ', '\t']);
            if matches!(line.as_bytes(), [b'-'] | [b'-', b' ' | b'\n', ..]) {
                let dash = item.range().end - line.len();
                return Err(Error::at(Span::new(dash..dash + 1), Problem::JoinedItem));
            }
        }
        Ok(())
    }

    /// `depth` is the number of lists and maps around it.
    fn node(&mut self, depth: usize, follows_dash: bool) -> Result<Option<Rc<Node>>, Error> {
        let Some((event, span, tag_span)) = self.event()? else {
            return Ok(None);
        };
        let here = |problem| Error::at(span, problem);
        let at_tag = |problem| Error::at(tag_span.unwrap_or(span), problem);
        if let Some(anchor) = event.alias_id() {
            let anchored = self.anchors.get(&anchor).cloned();
            let (node, size) = anchored.ok_or_else(|| here(Problem::AliasInItself))?;
            (self.count(size.values, size.bytes, depth + size.depth)).map_err(here)?;
            return Ok(Some(node));
        }
        let (before, anchor) = (self.total, event.anchor_id());
        self.total.depth = depth;
        let content = match event {
            Event::Scalar {
                value, style, tag, ..
            } => {
                self.count(1, value.len(), depth).map_err(here)?;
                if follows_dash && style.is_plain() {
                    self.check_item(span)?;
                }
                scalar(value, style.is_plain(), tag.as_deref()).map_err(at_tag)?
            }
            _ => {
                let is_list = matches!(event, Event::SequenceStart { .. });
                let own = if is_list { "seq" } else { "map" };
                if let Some(tag) = event.tag().filter(|it| name(it).as_deref() != Some(own)) {
                    return Err(at_tag(Problem::Tag(tag.original())));
                }
                self.count(1, 0, depth + 1).map_err(here)?;
                let mut nodes = Vec::new();
                let has_dashes = matches!(
                    event,
                    Event::SequenceStart {
                        style: StructureStyle::Block,
                        ..
                    }
                );
                while let Some(node) = self.node(depth + 1, has_dashes)? {
                    nodes.push(node);
                }
                match is_list {
                    true => Content::List(nodes),
                    false => Content::Map(entries(&nodes)?),
                }
            }
        };
        let node = Rc::new(Node { span, content });
        if let Some(anchor) = anchor {
            let size = Size {
                values: self.total.values - before.values,
                bytes: self.total.bytes - before.bytes,
                depth: self.total.depth - depth,
            };
            self.anchors.insert(anchor, (node.clone(), size));
        }
        self.total.depth = self.total.depth.max(before.depth);
        Ok(Some(node))
    }
}

/// `int` for `!!int`. Other tags have no meaning here, not even a lone `!`.
fn name(tag: &Tag) -> Option<Cow<'_, str>> {
    tag.suffix_in_namespace("tag:yaml.org,2002:")
}

fn scalar(text: Cow<str>, is_plain: bool, tag: Option<&Tag>) -> Result<Content, Problem> {
    let Some(tag) = tag else {
        let meaning = match is_plain {
            true => Meaning::of_plain(&text),
            false => Meaning::Text,
        };
        return Ok(Content::Scalar(text.into(), meaning));
    };
    // `!ready` is a tag to YAML, and must not vanish from an expression without a word.
    let content = name(tag).and_then(|name| match &*name {
        "binary" => {
            let bytes = BASE64_STANDARD.decode(text.replace(char::is_whitespace, ""));
            let text = String::from_utf8(bytes.ok()?).ok()?;
            Some(Content::Scalar(text, Meaning::Text))
        }
        name => Meaning::of_tagged(name, &text).map(|it| Content::Scalar(text.into(), it)),
    });
    content.ok_or_else(|| Problem::Tag(tag.original()))
}

/// Pairs keys and values. What `<<` merges in comes last, and gives way to any earlier key.
fn entries(nodes: &[Rc<Node>]) -> Result<Vec<Entry>, Error> {
    let (mut entries, mut merged) = (Vec::new(), Vec::new());
    let mut seen = HashSet::default();
    for [key, value] in nodes.as_chunks().0 {
        match &key.content {
            Content::Scalar(_, Meaning::Merge) => merge(value, &mut merged)?,
            Content::Scalar(name, _) if !seen.insert(name.as_str()) => {
                return Err(Error::at(key.span, Problem::RepeatedKey(name.clone())));
            }
            _ => entries.push((key.clone(), value.clone())),
        }
    }
    for entry in merged {
        if !matches!(&entry.0.content, Content::Scalar(name, _) if !seen.insert(name)) {
            entries.push(entry.clone());
        }
    }
    Ok(entries)
}

fn merge<'a>(node: &'a Node, merged: &mut Vec<&'a Entry>) -> Result<(), Error> {
    match &node.content {
        Content::Map(entries) => merged.extend(entries),
        Content::List(maps) => maps.iter().try_for_each(|map| merge(map, merged))?,
        Content::Scalar(_, Meaning::Null) => {}
        Content::Scalar(..) => return Err(Error::at(node.span, Problem::NothingToMerge)),
    }
    Ok(())
}
