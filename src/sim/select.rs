//! From the names in a scenario to the leaves of a tree.

use foldhash::HashMap;

use crate::{
    engine::{Kind, NodeId, NodeView, Outline},
    sort::sort,
    source::did_you_mean,
};

/// Finds leaves by `name`, by type, or by either of those after names of nodes above: `gate/drive`.
pub struct Leaves<'a> {
    outline: &'a Outline,
    by_word: HashMap<&'a str, Vec<NodeId>>,
}

/// How narrowly a selector picks a leaf: the number of nodes above it that it names, and whether it
/// uses the leaf's own name.
pub type Precision = (usize, bool);

impl<'a> Leaves<'a> {
    pub fn of(outline: &'a Outline) -> Self {
        let mut by_word: HashMap<_, Vec<_>> = HashMap::default();
        for leaf in outline.iter().filter(|node| is_leaf(*node)) {
            let (name, type_id) = (leaf.name(), &*leaf.manifest().id);
            by_word.entry(name).or_default().push(leaf.id);
            if type_id != name {
                by_word.entry(type_id).or_default().push(leaf.id);
            }
        }
        Self { outline, by_word }
    }

    /// The leaves that `selector` picks, in the order of the tree.
    pub fn select(&self, selector: &str) -> Vec<(NodeView<'a>, Precision)> {
        match numbered(selector).filter(|_| !self.by_word.contains_key(selector)) {
            Some((rest, place)) => {
                let picked = self.select_all(rest).into_iter().nth(place);
                Vec::from_iter(picked.map(|(leaf, _)| (leaf, (usize::MAX, true))))
            }
            None => self.select_all(selector),
        }
    }

    /// A selector that picks this leaf alone.
    pub fn selector_of(&self, leaf: NodeId) -> String {
        let name = self.outline.node(leaf).name();
        let namesakes = self.by_word.get(name).map_or(&[][..], Vec::as_slice);
        match namesakes.binary_search(&leaf) {
            Ok(place) if namesakes.len() > 1 => format!("{name}#{}", place + 1),
            _ => name.into(),
        }
    }

    /// The same, and no other selector is narrower.
    pub fn narrowest_selector_of(&self, leaf: NodeId) -> String {
        let selector = self.selector_of(leaf);
        match selector == self.outline.node(leaf).name() {
            true => selector + "#1",
            false => selector,
        }
    }

    fn select_all(&self, selector: &str) -> Vec<(NodeView<'a>, Precision)> {
        let (above, word) = match selector.rsplit_once('/') {
            Some((above, word)) if !self.by_word.contains_key(selector) => {
                (above.split('/').collect(), word)
            }
            _ => (Vec::new(), selector),
        };
        let candidates = self.by_word.get(word).into_iter().flatten();
        candidates
            .map(|&id| self.outline.node(id))
            .filter(|leaf| {
                let mut ancestors = ancestors(*leaf);
                let mut upwards = above.iter().rev();
                upwards.all(|name| ancestors.any(|ancestor| goes_by(ancestor, name)))
            })
            .map(|leaf| (leaf, (above.len(), word != leaf.manifest().id)))
            .collect()
    }

    /// The fix for a selector that picks nothing.
    pub fn suggest(&self, selector: &str) -> String {
        let word = selector.rsplit('/').next().unwrap_or(selector);
        if let Some(leaves) = self.by_word.get(word) {
            let paths = leaves.iter().map(|&leaf| path(self.outline.node(leaf)));
            return did_you_mean(selector, paths);
        }
        if self.outline.iter().any(|node| goes_by(node, word)) {
            return format!("`{word}` has children; name a leaf below it, as in `{word}/LEAF`");
        }
        let mut words: Vec<_> = self.by_word.keys().collect();
        sort(&mut words);
        did_you_mean(word, words)
    }
}

/// Splits `drive#2` into the selector and the place, from 0, among the leaves that it picks.
pub fn numbered(selector: &str) -> Option<(&str, usize)> {
    let (rest, number) = selector.rsplit_once('#')?;
    Some((rest, number.parse::<usize>().ok()?.checked_sub(1)?))
}

pub fn is_leaf(node: NodeView) -> bool {
    matches!(node.manifest().kind, Kind::Action | Kind::Condition)
}

/// A selector for a node, which tells the calls of one subtree apart.
pub fn path(node: NodeView) -> String {
    let calls = ancestors(node).filter(|above| above.manifest().kind == Kind::SubTree);
    let mut names: Vec<_> = calls.map(NodeView::name).collect();
    names.reverse();
    names.push(node.name());
    names.join("/")
}

fn ancestors(node: NodeView) -> impl Iterator<Item = NodeView> {
    std::iter::successors(node.parent(), |node| node.parent())
}

fn goes_by(node: NodeView, name: &str) -> bool {
    node.name() == name || node.manifest().id == name || node.element().get("ID") == Some(name)
}
