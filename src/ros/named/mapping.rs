//! Moves data between a named leaf's ports and its messages, by running its scripts.

use std::fmt::{Display, Write};
use std::sync::Arc;

use super::LiveTimeouts;
use super::definition::{Code, Definition, EXECUTOR, FieldSource, Holds, Hook, Port};
use super::installed::Installed;
use super::scope::Scope;
use crate::engine::{Cx, Direction, Key, Saveable, StateVisitor, Status, Stop, Tick};
use crate::ros::leaves::{Effects, Ending, LeafKind, Mapping, Outgoing, Setting};
use crate::ros::{MessageType, Timeouts};
use crate::script::Environment;
use crate::value::{Record, Value};
#[cfg(feature = "ros")]
use crate::{script::Variable, value::Selection};

/// A slot's connection to the blackboard.
pub(super) struct Wire {
    key: Key,
    /// What the key held when it was last converted to the port's type.
    seen: Option<Value>,
}

impl Wire {
    pub(super) fn to(key: Key) -> Self {
        Self { key, seen: None }
    }
}

pub(super) struct Scripted {
    definition: Arc<Definition>,
    scope: Scope<Arc<Definition>>,
    wires: Vec<Wire>,
    messages: Vec<Option<&'static MessageType>>,
    outgoing: Outgoing,
    /// The scope's revision when `outgoing` was worked out.
    outgoing_as_of: u64,
    /// Each of the definition's settings, with the revision at which it was worked out.
    settings: Vec<(u64, Option<Value>)>,
    timeouts: Option<LiveTimeouts>,
    timeouts_seen: Option<Timeouts>,
    reads_clock: bool,
    reason: String,
    is_paused: bool,
}

impl Scripted {
    pub(super) fn new(
        definition: &Arc<Definition>,
        installed: &Installed,
        wires: Vec<Wire>,
        values: Vec<Option<Value>>,
        timeouts: Option<LiveTimeouts>,
    ) -> Self {
        let sent_type = definition.sent_type(installed.protocol);
        Self {
            definition: definition.clone(),
            scope: Scope::new(definition.clone(), values),
            wires,
            messages: installed.messages.clone(),
            outgoing: Outgoing::new(sent_type, installed.routes.iter().cloned()),
            outgoing_as_of: 0,
            settings: vec![(0, None); definition.settings.len()],
            timeouts,
            timeouts_seen: None,
            reads_clock: definition.scripts().any(|it| it.script.calls_now()),
            reason: String::new(),
            is_paused: false,
        }
    }

    /// While a goal runs, an input that has gone, or is empty and to be ignored, keeps its value.
    fn read_input(
        &mut self,
        slot: usize,
        port: &Port,
        is_running: bool,
        cx: &Cx,
    ) -> Result<(), Stop> {
        let wire = &mut self.wires[slot];
        let converted = match cx.blackboard().value(wire.key) {
            _ if wire.key == Key::UNBOUND => return Ok(()),
            None if is_running => return Ok(()),
            None if port.is_optional => None,
            None => return Err(cx.missing(&port.name, wire.key)),
            Some(value)
                if is_running && port.ignores_empty && is_empty(value, self.messages[slot]) =>
            {
                return Ok(());
            }
            Some(value) if wire.seen.as_ref() == Some(value) => {
                // Taking the equal value makes the next comparison one of pointers.
                wire.seen = Some(value.clone());
                return Ok(());
            }
            Some(value) => Some(port.port_type.convert(value)),
        };
        let converted = converted.transpose();
        let converted =
            converted.map_err(|why| Stop::fault(format!("port `{}`: {why}", port.name)))?;
        wire.seen = cx.blackboard().value(wire.key).cloned();
        self.scope.set(slot, converted);
        Ok(())
    }

    fn read_inputs(&mut self, is_running: bool, cx: &Cx) -> Result<(), Stop> {
        let definition = self.definition.clone();
        for (slot, port) in definition.ports() {
            match port.direction {
                Direction::Output if is_running => {}
                Direction::Output => self.scope.set(slot, None),
                _ => self.read_input(slot, port, is_running, cx)?,
            }
        }
        self.read_surroundings(cx);
        Ok(())
    }

    /// Only if a script needs it, since a proof cannot cover a leaf that reads the time.
    fn read_clock(&mut self, cx: &Cx) {
        if self.reads_clock {
            self.scope.now = cx.clock().as_secs_f64();
        }
    }

    /// Brings `@keys`, `executor` and the time up to date.
    fn read_surroundings(&mut self, cx: &Cx) {
        self.read_clock(cx);
        for (index, slot) in self.definition.slots.iter().enumerate() {
            match slot.holds {
                Holds::Key => self
                    .scope
                    .set(index, cx.blackboard().value(self.wires[index].key).cloned()),
                Holds::Executor => {
                    let now = self
                        .timeouts
                        .as_ref()
                        .map(|read| read())
                        .unwrap_or_default();
                    if self.timeouts_seen.replace(now) != Some(now) {
                        let seconds = [now.server_wait, now.goal_ack, now.cancel]
                            .map(|time| Value::Real(time.as_secs_f64()));
                        let record = Record::from_fields("", EXECUTOR.into_iter().zip(seconds));
                        self.scope.set(index, Some(record.into()));
                    }
                }
                _ => {}
            }
        }
    }

    /// The slot of `feedback`, or of the message that ends a run, if a script reads it.
    fn received_slot(&self, is_feedback: bool) -> Option<usize> {
        let mut slots = self.definition.slots.iter();
        slots.position(|slot| {
            matches!(slot.holds, Holds::Received) && (slot.name == "feedback") == is_feedback
        })
    }

    fn run(&mut self, hook: Hook, cx: &mut Cx) -> Result<(), Stop> {
        let definition = self.definition.clone();
        let Some(code) = definition.hook(hook) else {
            return Ok(());
        };
        self.read_surroundings(cx);
        self.scope.assigned.clear();
        code.script
            .run(&mut self.scope)
            .map_err(|why| fault(code, &why))?;
        // A condition is ticked again and again, and must not pass old news off as updates.
        let only_changes = matches!(definition.role(), None | Some(LeafKind::Subscribe))
            || self.has(Setting::Period);
        for &slot in &self.scope.assigned {
            let (wire, value) = (&mut self.wires[slot], self.scope.get(slot));
            wire.seen = None;
            let Some(value) =
                value.filter(|&value| !only_changes || !cx.holds_already(wire.key, value))
            else {
                continue;
            };
            match &definition.slots[slot].holds {
                Holds::Port(port) => {
                    cx.write_as(wire.key, value.clone(), port.port_type.declared())
                }
                _ => {
                    cx.create(wire.key.into());
                    cx.assign(wire.key.into(), value.clone(), None)
                        .map_err(|why| fault(code, &why))?;
                }
            }
        }
        Ok(())
    }

    fn succeeds(&mut self, ending: Ending) -> Result<bool, Stop> {
        match self.definition.hook(Hook::Verdict(ending)) {
            Some(code) => code
                .script
                .test(&mut self.scope)
                .map_err(|why| fault(code, &why)),
            None => Ok(matches!(ending, Ending::Done | Ending::CanceledByTree)),
        }
    }

    fn offer_reason(&mut self, reason: &dyn Display) {
        let mut slots = self.definition.slots.iter();
        if let Some(slot) = slots.position(|slot| matches!(slot.holds, Holds::Reason)) {
            self.reason.clear();
            // Writing to a string cannot fail.
            let _ = write!(self.reason, "{reason}");
            if self.scope.get(slot).and_then(Value::as_str) != Some(&self.reason) {
                self.scope.set(slot, Some(self.reason.as_str().into()));
            }
        }
    }

    fn chosen_name(&self) -> Option<&Arc<str>> {
        let endpoint = self.definition.endpoint.as_ref()?;
        match endpoint.name_slot.and_then(|slot| self.scope.get(slot)) {
            Some(Value::Text(name)) if !name.is_empty() => Some(name),
            _ => endpoint.name.as_ref(),
        }
    }
}

impl Saveable for Scripted {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self {
            scope,
            outgoing,
            is_paused,
            wires,
            outgoing_as_of,
            settings,
            timeouts_seen,
            reason: _,
            definition: _,
            messages: _,
            timeouts: _,
            reads_clock: _,
        } = self;
        scope.visit_state(visitor);
        outgoing.visit_state(visitor);
        is_paused.visit_state(visitor);
        if visitor.is_restoring() {
            wires.iter_mut().for_each(|wire| wire.seen = None);
            settings.fill((0, None));
            (*outgoing_as_of, *timeouts_seen) = (0, None);
        }
    }
}

impl Mapping for Scripted {
    fn start(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.read_inputs(self.is_paused, cx)?;
        // Time passing in a run changes nothing, or a stamped goal would be resent at every tick.
        self.scope.revision += u64::from(self.definition.sends_the_time());
        match std::mem::take(&mut self.is_paused) {
            true => Ok(()),
            false => self.run(Hook::Start, cx),
        }
    }

    fn setting(&mut self, setting: Setting, _: &mut Cx) -> Result<Option<Value>, Stop> {
        if setting == Setting::Name {
            return Ok(self.chosen_name().cloned().map(Value::Text));
        }
        let mut settings = self.definition.settings.iter().zip(&mut self.settings);
        let Some(((_, code), (as_of, value))) = settings.find(|((known, _), _)| *known == setting)
        else {
            return Ok(None);
        };
        if *as_of != self.scope.revision {
            *value = self.scope.evaluate(code).map_err(|why| fault(code, &why))?;
            *as_of = self.scope.revision;
        }
        Ok(value.clone())
    }

    fn has(&self, setting: Setting) -> bool {
        (self.definition.settings.iter()).any(|(known, _)| *known == setting)
    }

    #[cfg(feature = "ros")]
    fn selection(&self) -> Selection {
        let message = self.received_slot(false).map(|slot| Variable(slot as u32));
        let scripts = self.definition.scripts();
        Selection::of(scripts.flat_map(|code| {
            message
                .into_iter()
                .flat_map(|it| code.script.paths_read(it))
        }))
    }

    fn update_message(&mut self, cx: &mut Cx) -> Result<bool, Stop> {
        self.read_inputs(true, cx)?;
        if self.outgoing_as_of == self.scope.revision {
            return Ok(false);
        }
        for (part, field) in self.definition.fields.iter().enumerate() {
            let value = match &field.source {
                FieldSource::Constant(value, _) => Some(value.clone()),
                FieldSource::Code(code) => {
                    self.scope.evaluate(code).map_err(|why| fault(code, &why))?
                }
            };
            let fitted = self.outgoing.set(part, value.as_ref());
            fitted.map_err(|why| {
                Stop::fault(format!("field `{}` ({}): {why}", field.path, field.path_at))
            })?;
        }
        self.outgoing_as_of = self.scope.revision;
        self.outgoing
            .update()
            .map_err(|why| Stop::fault(why.to_string()))
    }

    fn message(&self) -> &Value {
        self.outgoing.message()
    }

    fn feedback(&mut self, feedback: &Value, cx: &mut Cx) -> Result<(), Stop> {
        if let Some(slot) = self.received_slot(true) {
            self.scope.set(slot, Some(feedback.clone()));
        }
        self.run(Hook::Feedback, cx)
    }

    fn finish(
        &mut self,
        ending: Ending,
        received: Option<&Value>,
        reason: &dyn Display,
        cx: &mut Cx,
    ) -> Tick {
        self.read_clock(cx);
        let seen_as = if ending == Ending::CanceledByTree {
            Ending::Canceled
        } else {
            ending
        };
        if let Some(slot) = self.received_slot(false) {
            let is_due = matches!(seen_as, Ending::Aborted | Ending::Canceled);
            let blank = self.messages[slot]
                .filter(|_| is_due)
                .map(MessageType::default_value);
            self.scope.set(slot, received.or(blank).cloned());
        }
        self.run(Hook::On(seen_as), cx)?;
        if self.succeeds(ending)? {
            self.run(Hook::Success, cx)?;
            return Ok(Status::Success);
        }
        let reason = if ending == Ending::Done {
            &"its `success_if` is false"
        } else {
            reason
        };
        self.offer_reason(reason);
        self.run(Hook::Failure, cx)?;
        cx.fail(reason)
    }

    fn halt(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.is_paused = false;
        self.run(Hook::Halt, cx)
    }

    fn pause(&mut self) {
        self.is_paused = true;
    }

    fn effects(&self) -> Option<Effects> {
        Some(self.definition.effects())
    }

    fn fixed_name(&self) -> Option<&str> {
        let name_slot = self.definition.endpoint.as_ref()?.name_slot;
        let is_fixed = name_slot.is_none_or(|slot| self.wires[slot].key == Key::UNBOUND);
        self.chosen_name().filter(|_| is_fixed).map(|name| &**name)
    }
}

fn fault(code: &Code, why: &str) -> Stop {
    Stop::fault(format!("`{}` ({}): {why}", code.key, code.at))
}

/// Whether nothing in it is set. Any list with items makes the answer a quick no.
fn is_empty(value: &Value, message: Option<&MessageType>) -> bool {
    match value {
        _ if message.is_some_and(|message| message.default_value() == value) => true,
        Value::Record(record) => record.values().iter().all(|field| is_empty(field, None)),
        Value::List(items) => items.is_empty(),
        Value::Bytes(bytes) => bytes.is_empty(),
        Value::Text(text) => text.is_empty(),
        other => other.as_f64() == Some(0.0),
    }
}
