//! The leaves for services and topics, the fields of every type, and named leaves.

mod allocations;
mod fields;
mod guards;
mod large;
mod named;
mod refusals;
mod restart;
mod services;
mod topics;
mod waiting;

use serde_json::{Value, json};

use crate::support::{Graph, Probe, Process, Talker, Topic};

/// `echo.py`, whose servers answer with the fields that they were sent.
struct Echo(Process);

impl Echo {
    fn start(graph: &Graph) -> Self {
        Self(graph.python("test/ros/leaves/echo.py", &[]))
    }

    /// `kind` is `service` or `action`.
    fn serve(&self, kind: &str, name: &str, type_name: &str, mut options: Value) {
        (options["name"], options["type_name"]) = (name.into(), type_name.into());
        self.0.request(kind, options);
    }

    /// Waits for the request or goal with this number, counted from 1.
    #[track_caller]
    fn got(&self, number: usize) -> Value {
        self.0
            .wait_for_event("a request", |event| event["number"] == number)["got"]
            .take()
    }

    fn count(&self) -> usize {
        self.0.events(|event| event["number"].is_u64()).len()
    }

    fn release(&self, number: usize, verdict: &str) {
        self.0
            .request("release", json!({"number": number, "verdict": verdict}));
    }

    #[track_caller]
    fn ended(&self, number: usize) -> Value {
        self.0
            .wait_for_event("an end", |event| event["ended"] == number)["verdict"]
            .take()
    }
}

/// Parameters under which a busy machine cannot make a leaf give up.
fn patient(mut parameters: Value) -> Value {
    for name in ["server_wait_timeout", "goal_ack_timeout"] {
        parameters[name] = 120.into();
    }
    parameters
}

/// A leaf that tells [`reports`] a text, or what a `{key}` holds.
fn report(text: &str) -> String {
    format!(
        r#"<RosPublish topic_name="report" type="std_msgs/msg/String" message.data="{text}"
                       qos.durability="transient_local" qos.depth="100" wait_for_subscribers="0"/>"#
    )
}

fn reports(probe: &Probe) -> Topic<'_> {
    latched(probe, "/report", "std_msgs/msg/String").subscribe()
}

#[track_caller]
fn wait_for_report(reports: &Topic, text: &str) {
    reports.wait_for(text, |report| {
        report["data"].as_str().unwrap().contains(text)
    });
}

fn latched<'a>(probe: &'a Probe, name: &str, type_name: &str) -> Topic<'a> {
    probe.topic_with_qos(name, type_name, json!({"transient_local": true}))
}

/// Tries `leaf` until it succeeds.
fn until(leaf: &str) -> String {
    format!(
        r#"<RetryUntilSuccessful num_attempts="-1">
             <Fallback>{leaf}<ForceFailure><Sleep msec="20"/></ForceFailure></Fallback>
           </RetryUntilSuccessful>"#
    )
}

/// Waits until the test has called [`give_cue`].
fn cue(name: &str) -> String {
    until(&format!(
        r#"<RosSubscribe topic_name="{name}" type="std_msgs/msg/Empty" qos.durability="transient_local"/>"#
    ))
}

fn give_cue(probe: &Probe, name: &str) {
    latched(probe, name, "std_msgs/msg/Empty").publish(json!({}));
}

const FOR_EVER: &str = r#"<Sleep msec="3600000"/>"#;
