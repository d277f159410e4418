//! Clients that get it wrong have a clear outcome, and the tree goes on ticking.

use std::{
    io::{ErrorKind, Read, Write},
    net::{TcpListener, TcpStream},
    time::Duration,
};

use serde_json::json;

use super::{COUNTER, Watched, error_in};
use crate::support::{Graph, PATIENCE, wait_for, wait_until};

/// A connection that has been given a place, if there is one.
fn admitted(watched: &Watched) -> Option<TcpStream> {
    let mut stream = TcpStream::connect(watched.address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.read_exact(&mut [0; 64]).ok().map(|()| stream)
}

fn greeted(watched: &Watched) -> Option<TcpStream> {
    let (mut stream, mut greeting) = (admitted(watched)?, [0; 64]);
    greeting[..16].copy_from_slice(b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL");
    stream.write_all(&greeting).unwrap();
    Some(stream)
}

#[track_caller]
fn assert_closed(mut stream: TcpStream) {
    if let Err(error) = stream.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

#[test]
fn a_malformed_or_oversized_request_gets_an_error() {
    let Some(watched) = Watched::start(COUNTER, json!({})) else {
        return;
    };
    for (reply, expected) in [
        (watched.send(&["T"], 1), "a header of 6 bytes"),
        (watched.send(&[""], 1), "a header of 6 bytes"),
        (watched.ask('\u{1b}', &[]), "there is no request `\\x1b`"),
        (watched.ask('B', &[]), "request `B` must have 2 frames"),
        (watched.ask('r', &["go"]), "takes `start` or `stop`"),
        (watched.ask('B', &[&"x".repeat(70_000)]), "limit of 64 KiB"),
        (watched.send(&[""], 5000), "limit of 64 KiB"),
    ] {
        let error = error_in(reply);
        assert!(error.contains(expected), "{error}");
    }
    watched.wait_for_ticks();
}

#[test]
fn another_protocol_or_a_huge_frame_ends_the_connection() {
    let Some(watched) = Watched::start(COUNTER, json!({})) else {
        return;
    };
    let mut browser = admitted(&watched).unwrap();
    browser.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert_closed(browser);
    for flags in [2, 6] {
        let mut stream = greeted(&watched).unwrap();
        stream
            .write_all(&[[flags].as_slice(), &[0xff; 8]].concat())
            .unwrap();
        assert_closed(stream);
    }
    watched.wait_for_ticks();
}

#[test]
fn a_client_that_never_reads_is_dropped() {
    let Some(watched) = Watched::start(COUNTER, json!({})) else {
        return;
    };
    let mut deaf = greeted(&watched).unwrap();
    deaf.set_write_timeout(Some(Duration::from_millis(100)))
        .unwrap();
    // Enough requests for their answers to fill the socket's buffers many times over.
    let requests = b"\x01\x00\x00\x06\x02T1234".repeat(50_000);
    let _ = deaf.write_all(&requests);
    watched.wait_for_ticks();
    wait_until("the server to hang up", || {
        deaf.take_error().unwrap().is_some()
    });
    watched.wait_for_ticks();
}

#[test]
fn a_seventeenth_client_waits_for_a_free_place() {
    let Some(watched) = Watched::start(COUNTER, json!({})) else {
        return;
    };
    let mut others = Vec::from_iter((1..16).map(|_| greeted(&watched).unwrap()));
    assert!(admitted(&watched).is_none());
    watched.wait_for_ticks();
    others.pop();
    wait_for("the free place", || admitted(&watched));
}

#[test]
fn a_port_in_use_is_reported_and_the_tree_runs() {
    let (graph, taken) = (Graph::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap();
    let executor = graph.executor("<AlwaysSuccess/>", json!({"groot2_port": address.port()}));
    assert_eq!(executor.wait(), 0);
    executor.wait_for_line(&format!(
        "cannot listen on {address}: Address already in use"
    ));
}

#[test]
fn it_listens_on_one_loopback_address_unless_told_otherwise() {
    let Some(watched) = Watched::start(COUNTER, json!({})) else {
        return;
    };
    // This could not be bound if the executor listened on every address.
    let port = watched.address.port();
    drop(TcpListener::bind(("127.0.0.2", port)).unwrap());
    watched.executor.signal(crate::support::Signal::Int);
    assert_eq!(watched.executor.wait(), 130);

    let parameters = json!({"groot2_port": port, "monitor_address": "127.0.0.2"});
    let executor = watched.graph.executor(COUNTER, parameters);
    executor.wait_for_line(&format!("Groot2 can connect to 127.0.0.2:{port}"));
    TcpStream::connect(("127.0.0.2", port)).unwrap();
}
