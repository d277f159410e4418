//! A publisher of bursts and of large messages. `talker.py` is the other end.

use serde_json::{Value, json};

use super::{Graph, Process};

pub struct Talker {
    process: Process,
}

impl Talker {
    /// Waits until the topic has a subscriber.
    pub fn start(graph: &Graph, topic: &str, type_name: &str) -> Self {
        let process = graph.python("test/support/talker.py", &[]);
        process.request("connect", json!({"topic": topic, "type_name": type_name}));
        Self { process }
    }

    /// Publishes them back to back.
    pub fn burst(&self, messages: impl IntoIterator<Item = Value>) {
        let messages = Vec::from_iter(messages);
        self.process.request("burst", json!({"messages": messages}));
    }

    /// Publishes an Image or an OccupancyGrid, whose `data` counts to 100 again and again.
    pub fn picture(&self, message: Value, cells: usize) {
        self.process
            .request("picture", json!({"message": message, "cells": cells}));
    }
}
