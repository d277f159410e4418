//! The boxes that every format draws.

use crate::{
    engine::{Kind, NodeView, Outline},
    source::{clipped, printable},
};

/// What is drawn. No text in it holds a control character.
pub(crate) struct Graph {
    pub(super) title: String,
    /// Parents come before their children.
    pub(super) cards: Vec<Card>,
}

/// One long script must not make its box wider than the rest of the picture.
const LINE_CHARACTERS: usize = 64;

pub(super) struct Card {
    pub(super) kind: Kind,
    pub(super) name: String,
    /// Absent if the name says it already.
    pub(super) type_id: Option<String>,
    pub(super) attributes: Vec<(String, String)>,
    pub(super) parent: Option<usize>,
    pub(super) depth: usize,
    pub(super) is_last_child: bool,
}

impl Graph {
    pub fn new(outline: &Outline, with_ports: bool, with_subtrees: bool) -> Self {
        let mut cards: Vec<Card> = Vec::new();
        let mut ancestors: Vec<(NodeView, usize)> = Vec::new();
        for node in outline.iter() {
            while ancestors
                .last()
                .is_some_and(|(above, _)| above.info().end <= node.id)
            {
                ancestors.pop();
            }
            let parent = ancestors.last();
            if !with_subtrees && parent.is_some_and(|(it, _)| it.manifest().kind == Kind::SubTree) {
                continue;
            }
            let type_id = match node.manifest().kind {
                Kind::SubTree => node.element().get("ID").filter(|id| *id != node.name()),
                _ => None,
            }
            .map_or_else(
                || node.manifest().id.clone(),
                |called| format!("SubTree {called}"),
            );
            let attributes = node
                .element()
                .attributes()
                .filter(|attribute| with_ports && !matches!(attribute.name(), "name" | "ID"));
            cards.push(Card {
                kind: node.manifest().kind,
                name: printable(node.name()).into(),
                type_id: (type_id != node.name()).then(|| printable(&type_id).into()),
                attributes: attributes
                    .map(|port| {
                        (
                            printable(port.name()).into(),
                            printable(port.value()).into(),
                        )
                    })
                    .collect(),
                parent: parent.map(|(_, index)| *index),
                depth: ancestors.len(),
                is_last_child: parent.is_none_or(|(above, _)| above.info().end == node.info().end),
            });
            ancestors.push((node, cards.len() - 1));
        }
        Self {
            title: printable(outline.tree_id()).into(),
            cards,
        }
    }

    /// Each parent and child, by their places in `cards`.
    pub(super) fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        let cards = self.cards.iter().enumerate();
        cards.filter_map(|(child, card)| Some((card.parent?, child)))
    }
}

impl Card {
    /// The lines in its box: the name, the type, then the attributes.
    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        let attributes = self.attributes.iter();
        std::iter::once(self.name.clone())
            .chain(self.type_id.clone())
            .chain(attributes.map(|(name, value)| format!("{name} = {value}")))
            .map(|line| clipped(&line, LINE_CHARACTERS))
    }
}

/// The fill and the border of a box.
pub(super) fn colours(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Control => ("#eef2f7", "#64748b"),
        Kind::Decorator => ("#f5f0fb", "#8b6bb8"),
        Kind::Action => ("#e8f3fb", "#2f7fb8"),
        Kind::Condition => ("#fdf6e3", "#b8860b"),
        Kind::SubTree => ("#e9f6f1", "#2a8c6c"),
    }
}
