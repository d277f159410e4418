//! What every other test here relies on: its traffic reaches nobody else.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::support::{Graph, Middleware, wait_until};

const STRING: &str = "std_msgs/msg/String";

#[test]
fn a_graph_hears_itself_and_no_other_graph() {
    let (ours, theirs) = (Graph::new(), Graph::new());
    let (listener, speaker, stranger) = (ours.probe(), ours.probe(), theirs.probe());
    let heard = listener.subscribe("/chat", STRING);
    let (near, far) = (
        speaker.topic("/chat", STRING),
        stranger.topic("/chat", STRING),
    );
    far.publish_every(0.01, json!({"data": "theirs"}));
    near.publish_every(0.01, json!({"data": "ours"}));
    wait_until("50 messages", || heard.messages().len() >= 50);
    assert!(heard.messages().iter().all(|said| said["data"] == "ours"));
    assert_eq!(stranger.nodes(), ["/probe"]);
}

#[test]
fn every_dds_socket_is_on_loopback() {
    let graph = Graph::with_lease(Duration::from_secs(2));
    let node = graph.python("test/support/probe.py", &[]);
    node.request("nodes", json!({}));
    let open_files: Vec<_> = fs::read_dir(format!("/proc/{}/fd", node.pid()))
        .unwrap()
        .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok())
        .collect();
    let table = fs::read_to_string("/proc/net/udp").unwrap();
    let addresses: Vec<&str> = (table.lines().skip(1))
        .map(|row| row.split_whitespace().collect::<Vec<_>>())
        .filter(|row| open_files.contains(&format!("socket:[{}]", row[9]).into()))
        .map(|row| row[1])
        .collect();
    assert!(!addresses.is_empty());
    let loopback = |address: &&str| address.starts_with("0100007F:");
    match Middleware::chosen() {
        Middleware::FastDds => assert!(addresses.iter().all(loopback), "{addresses:?}"),
        // It sends from the interface that it is given, but no setting narrows where it listens.
        Middleware::Cyclone => {
            let listens = |address: &&str| address.starts_with("00000000:");
            let senders: Vec<_> = addresses.into_iter().filter(|it| !listens(it)).collect();
            assert!(
                matches!(senders[..], [only] if loopback(&only)),
                "{senders:?}"
            );
        }
    }
}
