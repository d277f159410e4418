//! A tree as Groot2 knows it. The live protocol and `.btlog` files share these forms.

use std::{fmt::Write, time::Duration};

use foldhash::HashSet;
use indexmap::IndexMap;

use crate::{
    engine::{Kind, NodeId, NodeView, Outline, State},
    load::ModelXml,
    sort::sort,
    source::printable,
};

/// A longer path is replaced by a short one, or nesting could multiply the XML's size.
const PATH_BYTES: usize = 512;

/// The main tree, or one call of a subtree.
pub(crate) struct Instance<'a> {
    pub tree_id: &'a str,
    /// It is empty for the main tree.
    pub path: String,
    pub top: NodeView<'a>,
}

impl Instance<'_> {
    #[cfg(feature = "groot2")]
    pub fn scope(&self) -> crate::engine::ScopeId {
        self.top.info().scope
    }
}

/// The main tree and then every call, by their top nodes.
pub(crate) fn instances(outline: &Outline) -> IndexMap<NodeId, Instance<'_>> {
    let main = Instance {
        tree_id: outline.tree_id(),
        path: String::new(),
        top: outline.node(NodeId::ROOT),
    };
    let mut found = IndexMap::from([(NodeId::ROOT, main)]);
    let (mut open, mut taken) = (Vec::<NodeId>::new(), HashSet::default());
    for call in outline.iter().filter(|node| is_call(*node)) {
        let Some(top) = call.children().next() else {
            continue;
        };
        while open
            .pop_if(|outer| outline.node(*outer).info().end <= call.id)
            .is_some()
        {}
        let above = open
            .last()
            .map_or(String::new(), |outer| format!("{}/", found[outer].path));
        let element = call.element();
        let tree_id = element.get("ID").unwrap_or(element.name());
        let numbered = format!("{tree_id}::{}", call.id.index() + 1);
        let name = element.get("name").filter(|name| !name.is_empty());
        let choices = name.into_iter().chain([numbered.as_str()]);
        let path = choices
            .map(|last| format!("{above}{}", printable(last)))
            .find(|path| path.len() <= PATH_BYTES && taken.insert(path.clone()))
            .unwrap_or_else(|| numbered.clone());
        found.insert(top.id, Instance { tree_id, path, top });
        open.push(top.id);
    }
    found
}

fn is_call(node: NodeView) -> bool {
    node.manifest().kind == Kind::SubTree
}

/// Groot2's number for a node. Only the first 65,535 nodes have one.
pub(crate) fn uid(index: usize) -> Option<u16> {
    u16::try_from(index + 1).ok()
}

/// A node's change of state, `time` after the start.
pub(crate) fn transition(time: Duration, node: NodeId, state: State) -> [u8; 9] {
    let mut record = [0; 9];
    record[..6].copy_from_slice(&time.as_micros().to_le_bytes()[..6]);
    set_change(&mut record, node, state);
    record
}

/// Makes a [`transition`] another one of the same time.
#[inline]
pub(super) fn set_change(record: &mut [u8; 9], node: NodeId, state: State) {
    [record[6], record[7]] = uid(node.index()).unwrap_or(0).to_le_bytes();
    record[8] = state as u8;
}

/// The tree with its subtrees' instances and the models of its nodes, or why there is none.
pub(crate) fn tree_xml(outline: &Outline) -> Result<String, String> {
    let count = outline.nodes.len();
    if uid(count - 1).is_none() {
        return Err(format!(
            "the tree has {count} nodes, and Groot2's formats hold at most {}",
            u16::MAX
        ));
    }
    let (instances, mut xml) = (instances(outline), Xml::default());
    xml.open("root", [("BTCPP_format", "4")]);
    for instance in instances.values() {
        let identity = [("ID", instance.tree_id), ("_fullpath", &instance.path)];
        xml.open("BehaviorTree", identity);
        // An empty entry stands for an end tag. Trees can be too deep for recursion.
        let mut waiting = vec![None, Some(instance.top)];
        while let Some(next) = waiting.pop() {
            let Some(node) = next else {
                xml.close();
                continue;
            };
            let called = node.children().next().filter(|_| is_call(node));
            open_node(&mut xml, node, called.map(|top| &instances[&top.id]));
            waiting.push(None);
            let below = waiting.len();
            waiting.extend(node.children().filter(|_| called.is_none()).map(Some));
            waiting[below..].reverse();
        }
    }
    let used = outline
        .iter()
        .map(|node| (&*node.manifest().id, node.manifest()));
    let used: IndexMap<&str, _> = used.collect();
    let mut ids = Vec::from_iter(used.keys().copied());
    sort(&mut ids);
    let used = Vec::from_iter(ids.into_iter().map(|id| used[id]));
    xml.text += &ModelXml(&used).to_string();
    xml.close();
    Ok(xml.text)
}

fn open_node<'a>(xml: &mut Xml<'a>, node: NodeView<'a>, called: Option<&Instance>) {
    let (manifest, uid) = (node.manifest(), (node.id.index() + 1).to_string());
    let (tag, identity) = match called {
        Some(called) => (
            "SubTree",
            vec![("ID", called.tree_id), ("_fullpath", &called.path)],
        ),
        None if is_name(&manifest.id) => (manifest.id.as_str(), vec![("name", node.name())]),
        None => (
            manifest.kind.name(),
            vec![("ID", &*manifest.id), ("name", node.name())],
        ),
    };
    let written = node
        .element()
        .attributes()
        .map(|port| (port.name(), port.value()));
    let ports = written
        .filter(|(name, _)| is_name(name) && !["ID", "name", "_uid", "_fullpath"].contains(name));
    let all = identity.into_iter().chain([("_uid", uid.as_str())]);
    xml.open(tag, all.chain(Vec::from_iter(ports)));
}

/// Whether every XML parser takes it as a tag or an attribute's name.
fn is_name(text: &str) -> bool {
    let may_start =
        |c: char| c == '_' || c.is_ascii_alphabetic() || (c >= 'À' && c.is_alphabetic());
    text.starts_with(may_start)
        && text
            .chars()
            .all(|c| may_start(c) || matches!(c, '0'..='9' | '-' | '.'))
}

#[derive(Default)]
struct Xml<'a> {
    text: String,
    open: Vec<&'a str>,
}

impl<'a> Xml<'a> {
    fn open<'b>(&mut self, tag: &'a str, attributes: impl IntoIterator<Item = (&'b str, &'b str)>) {
        self.text.extend(["<", tag]);
        for (name, value) in attributes {
            self.text.extend([" ", name, "=\""]);
            self.escape(value);
            self.text.push('"');
        }
        self.text.push('>');
        self.open.push(tag);
    }

    fn close(&mut self) {
        self.text
            .extend(["</", self.open.pop().unwrap_or_default(), ">\n"]);
    }

    /// XML cannot hold most control characters in any form, so those are spelled out.
    fn escape(&mut self, text: &str) {
        for c in quick_xml::escape::escape(text).chars() {
            match c {
                '\n' | '\t' => _ = write!(self.text, "&#{};", c as u32),
                '\u{fffe}' | '\u{ffff}' => self.text.extend(c.escape_default()),
                _ if c.is_control() => self.text.extend(c.escape_default()),
                _ => self.text.push(c),
            }
        }
    }
}
