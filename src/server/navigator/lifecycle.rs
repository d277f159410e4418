//! The states and services of a ROS 2 managed node, which rclrs lacks.

use std::sync::{Arc, Mutex};

use rclrs::QoSProfile;

use super::message::{fields, text};
use crate::ros::{
    MessageType, Publisher, Reply, Ros, RosError, ServiceServer, ServiceType, log::log_warn,
};
use crate::runtime::lock;
use crate::value::{PortValue, Value};

/// The numbers are those of `lifecycle_msgs/State`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Unconfigured = 1,
    Inactive = 2,
    Active = 3,
    Finalized = 4,
    Configuring = 10,
    CleaningUp = 11,
    ShuttingDown = 12,
    Activating = 13,
    Deactivating = 14,
}

use State::*;

const STATES: [State; 9] = [
    Unconfigured,
    Inactive,
    Active,
    Finalized,
    Configuring,
    CleaningUp,
    ShuttingDown,
    Activating,
    Deactivating,
];

/// Its id in `lifecycle_msgs/Transition`, its label, and the states that it leaves and enters.
struct Edge(u8, &'static str, State, State);

const SUCCESS: &str = "transition_success";
const FAILURE: &str = "transition_failure";
const EDGES: [Edge; 14] = [
    Edge(1, "configure", Unconfigured, Configuring),
    Edge(2, "cleanup", Inactive, CleaningUp),
    Edge(3, "activate", Inactive, Activating),
    Edge(4, "deactivate", Active, Deactivating),
    Edge(5, "shutdown", Unconfigured, ShuttingDown),
    Edge(6, "shutdown", Inactive, ShuttingDown),
    Edge(7, "shutdown", Active, ShuttingDown),
    Edge(10, SUCCESS, Configuring, Inactive),
    Edge(11, FAILURE, Configuring, Unconfigured),
    Edge(20, SUCCESS, CleaningUp, Unconfigured),
    Edge(30, SUCCESS, Activating, Active),
    Edge(31, FAILURE, Activating, Inactive),
    Edge(40, SUCCESS, Deactivating, Inactive),
    Edge(50, SUCCESS, ShuttingDown, Finalized),
];

impl State {
    pub fn label(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn message(self) -> Value {
        labelled(self as u8, &self.label())
    }

    fn edges(self) -> impl Iterator<Item = &'static Edge> {
        EDGES.iter().filter(move |edge| edge.2 == self)
    }

    /// The edge that a client asks for. As in rclcpp, a label outranks an id.
    fn requested(self, id: i128, label: &str) -> Option<&'static Edge> {
        self.edges()
            .filter(|edge| ![SUCCESS, FAILURE].contains(&edge.1))
            .find(|edge| edge.1 == label || (label.is_empty() && id == edge.0.into()))
    }
}

impl Edge {
    fn message(&self) -> Value {
        fields([
            ("transition", labelled(self.0, self.1)),
            ("start_state", self.2.message()),
            ("goal_state", self.3.message()),
        ])
    }
}

fn labelled(id: u8, label: &str) -> Value {
    fields([("id", id.into_value()), ("label", label.into())])
}

/// A node's place in its lifecycle.
pub(super) struct Lifecycle {
    ros: Ros,
    events: Publisher,
    state: Mutex<State>,
}

/// A transition under way. Other requests are refused until it is finished.
#[must_use]
pub(super) struct Transition {
    lifecycle: Arc<Lifecycle>,
    reply: Option<Reply>,
}

impl Lifecycle {
    pub fn new(ros: &Ros) -> Result<Arc<Self>, RosError> {
        let event = MessageType::load("lifecycle_msgs/msg/TransitionEvent")?;
        Ok(Arc::new(Self {
            ros: ros.clone(),
            events: ros.publisher("~/transition_event", event, QoSProfile::topics_default())?,
            state: Mutex::new(Unconfigured),
        }))
    }

    pub fn state(&self) -> State {
        *lock(&self.state)
    }

    /// Begins the transition of that label, if the present state has it.
    pub fn begin(self: &Arc<Self>, label: &str) -> Option<Transition> {
        Some(self.enter(self.state().requested(0, label)?, None))
    }

    /// Offers the standard services until they are dropped.
    pub fn serve(
        self: &Arc<Self>,
        mut on_transition: impl FnMut(Transition) + Send + 'static,
    ) -> Result<Vec<ServiceServer>, RosError> {
        let service = |name| ServiceType::load(&format!("lifecycle_msgs/srv/{name}"));
        let query = |name, type_name, field, answer: fn(State) -> Value| {
            let this = self.clone();
            let on_request = move |_, reply| this.answer(reply, field, answer(this.state()));
            self.ros
                .service_server(name, service(type_name)?, on_request)
        };
        let this = self.clone();
        let on_change = move |request: Value, reply| {
            let wanted = request.field("transition").unwrap_or(&request);
            let id = wanted.field("id").and_then(Value::as_integer).unwrap_or(0);
            let (label, state) = (text(wanted, "label"), this.state());
            match state.requested(id, label) {
                Some(edge) => on_transition(this.enter(edge, Some(reply))),
                None => {
                    let (logger, state) = (this.ros.node().logger(), state.label());
                    log_warn!(logger, "there is no transition {id} {label:?} from {state}");
                    this.answer(reply, "success", Value::Bool(false));
                }
            }
        };
        let (transitions, list) = ("GetAvailableTransitions", "available_transitions");
        Ok(vec![
            query("~/get_state", "GetState", "current_state", State::message)?,
            query(
                "~/get_available_states",
                "GetAvailableStates",
                "available_states",
                |_| Value::List(STATES.map(State::message).into()),
            )?,
            query("~/get_available_transitions", transitions, list, |state| {
                Value::List(state.edges().map(Edge::message).collect())
            })?,
            query("~/get_transition_graph", transitions, list, |_| {
                Value::List(EDGES.iter().map(Edge::message).collect())
            })?,
            self.ros
                .service_server("~/change_state", service("ChangeState")?, on_change)?,
        ])
    }

    fn enter(self: &Arc<Self>, edge: &Edge, reply: Option<Reply>) -> Transition {
        self.follow(edge);
        Transition {
            lifecycle: self.clone(),
            reply,
        }
    }

    fn follow(&self, edge: &Edge) {
        *lock(&self.state) = edge.3;
        self.report(self.events.publish(&edge.message()));
    }

    fn answer(&self, reply: Reply, field: &str, value: Value) {
        self.report(reply.send(&fields([(field, value)])));
    }

    fn report(&self, sent: Result<(), RosError>) {
        if let Err(error) = sent {
            log_warn!(self.ros.node().logger(), "cannot tell the state: {error}");
        }
    }
}

impl Transition {
    /// The passing state, which tells what is to be done.
    pub fn state(&self) -> State {
        self.lifecycle.state()
    }

    /// Enters the next state, or the former one after a failure, and answers the client.
    pub fn finish(self, has_succeeded: bool) {
        let label = if has_succeeded { SUCCESS } else { FAILURE };
        if let Some(edge) = self.state().edges().find(|edge| edge.1 == label) {
            self.lifecycle.follow(edge);
        }
        if let Some(reply) = self.reply {
            self.lifecycle
                .answer(reply, "success", Value::Bool(has_succeeded));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_found_by_its_label_or_else_by_its_id() {
        let id = |state: State, id, label| state.requested(id, label).map(|edge| edge.0);
        assert_eq!(id(Inactive, 3, ""), Some(3));
        assert_eq!(id(Active, 5, "shutdown"), Some(7));
        assert_eq!(id(Active, 5, ""), None);
        assert_eq!(id(Unconfigured, 1, "activate"), None);
    }

    #[test]
    fn no_client_can_finish_a_transition() {
        assert!(Deactivating.requested(40, "").is_none());
        assert!(Deactivating.requested(0, SUCCESS).is_none());
    }
}
