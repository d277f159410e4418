//! The node that stands in the tree for a hosted one.

use std::{mem::take, sync::Arc, time::Duration};

use super::{
    frame::{kind, record},
    mirror::place_as_value,
    process::Reply,
    program::Program,
    session::{Call, Session},
};
use crate::{
    engine::{
        Behavior, Bound, Build, Cx, Key, Manifest, Node, NodeType, State, StateVisitor, Status,
        Stop, Tick,
    },
    source::Diagnostic,
    value::{PortValue, Type, Value},
    xml::Element,
};

pub fn node_type(manifest: Manifest, program: &Arc<Program>) -> NodeType {
    let program = program.clone();
    NodeType::new(manifest, move |build| {
        check_literals(build, &program);
        let (session, number) = (Session::of(build, &program), build.node.0);
        let (ports, port_keys) = ports(build);
        session.join(number, plan(build, ports));
        Ok(Box::new(Proxy {
            session,
            number,
            port_keys,
            is_leaf: build.element.children().next().is_none(),
            is_halted: true,
            owes_rewind: false,
            pause: None,
        }))
    })
}

/// Only the host can read a literal of one of its own types.
fn check_literals(build: &mut Build, program: &Program) {
    for binding in build.bindings.clone() {
        if let (Bound::Literal(_), Some(attribute)) = (&binding.bound, binding.attribute)
            && binding.port.declared == Type::Untyped
            && let (name, text) = (binding.name(), binding.text)
            && let Some(why) = program.objection_to(&build.manifest.id, name, text)
        {
            let message = format!("`{text}` does not fit the port `{name}`");
            let problem = Diagnostic::error("bad-literal", message).at(attribute.value_location());
            build.report(problem.help(why));
        }
    }
}

/// The ports that the tree sets or that lead to a key, and those keys.
fn ports(build: &mut Build) -> (Value, Vec<Key>) {
    let (mut ports, mut keys) = (Vec::new(), Vec::new());
    for binding in build.bindings.clone() {
        let bound = match &binding.bound {
            Bound::Literal(_) if binding.attribute.is_none() => continue,
            Bound::Literal(value) => ("value", value.clone()),
            _ => {
                let key = build.port(binding.name());
                keys.push(key);
                ("key", place_as_value(key, &build.workshop.blackboard))
            }
        };
        let (name, text) = (binding.name().into(), binding.text.into());
        ports.push(record([("name", name), ("text", text), bound]));
    }
    (Value::List(ports.into()), keys)
}

fn plan(build: &Build, ports: Value) -> Value {
    let name = |element: Element| {
        let given = element.get("name").or(element.get("ID"));
        Value::from(given.unwrap_or(element.name()))
    };
    let children = build.element.children().map(name).collect();
    record([
        ("number", build.node.0.into_value()),
        ("id", build.manifest.id.as_str().into()),
        ("name", name(build.element)),
        ("scope", build.scope.index().into_value()),
        ("ports", ports),
        ("children", Value::List(children)),
    ])
}

struct Proxy {
    session: Arc<Session>,
    number: u32,
    port_keys: Vec<Key>,
    is_leaf: bool,
    /// Whether it has not been ticked since it was created or halted.
    is_halted: bool,
    /// A rewind has no blackboard at hand, so the host hears of it before the next tick.
    owes_rewind: bool,
    /// How the halt went that a pause made.
    pause: Option<Result<(), Stop>>,
}

impl Proxy {
    fn call(
        &self,
        kind: u8,
        was: State,
        children: &mut [Node],
        cx: &mut Cx,
    ) -> Result<Reply, Stop> {
        let call = Call {
            kind,
            node: self.number,
            was,
            port_keys: &self.port_keys,
        };
        self.session.call(call, children, cx)
    }
}

impl Behavior for Proxy {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        visitor.refuse();
    }

    fn prepare(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.session.prepare(cx)
    }

    fn tick(&mut self, mut was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        if let Some(halted) = self.pause.take() {
            halted?;
            was = State::Idle;
        }
        self.session.connect(cx)?;
        if take(&mut self.owes_rewind) {
            self.call(kind::REWIND, State::Idle, children, cx)?;
        }
        self.is_halted = false;
        let reply = self.call(kind::TICK, was, children, cx)?;
        if reply.header.time != 0 {
            cx.wake_at(Duration::from_nanos(reply.header.time));
        }
        match reply.header.status {
            1 => Ok(Status::Running),
            2 => Ok(Status::Success),
            3 if reply.text().is_empty() => Ok(Status::Failure),
            3 => cx.fail(reply.text()),
            4 => Ok(Status::Skipped),
            _ => Err(Stop::fault("it returned IDLE, which is no result")),
        }
    }

    fn halt(&mut self, children: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        if let Some(halted) = self.pause.take() {
            return halted;
        }
        // The loss of a host is one fault, and not another for each node that it ran.
        if std::mem::replace(&mut self.is_halted, true) || self.session.is_lost() {
            return Ok(());
        }
        self.call(kind::HALT, State::Running, children, cx)
            .map(drop)
    }

    fn rewind(&mut self) {
        self.owes_rewind |= !std::mem::replace(&mut self.is_halted, true);
    }

    fn pause(&mut self, cx: &mut Cx) {
        if self.is_leaf {
            self.pause = Some(self.halt(&mut [], cx));
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // A scenario builds the real node, and then puts its own in that place.
        self.session.leave(self.number);
    }
}
