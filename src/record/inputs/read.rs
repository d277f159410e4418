//! Reads a run's inputs, and trusts none of their numbers.

use std::{
    mem::{replace, take},
    sync::Arc,
    time::Duration,
};

use foldhash::HashMap;
use serde_json::Value as Json;

use super::{
    STATUSES, STEPS, type_at,
    values::{LeftOut, ValueReader},
};
use crate::{
    engine::{Answer, Effect, Method, NodeId, ScopeId, Status, Step, Written},
    record::Shape,
    value::Value,
};

/// One step of the run loop, with all that came in for it.
#[derive(Default)]
pub(crate) struct Turn {
    /// From outside the tree, before the step.
    pub writes: Vec<Written>,
    /// There is none after the last step of a list.
    pub step: Option<Step>,
    pub time: Duration,
    /// What scripts got from `now()`.
    pub clock: Duration,
    /// In the order in which they began.
    pub calls: Vec<Call>,
}

/// What a recorded node did when it was called.
pub(crate) struct Call {
    pub node: NodeId,
    pub method: Method,
    pub effects: Vec<Effect>,
    pub answer: Answer,
}

/// For one run, from its start.
#[derive(Default)]
pub(crate) struct InputReader {
    nodes: usize,
    scopes: usize,
    lists: u64,
    time: Duration,
    lead: i64,
    values: ValueReader,
    latest: HashMap<(ScopeId, Arc<str>), Value>,
    turns: Vec<Turn>,
    /// The writes that wait for the next step.
    writes: Vec<Written>,
    /// The positions of the calls that have no answer yet.
    open: Vec<usize>,
}

impl InputReader {
    pub fn new(shape: &Shape) -> Self {
        Self {
            nodes: shape.nodes.len(),
            scopes: shape.scopes.len(),
            ..Self::default()
        }
    }

    /// The turns in a line's `inputs`, or what is wrong with them.
    pub fn read(&mut self, inputs: &Json) -> Result<Vec<Turn>, &'static str> {
        const DAMAGED: &str = "its inputs are damaged";
        let (number, items) = match inputs.as_array().and_then(|it| it.split_first()) {
            Some((number, items)) => (number.as_u64(), items),
            None => (None, &[][..]),
        };
        let expected = self.lists;
        if number != Some(replace(&mut self.lists, expected + 1)) {
            return Err("some of the run is missing");
        }
        for item in items {
            self.item(item).ok_or(DAMAGED)?;
        }
        if !self.writes.is_empty() {
            self.begin(None);
        }
        match self.open.is_empty() {
            true => Ok(take(&mut self.turns)),
            false => Err(DAMAGED),
        }
    }

    fn item(&mut self, item: &Json) -> Option<()> {
        let (word, rest) = match item {
            Json::Number(_) => return self.call(item, Method::Tick),
            Json::String(word) => {
                let (status, _) = STATUSES.iter().find(|it| it.1 == word)?;
                return self.answer(Answer::Status(*status));
            }
            other => other.as_array()?.split_first()?,
        };
        let text = || Some(Arc::from(rest.first()?.as_str()?));
        match (word.as_str()?, rest) {
            ("halt", [node]) => self.call(node, Method::Halt),
            ("pause", [node]) => self.call(node, Method::Pause),
            ("write", _) => {
                let written = self.written(rest)?;
                match self.open.is_empty() {
                    true => self.writes.push(written),
                    false => self.effect(Effect::Write(written))?,
                }
                Some(())
            }
            ("child", [node]) => self.effect(Effect::TickChild(self.node(node)?)),
            ("reset", [node]) => self.effect(Effect::ResetChild(self.node(node)?)),
            ("disregard", [node]) => self.effect(Effect::DisregardChild(self.node(node)?)),
            ("cycles", [count]) => self.effect(Effect::Cycles(count.as_u64()?.try_into().ok()?)),
            ("failure", [_]) => self.answer(Answer::Reason(text()?)),
            ("stopped", [_]) => self.answer(Answer::Stopped(text()?)),
            ("panic", [_]) => self.answer(Answer::Panic(text()?)),
            ("fault", [_]) => self.answer(Answer::Fault(text()?, None)),
            ("fault", [_, node]) => self.answer(Answer::Fault(text()?, Some(self.node(node)?))),
            (word, [passed, gained]) if self.open.is_empty() => {
                let (step, _) = STEPS.iter().find(|it| it.1 == word)?;
                let time = (self.time.as_nanos() as i64).checked_add(passed.as_i64()?)?;
                self.time = Duration::from_nanos(time.try_into().ok()?).max(self.time);
                self.lead = self.lead.wrapping_add(gained.as_i64()?);
                self.begin(Some(*step));
                Some(())
            }
            _ => None,
        }
    }

    fn begin(&mut self, step: Option<Step>) {
        let clock = (self.time.as_nanos() as i64).wrapping_add(self.lead);
        self.turns.push(Turn {
            writes: take(&mut self.writes),
            step,
            time: self.time,
            clock: Duration::from_nanos(clock as u64),
            calls: Vec::new(),
        });
    }

    fn node(&self, number: &Json) -> Option<NodeId> {
        let number = number.as_u64().filter(|it| *it < self.nodes as u64)?;
        Some(NodeId(number as u32))
    }

    fn call(&mut self, node: &Json, method: Method) -> Option<()> {
        let node = self.node(node)?;
        let calls = &mut self.turns.last_mut()?.calls;
        self.open.push(calls.len());
        calls.push(Call {
            node,
            method,
            effects: Vec::new(),
            answer: Answer::Status(Status::Success),
        });
        Some(())
    }

    fn effect(&mut self, effect: Effect) -> Option<()> {
        let call = &mut self.turns.last_mut()?.calls[*self.open.last()?];
        call.effects.push(effect);
        Some(())
    }

    fn answer(&mut self, answer: Answer) -> Option<()> {
        let position = self.open.pop()?;
        self.turns.last_mut()?.calls[position].answer = answer;
        Some(())
    }

    fn written(&mut self, fields: &[Json]) -> Option<Written> {
        let [scope, Json::String(name), declared, origin, value @ ..] = fields else {
            return None;
        };
        let scope = ScopeId(scope.as_u64().filter(|it| *it < self.scopes as u64)? as u32);
        let place = (scope, Arc::from(name.as_str()));
        let value = match value.first() {
            None => None,
            Some(json) if json[0] == "again" => Some(self.latest.get(&place)?.clone()),
            Some(json) => {
                let mut value = self.values.read(json)?;
                if take(&mut self.values.lacks_some) {
                    value = Value::Opaque(Arc::new(LeftOut));
                }
                self.latest.insert(place.clone(), value.clone());
                Some(value)
            }
        };
        Some(Written {
            scope,
            name: place.1,
            value,
            declared: type_at(declared)?,
            origin: type_at(origin)?,
        })
    }
}
