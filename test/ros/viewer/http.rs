//! What the viewer's server answers, and that no client can hold up the tree.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use serde_json::{Value, json};

use super::{free_address, watched};
use crate::support::{Graph, PATIENCE, wait_until};

const COUNTING: &str = r#"<Sequence>
    <Script code="count := 0"/>
    <Repeat num_cycles="-1"><Sequence><Script code="count += 1"/><Sleep msec="25"/></Sequence></Repeat>
  </Sequence>"#;
const WATCH: &str = "GET /updates HTTP/1.0\r\nHost: localhost\r\n\r\n";

fn send(address: SocketAddr, request: &str) -> BufReader<TcpStream> {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    // The server may refuse a long request before the end of it.
    let _ = stream.write_all(request.as_bytes());
    BufReader::new(stream)
}

fn status(answer: &mut BufReader<TcpStream>) -> u16 {
    let mut line = String::new();
    answer.read_line(&mut line).unwrap();
    line.split(' ').nth(1).unwrap().parse().unwrap()
}

fn status_for_host(address: SocketAddr, path: &str, host: &str) -> u16 {
    let request = format!("GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n");
    status(&mut send(address, &request))
}

/// The values that `count` takes from now on.
fn counts(answer: BufReader<TcpStream>) -> impl Iterator<Item = f64> {
    let lines = answer.lines().map(Result::unwrap);
    let updates = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
    updates.filter_map(|update| {
        let mut changes = update["changes"].as_array().unwrap().iter();
        changes.rfind(|change| change["name"] == "count")?["value"].as_f64()
    })
}

#[track_caller]
fn assert_still_ticking(counts: &mut impl Iterator<Item = f64>) {
    let before = counts.next().unwrap();
    assert!(counts.any(|count| count > before + 5.0));
}

#[test]
fn bad_requests_get_their_status_and_the_tree_goes_on() {
    let graph = Graph::new();
    let (_executor, address) = watched(&graph, COUNTING, json!({}));
    let long = "x".repeat(40_000);
    for (request, expected) in [
        ("\x16\x03\x01 not http\r\n\r\n", 400),
        ("GET / HTTP/1.1\r\nHost localhost\r\n\r\n", 400),
        (&format!("GET / HTTP/1.1\r\nA: {long}{long}\r\n\r\n"), 431),
        ("GET /../tree0.xml HTTP/1.1\r\nHost: localhost\r\n\r\n", 404),
        (
            "GET http://localhost/ HTTP/1.1\r\nHost: localhost\r\n\r\n",
            200,
        ),
        ("DELETE /updates HTTP/1.1\r\nHost: localhost\r\n\r\n", 405),
        (
            "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n",
            405,
        ),
    ] {
        let answer = status(&mut send(address, request));
        assert_eq!(answer, expected, "{request:.60?}");
    }
    assert_still_ticking(&mut counts(send(address, WATCH)));
}

#[test]
fn a_connection_serves_further_requests_unless_one_has_a_body_or_asks_to_close() {
    let graph = Graph::new();
    let (_executor, address) = watched(&graph, COUNTING, json!({}));
    let ask = |method: &str, extra: &str| {
        format!("{method} /updates?after=0 HTTP/1.1\r\nHost: localhost\r\n{extra}\r\n")
    };
    let answers = |requests: &[String]| {
        let mut text = String::new();
        let mut client = send(address, &requests.concat());
        client.read_to_string(&mut text).unwrap();
        ["HTTP/1.1 200", r#"{"session""#].map(|start| text.matches(start).count())
    };
    let (get, last) = (ask("GET", ""), ask("GET", "Connection: Close\r\n"));
    assert_eq!(answers(&[get.clone(), ask("HEAD", ""), last]), [3, 2]);
    let with_body = ask("GET", &format!("Content-Length: {}\r\n", get.len()));
    assert_eq!(answers(&[with_body, get]), [1, 1]);
    let head = "HEAD /updates HTTP/1.1\r\nHost: localhost\r\n\r\n";
    assert_eq!(answers(&[head.into()]), [1, 0]);
}

#[test]
fn on_loopback_only_loopback_names_are_answered() {
    let graph = Graph::new();
    let (_executor, address) = watched(&graph, COUNTING, json!({}));
    for host in ["localhost", "LOCALHOST:9", "127.0.0.1:8080", "[::1]:80"] {
        assert_eq!(status_for_host(address, "/", host), 200, "{host}");
    }
    for host in [
        "example.test",
        "localhost.example.test",
        "127.0.0.1.test",
        "",
    ] {
        assert_eq!(status_for_host(address, "/", host), 403, "{host}");
        assert_eq!(status_for_host(address, "/updates", host), 403, "{host}");
    }
    assert_eq!(status(&mut send(address, "GET / HTTP/1.0\r\n\r\n")), 403);
}

#[test]
fn monitor_address_chooses_where_it_listens() {
    let graph = Graph::new();
    let port = free_address().port();
    let parameters = json!({"viewer_port": port, "monitor_address": "127.0.0.2"});
    let executor = graph.executor(COUNTING, parameters);
    executor.wait_for_line(&format!("http://127.0.0.2:{port}/"));
    assert_eq!(
        status_for_host(([127, 0, 0, 2], port).into(), "/", "127.0.0.2"),
        200
    );
    // Binding would fail if the viewer had taken every address.
    TcpListener::bind(("127.0.0.3", port)).unwrap();
}

#[test]
fn pages_and_connections_are_capped_and_silent_ones_are_dropped() {
    let graph = Graph::new();
    let (_executor, address) = watched(&graph, COUNTING, json!({}));
    let mut pages = Vec::from_iter((0..16).map(|_| send(address, WATCH)));
    assert!(pages.iter_mut().all(|page| status(page) == 200));
    let mut refusal = String::new();
    send(address, WATCH).read_to_string(&mut refusal).unwrap();
    assert!(refusal.contains("16 pages are watching"), "{refusal}");

    let mut silent = Vec::from_iter((0..48).map(|_| send(address, "GET / HT")));
    assert_eq!(status(&mut send(address, "")), 503);
    assert_still_ticking(&mut counts(pages.remove(0)));
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);
    wait_until("a seat", || status(&mut send(address, WATCH)) == 200);
}

#[test]
fn a_client_that_never_reads_is_dropped_while_others_see_the_tree_go_on() {
    let graph = Graph::new();
    // Enough news in each pass to fill a socket's buffers soon.
    let filler = "x".repeat(900);
    let writes = (0..40).map(|key| format!("k{key} := '{filler}' .. count;"));
    let body = COUNTING.replace("count += 1", &(String::from_iter(writes) + "count += 1"));
    let (executor, address) = watched(&graph, &body, json!({}));
    let mut counts = counts(send(address, WATCH));
    counts.next().unwrap();
    let mut deaf = send(address, WATCH);
    assert_eq!(status(&mut deaf), 200);

    let files_with_it = executor.usage().open_files;
    wait_until("the server to hang up", || {
        assert_still_ticking(&mut counts);
        executor.usage().open_files < files_with_it
    });
    std::io::copy(&mut deaf, &mut std::io::sink()).unwrap();
    assert_still_ticking(&mut counts);
}

#[test]
fn a_port_in_use_is_reported_and_the_tree_runs_all_the_same() {
    let graph = Graph::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let parameters = json!({"viewer_port": address.port()});
    let executor = graph.executor(r#"<Sleep msec="50"/>"#, parameters);
    assert_eq!(executor.wait(), 0);
    executor.wait_for_line(&format!(
        "cannot listen on {address}: Address already in use"
    ));
}
