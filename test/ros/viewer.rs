//! The web viewer and `~/events` of a running `bt_executor`.

mod events;
mod http;
mod link;
mod page;

use std::net::{SocketAddr, TcpListener};

use serde_json::{Value, json};

use crate::support::{Graph, Process};

/// An executor that stays after its run, and the address of its viewer.
fn watched(graph: &Graph, body: &str, mut parameters: Value) -> (Process, SocketAddr) {
    let address = free_address();
    parameters["viewer_port"] = address.port().into();
    parameters["on_finish"] = json!("stay");
    let executor = graph.executor(body, parameters);
    executor.wait_for_line(&format!("the viewer is at http://{address}/"));
    (executor, address)
}

fn free_address() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap()
}
