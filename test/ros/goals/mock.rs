//! The mock action server of `server/`. `Plan` in `server/jobs.py` lists what it can be told.

use serde_json::{Value, json};

use super::FIBONACCI;
use crate::support::{Graph, Process, wait_until};

pub const SCRIPT: &str = "test/ros/goals/server/main.py";

pub struct Mock {
    pub process: Process,
}

impl Mock {
    /// A node that offers nothing yet.
    pub fn new(graph: &Graph) -> Self {
        let process = graph.python(SCRIPT, &[]);
        Self { process }
    }

    /// rclpy's own server for `/work`, with plans for the orders 1, 2 and so on.
    pub fn stock(graph: &Graph, plans: Value) -> Self {
        Self::new(graph).with_plans(plans).offering("work", false)
    }

    /// Like [`Self::stock`], but able to break the protocol's rules.
    pub fn unruly(graph: &Graph, plans: Value) -> Self {
        Self::new(graph).with_plans(plans).offering("work", true)
    }

    pub fn with_plans(self, plans: Value) -> Self {
        for (order, plan) in (1..).zip(plans.as_array().unwrap()) {
            self.plan(order, plan.clone());
        }
        self
    }

    pub fn offering(self, name: &str, unruly: bool) -> Self {
        self.offer(name, FIBONACCI, unruly);
        self
    }

    pub fn offer(&self, name: &str, type_name: &str, unruly: bool) {
        let arguments = json!({"name": name, "type_name": type_name, "unruly": unruly});
        self.process.request("offer", arguments);
    }

    pub fn plan(&self, order: i32, plan: Value) {
        (self.process).request("plan", json!({"order": order, "plan": plan}));
    }

    /// Goals without a plan of their own get one of `pool` at random.
    pub fn draw_from(&self, pool: Value, seed: usize) {
        (self.process).request("draw_from", json!({"pool": pool, "seed": seed}));
    }

    /// From now on events go to a file, where they cost the test nothing.
    pub fn write_to(&self, path: &std::path::Path) {
        self.process.request("write_to", json!({"path": path}));
    }

    pub fn open(&self, gate: &str) {
        self.process.request("open", json!({"gate": gate}));
    }

    /// The orders of the goals that are running, by the server's own count.
    pub fn active(&self) -> Vec<i64> {
        serde_json::from_value(self.process.request("active", json!({}))).unwrap()
    }

    #[track_caller]
    pub fn wait_until_idle(&self) {
        wait_until("no goal to be active", || self.active().is_empty());
    }

    /// How often an event has happened, to any goal.
    pub fn count(&self, event: &str) -> u64 {
        let count = self.process.request("count", json!({"event": event}));
        count.as_u64().unwrap()
    }

    /// The events are `received`, `started`, `asked` (for the result), `cancel`, and the outcomes
    /// `succeeded`, `aborted` and `canceled`.
    #[track_caller]
    pub fn wait_for(&self, event: &str, order: i32) -> Value {
        self.wait_for_nth(1, event, order)
    }

    #[track_caller]
    pub fn wait_for_nth(&self, nth: usize, event: &str, order: i32) -> Value {
        let mut seen = 0;
        let what = format!("{event} of goal {order}, {nth} time(s)");
        self.process.wait_for_event(&what, |it| {
            seen += usize::from(it["event"] == event && it["order"] == order);
            seen == nth
        })
    }
}
