//! Action leaves written in Rust, over a compiled action type.

use std::fmt::Display;
use std::sync::Arc;

use rosidl_runtime_rs::{Action, Message};

use super::attributes::Attributes;
use super::generic::{error_port, setting_port};
use super::{Ending, LeafKind, Mapping, Protocol, Setting, Unconnected};
use crate::engine::{
    Cx, Direction, Kind, NodeType, Port, Ports, Registry, Saveable, StateVisitor, Status, Stop,
    Tick,
};
use crate::ros::{ActionType, Ros, RosError, from_value, to_value};
use crate::source::Diagnostic;
use crate::value::Value;

const NAME_PORT: &str = "action_name";

type GoalOf<A> = <<A as RosAction>::Action as Action>::Goal;
type FeedbackOf<A> = <<A as RosAction>::Action as Action>::Feedback;
type ResultOf<A> = <<A as RosAction>::Action as Action>::Result;

/// A leaf that sends a goal of a compiled type. Add it with [`Registry::ros_action`].
///
/// It is halted, paused and timed out exactly like the `RosAction` of XML. None of its methods may
/// block, and an error from any of them cancels the goal.
pub trait RosAction: Send + 'static {
    /// The generated action type.
    type Action: Action;
    /// Its ports, from [`ports!`](crate::ports). It also gets `action_name`, `error`, the three
    /// timeouts, `resend` and `wait_for_cancels`.
    type Ports: Ports;

    /// Makes the goal. If the tree sets `resend`, this is called on every tick, and a goal that
    /// differs from the last one is sent in its place.
    fn goal(&mut self, ports: &Self::Ports, cx: &mut Cx) -> Result<GoalOf<Self>, Stop>;

    /// Takes the newest feedback.
    fn on_feedback(
        &mut self,
        _feedback: FeedbackOf<Self>,
        _ports: &Self::Ports,
        _cx: &mut Cx,
    ) -> Result<(), Stop> {
        Ok(())
    }

    /// Takes the result of a goal that succeeded. The leaf succeeds unless this fails.
    fn on_result(
        &mut self,
        _result: ResultOf<Self>,
        _ports: &Self::Ports,
        _cx: &mut Cx,
    ) -> Result<(), Stop> {
        Ok(())
    }

    /// Called before the leaf fails, with the result of an aborted or cancelled goal.
    fn on_failure(&mut self, _result: Option<ResultOf<Self>>, _ports: &Self::Ports, _cx: &mut Cx) {}

    /// Called after the cancel has been sent.
    fn on_halted(&mut self, _ports: &Self::Ports, _cx: &mut Cx) {}

    /// Saves or restores what it remembers; write it with [`state!`](crate::state). Without it, a
    /// tree that holds this leaf cannot be saved.
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        visitor.refuse();
    }
}

impl Registry {
    /// Adds an action leaf for the server `action_name`, unless a tree names another.
    /// `make` is called once for each node.
    pub fn ros_action<A: RosAction>(
        &mut self,
        id: &str,
        ros: &Ros,
        action_name: &str,
        make: impl Fn() -> A + Send + Sync + 'static,
    ) -> &mut Self {
        self.add_ros_action(id, Some(ros.clone()), action_name, make)
    }

    /// As [`Self::ros_action`], for a program that has no node. Trees that use the leaf can be
    /// checked and simulated.
    pub fn declare_ros_action<A: RosAction>(
        &mut self,
        id: &str,
        action_name: &str,
        make: impl Fn() -> A + Send + Sync + 'static,
    ) -> &mut Self {
        self.add_ros_action(id, None, action_name, make)
    }

    fn add_ros_action<A: RosAction>(
        &mut self,
        id: &str,
        ros: Option<Ros>,
        action_name: &str,
        make: impl Fn() -> A + Send + Sync + 'static,
    ) -> &mut Self {
        let node_type = NodeType::with_ports(id, Kind::Action, move |ports, build| {
            let mapping = Box::new(Typed {
                leaf: make(),
                ports,
                common: Attributes::bind(build, LeafKind::Action, NAME_PORT, None),
                goal: Value::Bool(false),
            });
            let action = ActionType::of::<A::Action>().map_err(RosError::from);
            let Some(ros) = &ros else {
                return Ok(Box::new(Unconnected {
                    kind: Some(LeafKind::Action),
                    protocol: action.ok().map(Protocol::Action),
                    mapping,
                    runs_offline: false,
                }));
            };
            action
                .and_then(|action| super::action::leaf(ros.action_connector(action), mapping))
                .map_err(|why| Diagnostic::from(why).at(build.location(NAME_PORT)))
        });
        let name = Port::new::<Arc<str>>(NAME_PORT, Direction::Input)
            .with_default(action_name)
            .described("Its ROS name, before remapping.");
        let settings = LeafKind::Action
            .settings()
            .iter()
            .copied()
            .map(setting_port);
        let node_type = node_type.edited(|manifest| {
            for port in [name, error_port()].into_iter().chain(settings) {
                if manifest.port(&port.name).is_none() {
                    manifest.ports.push(port);
                }
            }
        });
        self.add(node_type.asynchronous().external())
    }
}

struct Typed<A: RosAction> {
    leaf: A,
    ports: A::Ports,
    /// Looks after the ports that every action leaf has.
    common: Attributes,
    goal: Value,
}

impl<A: RosAction> Saveable for Typed<A> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        let Self {
            leaf,
            common,
            goal,
            ports: _,
        } = self;
        leaf.visit_state(visitor);
        common.visit_state(visitor);
        goal.visit_state(visitor);
    }
}

impl<A: RosAction> Mapping for Typed<A> {
    fn start(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.common.start(cx)
    }

    fn setting(&mut self, setting: Setting, cx: &mut Cx) -> Result<Option<Value>, Stop> {
        self.common.setting(setting, cx)
    }

    fn has(&self, setting: Setting) -> bool {
        self.common.has(setting)
    }

    fn update_message(&mut self, cx: &mut Cx) -> Result<bool, Stop> {
        let goal = to_value(self.leaf.goal(&self.ports, cx)?).map_err(fault)?;
        Ok(std::mem::replace(&mut self.goal, goal) != self.goal)
    }

    fn message(&self) -> &Value {
        &self.goal
    }

    fn feedback(&mut self, feedback: &Value, cx: &mut Cx) -> Result<(), Stop> {
        self.leaf.on_feedback(compiled(feedback)?, &self.ports, cx)
    }

    fn finish(
        &mut self,
        ending: Ending,
        received: Option<&Value>,
        reason: &dyn Display,
        cx: &mut Cx,
    ) -> Tick {
        let result = received.map(compiled).transpose()?;
        match (ending, result) {
            (Ending::Done, Some(result)) => {
                if let Err(stop) = self.leaf.on_result(result, &self.ports, cx) {
                    self.common.write_error(&stop, cx);
                    return Err(stop);
                }
                self.common.finish(ending, None, reason, cx)
            }
            (_, result) => {
                let status = self.common.finish(ending, None, reason, cx)?;
                if status == Status::Failure {
                    self.leaf.on_failure(result, &self.ports, cx);
                }
                Ok(status)
            }
        }
    }

    fn halt(&mut self, cx: &mut Cx) -> Result<(), Stop> {
        self.leaf.on_halted(&self.ports, cx);
        Ok(())
    }

    fn fixed_name(&self) -> Option<&str> {
        self.common.fixed_name()
    }
}

fn compiled<M: Message>(message: &Value) -> Result<M, Stop> {
    from_value(message).map_err(fault)
}

fn fault(error: RosError) -> Stop {
    Stop::fault(error.to_string())
}
