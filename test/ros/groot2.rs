//! Groot2's protocol on a running `bt_executor`, against btview, libzmq and plain sockets.

mod limits;

use std::net::SocketAddr;

use serde_json::{Value, json};

use crate::support::{Graph, Process, free_port_pair, program, wait_for, wait_until};

/// It comes to rest with nodes 1, 3, 4 and 7 RUNNING.
const MISSION: &str = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Sequence name="mission">
      <Script code="speed := 1.5; place := 'store'"/>
      <SubTree ID="Leg" name="first" target="{place}" tries="3"/>
      <SubTree ID="Leg" target="dock" tries="1"/>
    </Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Leg">
    <Sequence>
      <Inverter><AlwaysFailure/></Inverter>
      <Sleep name="drive" msec="3600000"/>
    </Sequence>
  </BehaviorTree>
</root>"#;

/// `n` counts its ticks.
const COUNTER: &str = r#"<Sequence>
  <Script code="n := 0"/>
  <KeepRunningUntilFailure><Script code="n += 1"/></KeepRunningUntilFailure>
</Sequence>"#;

struct Watched {
    client: Process,
    executor: Process,
    address: SocketAddr,
    graph: Graph,
}

impl Watched {
    /// None if btview, which brings pyzmq along, is not installed.
    fn start(body: &str, mut parameters: Value) -> Option<Self> {
        program("btview")?;
        let (graph, address) = (Graph::new(), free_port_pair());
        parameters["groot2_port"] = address.port().into();
        parameters["on_finish"] = json!("stay");
        let executor = graph.executor(body, parameters);
        executor.wait_for_line(&format!("Groot2 can connect to {address}"));
        let client = graph.python("test/ros/groot2/client.py", &[&address.port().to_string()]);
        let watched = Self {
            client,
            executor,
            address,
            graph,
        };
        wait_until("the tree", || watched.ask('S', &[])[0] != b"error");
        Some(watched)
    }

    fn send(&self, frames: &[&str], times: usize) -> Vec<Vec<u8>> {
        let reply = self
            .client
            .request("send", json!({"frames": frames, "times": times}));
        serde_json::from_value(reply).unwrap()
    }

    fn ask(&self, kind: char, rest: &[&str]) -> Vec<Vec<u8>> {
        self.send(&[&[&*format!("\u{2}{kind}1234")], rest].concat(), 1)
    }

    fn statuses(&self) -> Vec<u8> {
        self.ask('S', &[])[1]
            .chunks(3)
            .map(|record| record[2])
            .collect()
    }

    fn blackboards(&self, names: &str) -> Value {
        self.client.request("blackboards", json!({"names": names}))
    }

    /// Waits until [`COUNTER`] has been ticked ten more times.
    fn wait_for_ticks(&self) {
        let ticks = || self.blackboards("Main")["Main"]["n"].as_f64();
        let before = wait_for("a first tick", ticks);
        wait_until("more ticks", || ticks() >= Some(before + 10.0));
    }

    fn btview(&self, arguments: &[&str]) -> Value {
        let port = self.address.port().to_string();
        let mut command = self.graph.command("btview");
        command
            .args(arguments)
            .args(["--host", "127.0.0.1", "--port", &port]);
        let output = command.env("NO_COLOR", "1").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

#[track_caller]
fn error_in(reply: Vec<Vec<u8>>) -> String {
    assert_eq!((reply.len(), &reply[0][..]), (2, &b"error"[..]));
    String::from_utf8(reply[1].clone()).unwrap()
}

#[test]
fn btview_reads_tree_status_and_blackboard() {
    fn flatten(node: &Value, depth: usize, rows: &mut Vec<String>) {
        let [uid, kind, status] = ["uid", "registration", "status"].map(|field| &node[field]);
        rows.push(format!("{:depth$}{uid} {kind} {status}", "").replace('"', ""));
        for child in node["children"].as_array().unwrap() {
            flatten(child, depth + 1, rows);
        }
    }
    let Some(watched) = Watched::start(MISSION, json!({})) else {
        return;
    };
    wait_until("the drive", || watched.statuses()[6] == 1);

    let tree = watched.btview(&["export", "--format", "json", "--with-status"]);
    let (root, mut rows) = (&tree["roots"][0], Vec::new());
    flatten(root, 0, &mut rows);
    assert_eq!(
        rows,
        [
            "1 Sequence RUNNING",
            " 2 Script SUCCESS",
            " 3 SubTree RUNNING",
            "  4 Sequence RUNNING",
            "   5 Inverter SUCCESS",
            "    6 AlwaysFailure IDLE",
            "   7 Sleep RUNNING",
            " 8 SubTree IDLE",
            "  9 Sequence IDLE",
            "   10 Inverter IDLE",
            "    11 AlwaysFailure IDLE",
            "   12 Sleep IDLE",
        ]
    );
    assert_eq!(
        (&tree["tree"], &root["name"]),
        (&json!("Main"), &json!("mission"))
    );
    assert_eq!(
        root["children"][1]["ports"],
        json!({"target": "{place}", "tries": "3"})
    );
    assert_eq!(root["children"][2]["path"], "Leg::8");
    assert_eq!(
        watched.btview(&["blackboard", "Main", "first", "Leg::8", "nobody", "--json"]),
        json!({
            "Main": {"speed": 1.5, "place": "store"},
            "first": {"tries": 3},
            "Leg::8": {"target": "dock", "tries": 1},
        })
    );
    assert_eq!(watched.blackboards("nobody"), Value::Null);
    watched.client.request("subscribe", json!({}));
}

#[test]
fn transitions_are_queued_between_start_and_stop() {
    let Some(watched) = Watched::start(MISSION, json!({})) else {
        return;
    };
    wait_until("the drive", || watched.statuses()[6] == 1);
    let started = watched.ask('r', &["start"]);
    assert_eq!(
        (started[0].len(), &started[0][..6]),
        (22, &b"\x02r1234"[..])
    );
    let unix_us: u64 = str::from_utf8(&started[1]).unwrap().parse().unwrap();
    assert!(unix_us > 1_600_000_000_000_000);

    let probe = watched.graph.probe();
    probe.trigger("/bt_executor/halt").unwrap();
    wait_until("the halt", || watched.statuses()[0] == 11);
    assert_eq!(watched.statuses()[..8], [11, 12, 11, 11, 12, 13, 11, 0]);
    let records = watched.ask('t', &[]).remove(1);
    let changes = Vec::from_iter(records.chunks(9).map(|record| (record[6], record[8])));
    assert_eq!(changes, [(1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (7, 0)]);
    assert_eq!(watched.ask('t', &[])[1], b"");

    assert_eq!(watched.ask('r', &["stop"]).len(), 1);
    probe.trigger("/bt_executor/start").unwrap();
    wait_until("the second run", || watched.statuses()[6] == 1);
    let reply = watched.ask('t', &[]);
    assert_eq!(reply[1], b"");
    assert_eq!(
        reply[0][6..],
        started[0][6..],
        "the same tree keeps its UUID"
    );
}

#[test]
fn a_reloaded_tree_has_a_new_uuid() {
    let Some(watched) = Watched::start(COUNTER, json!({"autostart": false})) else {
        return;
    };
    let before = watched.ask('T', &[]);
    watched.graph.file("tree0.xml", MISSION);
    watched
        .graph
        .probe()
        .trigger("/bt_executor/reload")
        .unwrap();
    wait_until("the new tree", || watched.statuses().len() == 12);
    assert_ne!(watched.ask('T', &[])[0], before[0]);
}

#[test]
fn hooks_are_refused_and_change_nothing() {
    let Some(watched) = Watched::start(COUNTER, json!({})) else {
        return;
    };
    let hook = json!({
        "enabled": true, "uid": 4, "mode": 0, "once": false, "desired_status": "FAILURE", "position": 0,
    });
    for kind in ['I', 'U', 'R'] {
        let error = error_in(watched.ask(kind, &[&hook.to_string()]));
        assert!(
            error.contains("refuses breakpoints and other hooks"),
            "{error}"
        );
    }
    assert_eq!(watched.ask('D', &[])[1], b"[]");
    for kind in ['A', 'X'] {
        assert_eq!(
            Vec::from_iter(watched.ask(kind, &[]).iter().map(Vec::len)),
            [22]
        );
    }
    watched.wait_for_ticks();
}

#[test]
fn markup_in_names_and_values_stays_text() {
    let body = "<Sequence name=\"&lt;script>&quot;'&amp;]]>é&#10;\u{1b}[2J\">
        <SetBlackboard output_key='note' value='&lt;/root>\"\u{1b}[2J'/><Sleep msec='3600000'/>
    </Sequence>";
    let Some(watched) = Watched::start(body, json!({})) else {
        return;
    };
    wait_until("the sleep", || watched.statuses()[2] == 1);
    let elements = watched.client.request("elements", json!({}));
    assert_eq!(elements[2]["name"], "<script>\"'&]]>é\n\\u{1b}[2J");
    assert_eq!(elements[3]["value"], "</root>\"\\u{1b}[2J");
    assert_eq!(
        watched.blackboards("Main")["Main"]["note"],
        "</root>\"\u{1b}[2J"
    );
}
