//! Writes a run's inputs.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;

use super::{
    STATUSES, STEPS, type_number,
    values::{LEFT_OUT, ValueWriter},
};
use crate::{
    engine::{Answer, Effect, Method, RunInput, ScopeId, Written},
    record::{
        bounded_json::bounded_reason,
        size::size_up_to,
        tick_json::{write_int, write_text},
    },
    value::Value,
};

/// The inputs of ticks that change nothing wait for a line, up to this many bytes.
const MOST_WAITING: usize = 16 << 10;
/// A value up to this size is always recorded.
const SMALL: usize = 64 << 10;
/// Larger ones draw on a reserve, so that a camera cannot crowd the past out of the folder.
const RESERVE: usize = 16 << 20;
const RESERVE_PER_SECOND: f64 = (2 << 20) as f64;

/// For one run.
#[derive(Default)]
pub(in crate::record) struct InputWriter {
    waiting: Vec<u8>,
    lists: i64,
    has_stopped: bool,
    time: Duration,
    /// How far the outside clock was ahead of the tree's, in nanoseconds.
    lead: i64,
    values: ValueWriter,
    latest: HashMap<(ScopeId, Arc<str>), Value>,
    reserve_used: usize,
}

impl InputWriter {
    /// Something is missing, so what follows would be of no use.
    pub fn stop(&mut self) {
        *self = Self {
            has_stopped: true,
            ..Self::default()
        };
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.waiting.len() > MOST_WAITING
    }

    /// Writes what is waiting as a further field of an object.
    pub fn write(&mut self, out: &mut Vec<u8>) {
        if self.has_waiting() {
            out.extend_from_slice(b",\"inputs\":[");
            write_int(self.lists, out);
            out.append(&mut self.waiting);
            out.push(b']');
            self.lists += 1;
        }
    }

    pub fn add(&mut self, inputs: &[RunInput]) {
        if self.has_stopped {
            return;
        }
        for input in inputs {
            self.waiting.push(b',');
            match input {
                RunInput::Step(step, time, clock) => {
                    let passed = time.saturating_sub(self.time);
                    let lead = (clock.as_nanos() as i64).wrapping_sub(time.as_nanos() as i64);
                    let word = STEPS.iter().find(|it| it.0 == *step).map_or("", |it| it.1);
                    let gained = lead.wrapping_sub(self.lead);
                    self.item(word, None, &[passed.as_nanos() as i64, gained]);
                    (self.time, self.lead) = (*time, lead);
                    let refilled = (passed.as_secs_f64() * RESERVE_PER_SECOND) as usize;
                    self.reserve_used = self.reserve_used.saturating_sub(refilled);
                }
                RunInput::Call(node, Method::Tick) => write_int(node.0.into(), &mut self.waiting),
                RunInput::Call(node, Method::Halt) => self.item("halt", None, &[node.0.into()]),
                RunInput::Call(node, Method::Pause) => self.item("pause", None, &[node.0.into()]),
                RunInput::Effect(effect) => self.effect(effect),
                RunInput::Answer(answer) => self.answer(answer),
            }
        }
    }

    fn effect(&mut self, effect: &Effect) {
        let (word, number) = match effect {
            Effect::Write(written) => return self.written(written),
            Effect::TickChild(node) => ("child", node.0),
            Effect::ResetChild(node) => ("reset", node.0),
            Effect::DisregardChild(node) => ("disregard", node.0),
            Effect::Cycles(count) => ("cycles", *count),
        };
        self.item(word, None, &[number.into()]);
    }

    fn answer(&mut self, answer: &Answer) {
        match answer {
            Answer::Status(status) => {
                let word = STATUSES.iter().find(|it| it.0 == *status);
                write_text(word.map_or("", |it| it.1), &mut self.waiting);
            }
            Answer::Reason(text) => self.item("failure", Some(text), &[]),
            Answer::Stopped(text) => self.item("stopped", Some(text), &[]),
            Answer::Fault(text, None) => self.item("fault", Some(text), &[]),
            Answer::Fault(text, Some(node)) => self.item("fault", Some(text), &[node.0.into()]),
            Answer::Panic(text) => self.item("panic", Some(text), &[]),
        }
    }

    fn item(&mut self, word: &str, text: Option<&str>, numbers: &[i64]) {
        let out = &mut self.waiting;
        out.push(b'[');
        write_text(word, out);
        if let Some(text) = text {
            out.push(b',');
            write_text(&bounded_reason(text), out);
        }
        for number in numbers {
            out.push(b',');
            write_int(*number, out);
        }
        out.push(b']');
    }

    fn written(&mut self, written: &Written) {
        let out = &mut self.waiting;
        out.extend_from_slice(br#"["write","#);
        write_int(written.scope.0.into(), out);
        out.push(b',');
        write_text(&written.name, out);
        for known in [written.declared, written.origin] {
            out.push(b',');
            write_int(type_number(known) as i64, out);
        }
        if let Some(value) = &written.value {
            out.push(b',');
            let earlier =
                (self.latest).insert((written.scope, written.name.clone()), value.clone());
            if !value.is_number() && earlier.is_some_and(|it| it.is_same_copy(value)) {
                out.extend_from_slice(br#"["again"]"#);
            } else {
                let left = RESERVE - self.reserve_used;
                match size_up_to(value, left.max(SMALL)) {
                    size if size > left.max(SMALL) => out.extend_from_slice(LEFT_OUT),
                    size => {
                        self.reserve_used += if size > SMALL { size } else { 0 };
                        self.values.write(value, 0, out);
                    }
                }
            }
        }
        out.push(b']');
    }
}
