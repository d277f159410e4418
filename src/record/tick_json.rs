//! Writes a tick's events as JSON, exactly as [`Change`] would. A busy tree has tens of thousands
//! a second, so the common ones are put together from pieces that are made once.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::{
    Change,
    bounded_json::{bounded_json, bounded_text},
    line::log_lines,
};
use crate::{
    engine::{Event, NodeId, Outline, State},
    runtime::{Brief, Events},
    value::{LARGEST_EXACT, Value},
};

const STATES: [State; 4] = [State::Idle, State::Running, State::Success, State::Failure];

/// For the ticks of one run.
pub(crate) struct TickJson {
    outline: Arc<Outline>,
    /// Whether each event has its node's `name` and `type` too.
    has_names: bool,
    /// By node: what comes before and after the states. Both are empty until they are needed.
    nodes: Vec<[Vec<u8>; 2]>,
    /// By the state before and the state after.
    states: [[Vec<u8>; 4]; 4],
    /// By key: what comes before the value.
    keys: Vec<Vec<u8>>,
    bare: Bare,
}

/// The text of the latest tick's bare transitions. In a steady tree, the next tick has the same.
#[derive(Default)]
struct Bare {
    order: Vec<Brief>,
    text: Vec<u8>,
    /// Where in it each of the other events belongs.
    gaps: Vec<usize>,
}

impl TickJson {
    pub fn new(outline: &Arc<Outline>, has_names: bool) -> Self {
        let states = |from: State| {
            STATES.map(|to| format!(r#""from":"{}","to":"{}""#, from.name(), to.name()).into())
        };
        Self {
            outline: outline.clone(),
            has_names,
            nodes: vec![Default::default(); outline.nodes.len()],
            states: STATES.map(states),
            keys: Vec::new(),
            bare: Bare::default(),
        }
    }

    /// Writes the field `events`, and `log` if there is any.
    pub fn write(&mut self, events: &Events, out: &mut Vec<u8>) {
        out.extend_from_slice(b"\"events\":[");
        let mut bare = std::mem::take(&mut self.bare);
        if bare.order != events.order {
            self.write_bare(&events.order, &mut bare);
        }
        let (mut written, mut has_log) = (0, false);
        for (event, &gap) in events.details.iter().zip(&bare.gaps) {
            out.extend_from_slice(&bare.text[written..gap]);
            written = gap;
            match event {
                Event::Write {
                    key,
                    scope,
                    name,
                    value,
                } => {
                    let head = self.key_head(key.index(), scope.index(), name);
                    out.extend_from_slice(head);
                    write_value(value.as_ref(), out);
                    out.extend_from_slice(b"},");
                }
                other => match Change::of(other) {
                    Some(change) => self.write_change(&change, out),
                    None => has_log = true,
                },
            }
        }
        out.extend_from_slice(&bare.text[written..]);
        self.bare = bare;
        out.pop_if(|last| *last == b',');
        out.push(b']');
        if has_log {
            out.extend_from_slice(b",\"log\":");
            write_json(&log_lines(events).into(), out);
        }
    }

    fn write_bare(&mut self, order: &[Brief], bare: &mut Bare) {
        order.clone_into(&mut bare.order);
        bare.text.clear();
        bare.gaps.clear();
        for brief in order {
            if brief.has_details {
                bare.gaps.push(bare.text.len());
                continue;
            }
            let node = brief.node.index();
            if self.nodes[node][0].is_empty() {
                self.describe(node);
            }
            let [head, tail] = &self.nodes[node];
            let states = &self.states[brief.from as usize][brief.to as usize];
            for piece in [head, states, tail] {
                bare.text.extend_from_slice(piece);
            }
        }
    }

    fn write_change(&mut self, change: &Change, out: &mut Vec<u8>) {
        // It has only text keys, and a vector takes any number of bytes.
        let _ = serde_json::to_writer(&mut *out, change);
        out.pop();
        let node = change.node().unwrap_or_default();
        if self.nodes[node][0].is_empty() {
            self.describe(node);
        }
        out.extend_from_slice(&self.nodes[node][1]);
    }

    #[cold]
    fn describe(&mut self, node: usize) {
        let view = self.outline.node(NodeId(node as u32));
        let (name, type_id) = (json!(view.name()), json!(view.type_id()));
        let tail = match self.has_names {
            true => format!(r#","name":{name},"type":{type_id}}},"#),
            false => "},".into(),
        };
        let head = format!(r#"{{"event":"status","node":{node},"#);
        self.nodes[node] = [head.into(), tail.into()];
    }

    fn key_head(&mut self, key: usize, scope: usize, name: &str) -> &[u8] {
        if self.keys.len() <= key {
            self.keys.resize(key + 1, Vec::new());
        }
        let head = &mut self.keys[key];
        if head.is_empty() {
            let name = json!(bounded_text(name));
            let fields = format!(r#""key":{key},"scope":{scope},"name":{name}"#);
            *head = format!(r#"{{"event":"write",{fields},"value":"#).into();
        }
        head
    }
}

fn write_value(value: Option<&Value>, out: &mut Vec<u8>) {
    match value {
        Some(Value::Int(int)) if int.unsigned_abs() <= LARGEST_EXACT as u64 => write_int(*int, out),
        Some(Value::Real(real)) if real.is_finite() => write_real(*real, out),
        Some(other) => write_json(&bounded_json(other), out),
        None => out.extend_from_slice(b"null"),
    }
}

// None of these can fail: a vector takes any number of bytes.

pub(crate) fn write_json(json: &Json, out: &mut Vec<u8>) {
    let _ = serde_json::to_writer(out, json);
}

pub(crate) fn write_text(text: &str, out: &mut Vec<u8>) {
    let _ = serde_json::to_writer(out, text);
}

pub(crate) fn write_int(int: i64, out: &mut Vec<u8>) {
    let _ = serde_json::to_writer(out, &int);
}

pub(crate) fn write_real(real: f64, out: &mut Vec<u8>) {
    let _ = serde_json::to_writer(out, &real);
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{
        Project, Registry,
        record::{Line, Update, feed},
        runtime::{FirstTick, RunLoop, VirtualClock},
    };

    #[test]
    fn it_writes_what_a_line_would_and_allocates_nothing_for_a_plain_tick() {
        let xml = r#"<root BTCPP_format="4"><BehaviorTree ID="Main"><ReactiveSequence>
            <Script code="n += 1; r := n / 4"/>
            <Sequence _skipIf="n != 1"><Script code="big := pow(2, 60); t := '&quot;'; l := [n]"/>
              <Log message="n is {n}"/><UnsetBlackboard key="t"/><AlwaysFailure _skipIf="true"/>
            </Sequence>
            <ScriptCondition code="n &lt; 4"/><Sleep msec="1000"/>
            </ReactiveSequence></BehaviorTree></root>"#;
        let project = Project::parse("tree.xml", xml).unwrap();
        let mut tree = project.build(&Registry::new(), None).unwrap();
        tree.set("n", 0);
        let (mut writer, mut out) = (TickJson::new(tree.outline(), false), Vec::new());
        let (tap, mut feed) = feed();
        let mut runner = RunLoop::new(VirtualClock::new(Duration::ZERO), ());
        runner.add_observer(Box::new(tap));
        runner.start(tree, FirstTick::AtOnce);
        (0..4).for_each(|_| runner.tick());
        let mut allocations = Vec::new();
        for update in feed.take().unwrap() {
            let Update::Tick { events, .. } = &update else {
                continue;
            };
            out.clear();
            let counted = allocation_counter::measure(|| writer.write(events, &mut out));
            allocations.push(counted.count_total);
            let fields = str::from_utf8(&out).unwrap();
            assert_eq!(
                format!(r#"{{"type":"tick","time":0.0,{fields}}}"#),
                serde_json::to_string(&Line::from(&update)).unwrap()
            );
        }
        assert_eq!((allocations.len(), allocations[1]), (4, 0));
    }
}
