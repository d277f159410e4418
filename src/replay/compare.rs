//! Finds the first difference within one turn.

use std::{fmt, time::Duration};

use super::{Report, load::BoundPort, player::Made, run::Run};
use crate::{
    engine::{Direction, Event, Kind, Method, NodeId, NodeView, Outline, ScopeId, State},
    record::{Change, RUST_VALUE, StatusChange, Turn, Verdict, bounded_json},
    source::clipped,
    value::Value,
};

const MOST_ROWS: usize = 12;
const VALUE_CHARACTERS: usize = 160;

#[derive(Default)]
pub(crate) struct Difference {
    time: Duration,
    tick: u64,
    what: String,
    /// What happens in that tick from there on, in the recording and in the replay.
    rows: [Vec<String>; 2],
}

impl Difference {
    pub(super) fn at(self, report: &Report) -> Self {
        Self {
            time: report.time,
            tick: report.ticks,
            ..self
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, tick) = (self.time.as_secs_f64(), self.tick);
        write!(f, "differs at {time:.3} s, in tick {tick}: {}", self.what)?;
        let [recorded, replayed] = &self.rows;
        if recorded.is_empty() && replayed.is_empty() {
            return Ok(());
        }
        for (title, rows) in [("recorded", recorded), ("replayed", replayed)] {
            write!(
                f,
                "\n  {title}:{}",
                if rows.is_empty() { " no change" } else { "" }
            )?;
            for row in rows.iter().take(MOST_ROWS) {
                write!(f, "\n    {row}")?;
            }
            if rows.len() > MOST_ROWS {
                write!(f, "\n    and {} more", rows.len() - MOST_ROWS)?;
            }
        }
        Ok(())
    }
}

/// The tree that was run has to give every transition and every write again.
pub(super) fn with_recording(run: &Run, recorded: &[Change]) -> Option<Difference> {
    let counts = |change: &&Change| matches!(change, Change::Status(_) | Change::Write { .. });
    let changes = Vec::from_iter(run.events.iter().filter_map(Change::of));
    let [recorded, replayed] =
        [recorded, &changes].map(|all| Vec::from_iter(all.iter().filter(counts)));
    let same = recorded
        .iter()
        .zip(&replayed)
        .take_while(|(a, b)| is_same(a, b))
        .count();
    let mut made = run.calls.made.iter().enumerate();
    let unanswered = made.find_map(|(at, made)| (made.call != Ok(at)).then_some(made));
    let what = match (unanswered, run.calls.left_out().next()) {
        (Some(made), _) => without_answer(made, run),
        (_, Some(call)) => not_made(call.method, run.outline.node(call.node)),
        _ if same == recorded.len() && same == replayed.len() => return None,
        _ => "the recorded tree does something else here".into(),
    };
    let rows = |all: Vec<&Change>| {
        Vec::from_iter(
            all[same..]
                .iter()
                .filter_map(|it| row(it, &run.outline, label)),
        )
    };
    Some(Difference {
        what,
        rows: [recorded, replayed].map(rows),
        ..Difference::default()
    })
}

fn is_same(recorded: &Change, replayed: &Change) -> bool {
    match (recorded, replayed) {
        (Change::Status(a), Change::Status(b)) => {
            (a.node, a.from, a.to, a.skipped) == (b.node, b.from, b.to, b.skipped)
        }
        (
            Change::Write {
                scope, name, value, ..
            },
            Change::Write {
                scope: own_scope,
                name: own_name,
                value: own,
                ..
            },
        ) => (scope, name) == (own_scope, own_name) && (value == own || own == RUST_VALUE),
        _ => false,
    }
}

/// An edited tree may have other controls, and more or fewer leaves that only compute or look.
pub(super) fn with_original(
    turn: &Turn,
    original: &mut Run,
    edited: &mut Run,
) -> Option<Difference> {
    let what = in_calls(turn, original, edited)
        .or_else(|| in_leaves(original, edited))
        .or_else(|| in_keys(original, edited))
        .or_else(|| {
            let verdict = |run: &Run| run.ending().map(Verdict::of);
            let recorded = original
                .ending()
                .map_or("no ending".into(), ToString::to_string);
            (verdict(original) != verdict(edited)).then(|| endings(&recorded, edited).what)
        })?;
    let runs = [&*original, &*edited];
    let [recorded, replayed] = runs.map(|run| rows_of(run, |node| node.name().into()));
    let same = recorded
        .iter()
        .zip(&replayed)
        .take_while(|(a, b)| a == b)
        .count();
    Some(Difference {
        what,
        rows: runs.map(|run| rows_of(run, label).split_off(same)),
        ..Difference::default()
    })
}

pub(super) fn endings(recorded: &str, run: &Run) -> Difference {
    let replayed = run
        .ending()
        .map_or("goes on".into(), |it| format!("ends with {it}"));
    Difference {
        what: format!("the replay {replayed}, and the recording has {recorded} here"),
        ..Difference::default()
    }
}

fn in_calls(turn: &Turn, original: &Run, edited: &Run) -> Option<String> {
    for made in &edited.calls.made {
        let Ok(position) = made.call else {
            return Some(without_answer(made, edited));
        };
        // The original has made every call, in their order.
        let then = original.calls.made.get(position)?;
        let (node, twin) = (
            edited.outline.node(made.node),
            original.outline.node(turn.calls[position].node),
        );
        let unknown = "so the recording does not say what it would do";
        if made.was != then.was {
            let (now, then) = (made.was.name(), then.was.name());
            return Some(format!(
                "{node} is ticked while it is {now}, and it was {then}"
            ));
        }
        if made.method == Method::Tick
            && let Some(change) = changed_port((edited, made), (original, then))
        {
            return Some(format!("{node} {change}, {unknown}"));
        }
        let resources = |node: NodeView| node.element().get("_uses").map(str::to_owned);
        if resources(node) != resources(twin) {
            return Some(format!("{node} uses other resources, {unknown}"));
        }
        if node.children().count() != twin.children().count() {
            return Some(format!("{node} has another number of children, {unknown}"));
        }
        // A child without an answer is a better thing to tell of.
        if made.answers != then.answers && edited.calls.made.iter().all(|it| it.call.is_ok()) {
            return Some(format!(
                "the children of {node} answer otherwise, {unknown}"
            ));
        }
    }
    let mut missed = edited
        .calls
        .left_out()
        .map(|call| (call.method, original.outline.node(call.node)));
    let matters = |node: NodeView| {
        node.kind() == Kind::Action || edited.pairing.own[node.id.index()].is_some()
    };
    missed
        .find(|(_, node)| matters(*node))
        .map(|(method, node)| not_made(method, node))
}

fn verb(method: Method) -> &'static str {
    match method {
        Method::Tick => "ticks",
        Method::Halt => "halts",
        Method::Pause => "pauses",
    }
}

fn without_answer(made: &Made, run: &Run) -> String {
    let does = match (made.method, made.was) {
        (Method::Tick, State::Idle) => "starts",
        (method, _) => verb(method),
    };
    let instead = match made.call {
        _ if run.pairing.recorded[made.node.index()].is_none() => "has no such node".into(),
        Err(Some(method)) if made.method == Method::Tick => format!("{} it", verb(method)),
        _ => "does not".into(),
    };
    format!(
        "the replay {does} {}, and the recording {instead}",
        run.outline.node(made.node)
    )
}

fn not_made(method: Method, node: NodeView) -> String {
    format!(
        "the recording {} {node}, and the replay does not",
        verb(method)
    )
}

fn changed_port(now: (&Run, &Made), then: (&Run, &Made)) -> Option<String> {
    /// Its input's value, or else its text; and the key that it writes.
    fn given<'a>((run, made): (&'a Run, &'a Made), name: &str) -> Option<(Value, Option<&'a str>)> {
        let mut ports = run.ports.get(&made.node)?.iter().zip(&made.inputs);
        let (port, input): (&BoundPort, _) = ports.find(|(port, _)| port.name == name)?;
        let key = port.entry.as_ref().map(|(_, name)| &**name);
        let text = || key.map_or(port.text.clone(), |key| format!("{{{key}}}"));
        let written = key.filter(|_| port.direction != Direction::Input);
        Some((
            input.clone().unwrap_or_else(|| text().as_str().into()),
            written,
        ))
    }
    let ports = [now, then].map(|(run, made)| run.ports.get(&made.node));
    for BoundPort { name, .. } in ports.into_iter().flatten().flat_map(|it| it.iter()) {
        let (now, then) = (given(now, name), given(then, name));
        let is_same = match (&now, &then) {
            (Some((a, a_key)), Some((b, b_key))) => {
                // A literal is still text here.
                let is_spelled = a.as_str().is_some() != b.as_str().is_some();
                a_key == b_key && (a == b || (is_spelled && a.to_string() == b.to_string()))
            }
            _ => false,
        };
        if !is_same {
            let [now, then] = [now, then].map(|given| match given {
                Some((_, Some(key))) => format!("{{{}}}", clipped(key, VALUE_CHARACTERS)),
                given => shown(given.map(|(value, _)| value).as_ref()),
            });
            let name = clipped(name, VALUE_CHARACTERS);
            return Some(format!(
                "has {now} in its port `{name}`, where it had {then}"
            ));
        }
    }
    None
}

/// The transitions of leaves that both trees have, resets aside.
fn in_leaves(original: &Run, edited: &Run) -> Option<String> {
    let shared = |run: &Run, twin: &dyn Fn(usize) -> Option<NodeId>| {
        let mut found = Vec::new();
        for event in &run.events {
            if let Event::Transition { node, .. } | Event::Skipped { node } = event
                && is_leaf(run.outline.node(*node))
                && let Some(twin) = twin(node.index())
                && let Some(Change::Status(change)) = Change::of(event)
                && let Some(word) = word(&change)
            {
                found.push((twin, word, *node));
            }
        }
        found
    };
    let pairing = &edited.pairing;
    let recorded = shared(original, &|node| pairing.own[node]);
    let replayed = shared(edited, &|node| {
        pairing.recorded[node].map(|_| NodeId(node as u32))
    });
    let pairs = recorded.iter().zip(&replayed);
    let same = pairs.take_while(|(a, b)| (a.0, a.1) == (b.0, b.1)).count();
    let next = |all: &[(NodeId, &str, NodeId)], run: &Run| {
        all.get(same)
            .map(|(_, word, node)| format!("{} is {word}", run.outline.node(*node)))
    };
    Some(match (next(&replayed, edited), next(&recorded, original)) {
        (Some(now), Some(then)) => format!("{now}, and in the recording {then}"),
        (Some(now), None) => format!("{now}, and in the recording it is not"),
        (None, Some(then)) => format!("in the recording {then}, and in the replay it is not"),
        (None, None) => return None,
    })
}

/// The keys of the recorded tree that either tree has written in this turn.
fn in_keys(original: &mut Run, edited: &mut Run) -> Option<String> {
    let scopes = &edited.pairing.scopes;
    let recorded_scope = |own| {
        Some(ScopeId(
            scopes.iter().position(|it| *it == Some(own))? as u32
        ))
    };
    let mut written = Vec::new();
    for (events, is_original) in [(&original.events, true), (&edited.events, false)] {
        for event in events {
            if let Event::Write { scope, name, .. } = event {
                let both = match is_original {
                    true => Some(*scope).zip(scopes[scope.index()]),
                    false => recorded_scope(*scope).zip(Some(*scope)),
                };
                written.extend(both.map(|scopes| (scopes, name.clone())));
            }
        }
    }
    written.into_iter().find_map(|((recorded, own), name)| {
        let (then, now) = (
            original.entry(recorded, &name)?,
            edited.entry(own, &name).flatten(),
        );
        (now != then).then(|| {
            let (now, then) = (shown(now.as_ref()), shown(then.as_ref()));
            let name = clipped(&name, VALUE_CHARACTERS);
            format!("the key `{name}` holds {now}, and in the recording {then}")
        })
    })
}

fn shown(value: Option<&Value>) -> String {
    let json = value.map(|value| bounded_json(value).to_string());
    clipped(json.as_deref().unwrap_or("nothing"), VALUE_CHARACTERS)
}

pub(super) fn is_leaf(node: NodeView) -> bool {
    matches!(node.kind(), Kind::Action | Kind::Condition)
}

/// A reset has none.
fn word(change: &StatusChange) -> Option<&'static str> {
    match change.to {
        _ if change.skipped => Some("SKIPPED"),
        _ if change.is_halt() => Some("halted"),
        State::Idle => None,
        to => Some(to.name()),
    }
}

/// What follows a call without an answer is the replay's own doing, and is left out.
fn rows_of(run: &Run, label: fn(NodeView) -> String) -> Vec<String> {
    let has_gap = run.calls.made.iter().any(|made| made.call.is_err());
    let events = run
        .events
        .iter()
        .take_while(|it| !(has_gap && matches!(it, Event::Fault { .. })));
    let tells = |change: &Change| match change {
        Change::Status(change) => {
            let has_failed_itself = change.to == State::Failure && change.cause.is_none();
            has_failed_itself || is_leaf(run.outline.node(NodeId(change.node as u32)))
        }
        _ => true,
    };
    let changes = events.filter_map(Change::of).filter(tells);
    changes
        .filter_map(|change| row(&change, &run.outline, label))
        .collect()
}

/// With only the last part of its file's name.
fn label(node: NodeView) -> String {
    let file = node.location().file().to_owned();
    (node.to_string()).replace(&file, file.rsplit('/').next().unwrap_or(&file))
}

fn row(change: &Change, outline: &Outline, label: fn(NodeView) -> String) -> Option<String> {
    let node = |index: usize| label(outline.node(NodeId(index as u32)));
    let short = |text: &str| clipped(text, VALUE_CHARACTERS);
    let (what, text) = match change {
        Change::Status(change) => {
            let mut text = node(change.node);
            text.extend(
                change
                    .reason
                    .as_deref()
                    .map(|it| format!(": {}", short(it))),
            );
            text.extend(
                change
                    .guard
                    .as_ref()
                    .map(|it| format!(", by {}", node(it.node))),
            );
            (word(change)?, text)
        }
        Change::Write { name, value, .. } => ("set", short(&format!("{name} = {value}"))),
        Change::Fault { node: at, reason } => {
            ("fault", format!("{}: {}", node(*at), short(reason)))
        }
        Change::Goal(_) => return None,
    };
    Some(format!("{what:8} {text}"))
}
