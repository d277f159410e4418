//! BehaviorTree.CPP's `.btlog` format, which holds a tree and its transitions and nothing else.

use std::{
    collections::VecDeque,
    io::{BufRead, Read},
    time::SystemTime,
};

use foldhash::HashMap;

use super::{
    Change, Line, Shape, StatusChange, Verdict,
    line::unix_micros,
    shape::{ShapeNode, ShapePort, ShapeScope},
};
use crate::{
    engine::{Kind, State},
    source::Source,
    xml::{Document, Element},
};

pub(super) const MAGIC: &[u8] = b"BTCPP4-FileLogger2";
const FORMAT_VERSION: u8 = 1;

/// What comes before the transitions.
pub(super) fn header(xml: &str, start: SystemTime) -> Vec<u8> {
    let length = (xml.len() as u32).to_le_bytes();
    let start = unix_micros(start).to_le_bytes();
    [MAGIC, &[FORMAT_VERSION], &length, xml.as_bytes(), &start].concat()
}

/// Reads what follows [`MAGIC`]: the tree, and its lines. One that is cut off or damaged is `None`.
pub(super) fn read<R: BufRead>(
    mut input: R,
) -> Result<(Shape, impl Iterator<Item = Option<Line>> + use<R>), String> {
    let cut = || "it ends before its tree is complete".to_string();
    let [version] = next_bytes(&mut input).ok_or_else(cut)?;
    if version != FORMAT_VERSION {
        return Err(format!(
            "it has version {version}, and only {FORMAT_VERSION} can be read"
        ));
    }
    let length = u32::from_le_bytes(next_bytes(&mut input).ok_or_else(cut)?);
    let mut xml = Vec::new();
    let read = input.by_ref().take(length.into()).read_to_end(&mut xml);
    read.map_err(|error| error.to_string())?;
    let unix_us = u64::from_le_bytes(next_bytes(&mut input).ok_or_else(cut)?);
    let document = Source::new("its tree", String::from_utf8_lossy(&xml))
        .and_then(Document::parse)
        .map_err(|problem| format!("its tree cannot be read: {}", problem.message()))?;
    let (shape, by_uid) = read_tree(document.root());
    if shape.nodes.is_empty() {
        return Err("its tree has no nodes".into());
    }
    let mut replay = Replay::new(&shape);
    replay.ready.push_back(Some(Line::start(unix_us)));
    let mut is_over = false;
    let lines = std::iter::from_fn(move || {
        while replay.ready.is_empty() && !is_over {
            let is_whole = input.fill_buf().is_ok_and(<[u8]>::is_empty);
            let record = next_bytes(&mut input);
            if record.and_then(|it| replay.add(&it, &by_uid)).is_none() {
                replay.finish(is_whole);
                is_over = true;
            }
        }
        replay.ready.pop_front()
    });
    Ok((shape, lines))
}

fn next_bytes<const N: usize>(input: &mut impl Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).ok().map(|()| bytes)
}

/// The tree, and the position in it of each uid.
fn read_tree(root: Element) -> (Shape, HashMap<u16, usize>) {
    let named = |tag| root.children().filter(move |child| child.name() == tag);
    let models = named("TreeNodesModel").flat_map(Element::children);
    let kinds: HashMap<_, _> = models
        .filter_map(|model| Some((model.get("ID")?, Kind::from_tag(model.name())?)))
        .collect();
    let mut uncalled: HashMap<_, _> = named("BehaviorTree")
        .skip(1)
        .map(|tree| (tree.get("_fullpath"), tree))
        .collect();
    let (mut nodes, mut scopes, mut by_uid) = (Vec::new(), Vec::new(), HashMap::default());
    let mut enter = |tree: Element<'_>, caller| {
        let tree_id = tree.get("ID").unwrap_or_default().into();
        scopes.push(ShapeScope { tree_id, caller });
        scopes.len() - 1
    };
    let main = named("BehaviorTree").next();
    let top = main.and_then(|main| Some((main.children().next()?, None, enter(main, None))));
    let mut waiting = Vec::from_iter(top);
    while let Some((element, parent, scope)) = waiting.pop() {
        let (index, node) = (nodes.len(), read_node(element, parent, scope, &kinds));
        by_uid.extend(
            element
                .get("_uid")
                .and_then(|uid| Some((uid.parse::<u16>().ok()?, index))),
        );
        let called =
            (node.kind == Kind::SubTree).then(|| uncalled.remove(&element.get("_fullpath")));
        let (holder, scope) = match called.flatten() {
            Some(tree) => (tree, enter(tree, Some(index))),
            None => (element, scope),
        };
        let below = waiting.len();
        waiting.extend(holder.children().map(|child| (child, Some(index), scope)));
        waiting[below..].reverse();
        nodes.push(node);
    }
    (Shape { nodes, scopes }, by_uid)
}

fn read_node(
    element: Element,
    parent: Option<usize>,
    scope: usize,
    kinds: &HashMap<&str, Kind>,
) -> ShapeNode {
    let (tag, id) = (element.name(), element.get("ID"));
    let tagged_kind = Kind::from_tag(tag);
    let type_id = id.filter(|_| tagged_kind.is_some_and(|kind| kind != Kind::SubTree));
    let ports = element
        .attributes()
        .filter(|port| !["name", "ID", "_uid", "_fullpath"].contains(&port.name()))
        .map(|port| ShapePort {
            name: port.name().into(),
            text: port.value().into(),
            is_default: false,
            direction: None,
            keys: Vec::new(),
        });
    // A call's name is only kept as the end of its path, where a nameless call has `ID::uid`.
    let call_name = element
        .get("_fullpath")
        .and_then(|path| path.rsplit('/').next());
    let call_name = call_name.filter(|name| !name.contains("::"));
    ShapeNode {
        parent,
        type_id: type_id.unwrap_or(tag).into(),
        kind: tagged_kind
            .or(kinds.get(tag).copied())
            .unwrap_or(Kind::Action),
        name: element
            .get("name")
            .or(call_name)
            .or(id)
            .unwrap_or(tag)
            .into(),
        scope,
        file: String::new(),
        line: 0,
        source: String::new(),
        ports: ports.collect(),
    }
}

/// Turns transitions into ticks, and works out the ending from those of the root.
struct Replay {
    states: Vec<State>,
    is_leaf: Vec<bool>,
    last_failed_leaf: Option<usize>,
    /// The tick that the next transition may belong to.
    tick: Option<Line>,
    ready: VecDeque<Option<Line>>,
    end: Option<Line>,
}

impl Replay {
    fn new(shape: &Shape) -> Self {
        let mut is_leaf = vec![true; shape.nodes.len()];
        for parent in shape.nodes.iter().filter_map(|node| node.parent) {
            is_leaf[parent] = false;
        }
        Self {
            states: vec![State::Idle; is_leaf.len()],
            is_leaf,
            last_failed_leaf: None,
            tick: None,
            ready: VecDeque::new(),
            end: None,
        }
    }

    /// Gives `None` for a record that makes no sense.
    fn add(&mut self, record: &[u8; 9], by_uid: &HashMap<u16, usize>) -> Option<()> {
        let [a, b, c, d, e, f, uid_low, uid_high, status] = *record;
        let now = u64::from_le_bytes([a, b, c, d, e, f, 0, 0]) as f64 / 1e6;
        let node = *by_uid.get(&u16::from_le_bytes([uid_low, uid_high]))?;
        // The fifth is SKIPPED, which leaves a node IDLE.
        let by_number = [
            State::Idle,
            State::Running,
            State::Success,
            State::Failure,
            State::Idle,
        ];
        let to = *by_number.get(usize::from(status))?;
        let from = std::mem::replace(&mut self.states[node], to);
        let change = Change::Status(StatusChange {
            skipped: status == 4,
            ..StatusChange::new(node, from, to)
        });
        match &mut self.tick {
            Some(Line::Tick { time, events, .. }) if *time == now => events.push(change),
            _ => {
                let finished = self.tick.replace(Line::tick(now, vec![change], Vec::new()));
                self.ready.extend(finished.map(Some));
            }
        }
        if to == State::Failure && self.is_leaf[node] {
            self.last_failed_leaf = Some(node);
        }
        if node == 0 {
            self.note_root(from, to, now);
        }
        Some(())
    }

    fn finish(&mut self, is_whole: bool) {
        let last = self.tick.take().into_iter().chain(self.end.take());
        self.ready.extend(last.map(Some));
        self.ready.extend((!is_whole).then_some(None));
    }

    fn note_root(&mut self, from: State, to: State, time: f64) {
        let verdict = match (from, to) {
            (_, State::Running) => None,
            (_, State::Success) => Some(Verdict::Success),
            (_, State::Failure) => Some(Verdict::Failure),
            (State::Running, State::Idle) => Some(Verdict::Halted),
            (_, State::Idle) => return,
        };
        self.end = verdict.map(|verdict| Line::End {
            time,
            verdict,
            node: self
                .last_failed_leaf
                .filter(|_| verdict == Verdict::Failure),
            reason: None,
            unmet: Vec::new(),
            broken: None,
        });
    }
}
