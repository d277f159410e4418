//! The test's own ROS node: `probe.py`, in another process.
//!
//! Messages are JSON objects with the ROS field names. Fields left out keep their defaults, bytes
//! are numbers, and the reals that JSON lacks are `"nan"`, `"inf"` and `"-inf"`.

use serde_json::{Value, json};

use super::{Process, wait_until};

pub struct Probe {
    process: Process,
}

impl Probe {
    pub(super) fn new(process: Process) -> Self {
        Self { process }
    }

    /// Waits for the service, calls it and returns the response.
    #[track_caller]
    pub fn call(&self, service: &str, type_name: &str, request: Value) -> Value {
        let arguments = json!({"service": service, "type_name": type_name, "request": request});
        self.process.request("call", arguments)
    }

    /// Calls a `std_srvs/srv/Trigger`, and returns its message as a success or a failure.
    #[track_caller]
    pub fn trigger(&self, service: &str) -> Result<String, String> {
        let response = self.call(service, "std_srvs/srv/Trigger", json!({}));
        let message = text(&response["message"]);
        match response["success"] == true {
            true => Ok(message),
            false => Err(message),
        }
    }

    /// The error is the node's reason for refusing. `{"real": "nan"}` is that real.
    #[track_caller]
    pub fn set_parameter(&self, node: &str, name: &str, value: Value) -> Result<(), String> {
        let arguments = json!({"node": node, "name": name, "value": value});
        let result = self.process.request("set_remote_parameter", arguments);
        match result["successful"] == true {
            true => Ok(()),
            false => Err(text(&result["reason"])),
        }
    }

    /// Null if the node has no such parameter.
    #[track_caller]
    pub fn get_parameter(&self, node: &str, name: &str) -> Value {
        let arguments = json!({"node": node, "name": name});
        self.process.request("get_remote_parameter", arguments)
    }

    /// A reliable, volatile topic of depth 1,000.
    pub fn topic(&self, name: &str, type_name: &str) -> Topic<'_> {
        self.topic_with_qos(name, type_name, json!({}))
    }

    /// `qos` may hold `best_effort`, `transient_local` and `depth`.
    pub fn topic_with_qos(&self, name: &str, type_name: &str, qos: Value) -> Topic<'_> {
        let address = json!({"topic": name, "type_name": type_name, "qos": qos});
        Topic {
            process: &self.process,
            address,
        }
    }

    /// Short for [`Self::topic`], then [`Topic::subscribe`].
    #[track_caller]
    pub fn subscribe(&self, name: &str, type_name: &str) -> Topic<'_> {
        self.topic(name, type_name).subscribe()
    }

    /// Waits for the server, sends the goal and waits for its acceptance or rejection.
    #[track_caller]
    pub fn send_goal(&self, action: &str, type_name: &str, goal: Value) -> Goal<'_> {
        let arguments = json!({"action": action, "type_name": type_name, "goal": goal});
        let answer = self.process.request("send_goal", arguments);
        Goal {
            process: &self.process,
            id: text(&answer["id"]),
            accepted: answer["accepted"] == true,
        }
    }

    /// The full names of the nodes discovered so far.
    #[track_caller]
    pub fn nodes(&self) -> Vec<String> {
        serde_json::from_value(self.process.request("nodes", json!({}))).unwrap()
    }

    #[track_caller]
    pub fn wait_for_node(&self, node: &str) {
        wait_until(node, || self.nodes().iter().any(|name| name == node));
    }

    /// A node's `publishers`, `subscriptions`, `services` and `clients`, each a sorted list of
    /// names, those of actions included. A topic is listed once for each of the node's endpoints.
    #[track_caller]
    pub fn endpoints(&self, node: &str) -> Value {
        self.wait_for_node(node);
        self.process.request("endpoints", json!({"node": node}))
    }
}

fn text(value: &Value) -> String {
    value.as_str().expect("a string").to_owned()
}

pub struct Topic<'a> {
    process: &'a Process,
    address: Value,
}

impl Topic<'_> {
    /// Starts collecting messages.
    #[track_caller]
    pub fn subscribe(self) -> Self {
        self.process.request("subscribe", self.address.clone());
        self
    }

    /// Waits until the probe's publisher is matched. Before that a volatile message is lost.
    #[track_caller]
    pub fn wait_for_subscriber(&self) {
        self.process
            .request("wait_for_subscriber", self.address.clone());
    }

    #[track_caller]
    pub fn wait_for_publisher(&self) {
        let arguments = json!({"topic": self.address["topic"]});
        self.process.request("wait_for_publisher", arguments);
    }

    #[track_caller]
    pub fn publish(&self, message: Value) {
        self.publish_every(0.0, message);
    }

    /// Publishes now and then every `period` seconds, until the next message on this topic.
    #[track_caller]
    pub fn publish_every(&self, period: f64, message: Value) {
        let mut arguments = self.address.clone();
        arguments["message"] = message;
        arguments["period"] = period.into();
        self.process.request("publish", arguments);
    }

    /// Everything received so far.
    pub fn messages(&self) -> Vec<Value> {
        let events = self.process.events(|event| self.carried(event));
        parts(events, "message")
    }

    /// The first message that `wanted` accepts. It sees each once, oldest first.
    #[track_caller]
    pub fn wait_for(&self, what: &str, mut wanted: impl FnMut(&Value) -> bool) -> Value {
        let wanted = |event: &Value| self.carried(event) && wanted(&event["message"]);
        self.process.wait_for_event(what, wanted)["message"].take()
    }

    fn carried(&self, event: &Value) -> bool {
        event["topic"] == self.address["topic"]
    }
}

fn parts(events: Vec<Value>, key: &str) -> Vec<Value> {
    let part = |mut event: Value| event[key].take();
    events.into_iter().map(part).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub enum GoalStatus {
    Succeeded,
    Canceled,
    Aborted,
    Unknown,
}

#[derive(Debug, serde::Deserialize)]
pub struct Outcome {
    pub status: GoalStatus,
    pub result: Value,
}

pub struct Goal<'a> {
    process: &'a Process,
    /// The goal's UUID, as 32 hex digits.
    pub id: String,
    pub accepted: bool,
}

impl Goal<'_> {
    /// Whether the server agreed to cancel.
    #[track_caller]
    pub fn cancel(&self) -> bool {
        self.process.request("cancel", json!({"goal_id": self.id})) == true
    }

    /// All feedback so far.
    pub fn feedback(&self) -> Vec<Value> {
        let events = self.process.events(|event| self.has(event, "feedback"));
        parts(events, "feedback")
    }

    #[track_caller]
    pub fn wait_for_feedback(&self, what: &str, mut wanted: impl FnMut(&Value) -> bool) -> Value {
        let wanted = |event: &Value| self.has(event, "feedback") && wanted(&event["feedback"]);
        self.process.wait_for_event(what, wanted)["feedback"].take()
    }

    pub fn has_ended(&self) -> bool {
        let results = self.process.events(|event| self.has(event, "result"));
        !results.is_empty()
    }

    /// Waits for the goal's end.
    #[track_caller]
    pub fn outcome(&self) -> Outcome {
        assert!(self.accepted, "the goal was rejected");
        let ended = |event: &Value| self.has(event, "result");
        serde_json::from_value(self.process.wait_for_event("the goal's result", ended)).unwrap()
    }

    fn has(&self, event: &Value, part: &str) -> bool {
        event["goal"] == self.id && !event[part].is_null()
    }
}
