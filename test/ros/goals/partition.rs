//! The executor and its server on two hosts, which are network namespaces joined by a bad link.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::journal::{Journal, lanes};
use super::*;
use crate::support::{Middleware, Signal, program, skip, wait_until};

const LOSS: &str = "numgen random mod 10 0";
const PARTITION: Duration = Duration::from_secs(5);

/// A namespace whose only way out is one veth to its peer.
struct Host {
    name: String,
    address: &'static str,
}

impl Host {
    fn pair(label: &str) -> Option<[Self; 2]> {
        program("ip").and(program("nft"))?;
        let hosts = ["10.77.0.1", "10.77.0.2"].map(|address| Self {
            name: format!("bt_executor-{}-{label}-{address}", std::process::id()),
            address,
        });
        let [a, b] = hosts.each_ref().map(|host| &host.name);
        if let Err(why) = ip(&format!("netns add {a}")) {
            skip(&format!("cannot make a network namespace: {why}"));
            return None;
        }
        ip(&format!("netns add {b}")).unwrap();
        ip(&format!(
            "-n {a} link add wire type veth peer name wire netns {b}"
        ))
        .unwrap();
        for Self { name, address } in &hosts {
            ip(&format!("-n {name} address add {address}/30 dev wire")).unwrap();
            ip(&format!("-n {name} link set wire up")).unwrap();
            ip(&format!("-n {name} link set lo up")).unwrap();
        }
        // The kernel takes up to a second over this, and DDS lists the interfaces only once.
        for Self { name, .. } in &hosts {
            let state = || ip(&format!("-n {name} link show wire")).unwrap();
            wait_until("the link", || state().contains("state UP"));
        }
        Some(hosts)
    }

    /// Drops the arriving packets that an nftables expression matches; with none, all of them.
    fn drop_packets(&self, matching: &str) {
        let name = &self.name;
        ip(&format!(
            "netns exec {name} nft add table inet link ; flush table inet link ; \
             add chain inet link in {{ type filter hook input priority 0 ; }} ; \
             add rule inet link in iifname wire {matching} counter drop"
        ))
        .unwrap();
    }

    fn has_dropped_packets(&self) -> bool {
        let rules = ip(&format!("netns exec {} nft list ruleset", self.name)).unwrap();
        rules.contains("counter packets") && !rules.contains("counter packets 0 ")
    }

    /// Runs `command` here, with the graph's DDS profile moved from loopback to the link.
    fn spawn(&self, graph: &Graph, peer: &Self, command: &Command) -> Process {
        let profile = std::fs::read_to_string(graph.folder().join("dds.xml")).unwrap();
        let middleware = Middleware::chosen();
        let (own, peers) = profile.split_at(profile.find(middleware.peer_list()).unwrap());
        // With an interface list, Fast DDS 3 finds no peer here. The namespace is bound enough.
        let own = own
            .lines()
            .filter(|line| !line.contains("interfaceWhiteList"));
        let own = String::from_iter(own).replace("127.0.0.1", self.address);
        let peers = peers.replace("127.0.0.1", peer.address);
        let profile = graph.file(self.address, own + &peers);
        let mut inside = graph.command("ip");
        inside
            .args(["netns", "exec", &self.name])
            .arg(command.get_program())
            .args(command.get_args())
            .envs(
                command
                    .get_envs()
                    .filter_map(|(key, value)| Some((key, value?))),
            );
        middleware.confine(&mut inside, &profile);
        Process::spawn(self.address, &mut inside)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = ip(&format!("netns delete {}", self.name));
    }
}

fn ip(arguments: &str) -> Result<String, String> {
    let output = Command::new("ip")
        .args(arguments.split_whitespace())
        .output()
        .unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(String::from_utf8_lossy(&output.stderr).trim().into()),
    }
}

/// Gives the executor's log.
fn survive_a_partition(graph: &Graph, [brain, body]: &[Host; 2]) -> String {
    let set_link = |matching| [brain, body].map(|host| host.drop_packets(matching));
    set_link(LOSS);
    let process = body.spawn(graph, brain, &graph.python_command(mock::SCRIPT));
    let mock = Mock { process };
    mock.write_to(&graph.folder().join("journal"));
    mock.draw_from(
        json!([{"work": "never"}, {"work": "never", "admit": [0, 0.1]}]),
        4,
    );
    let mock = mock.offering("work", false);
    let tree = graph.tree_file(&lanes(&[100, 300, 900, 1700, 1900, 2300]));
    let parameters = json!({"tree_file": tree, "cancel_timeout": 20});
    let executor = brain.spawn(graph, body, &graph.node_command("bt_executor", &parameters));
    let cancel_more = || {
        let so_far = mock.count("canceled");
        wait_until("more cancels", || mock.count("canceled") >= so_far + 15);
    };

    cancel_more();
    assert!(brain.has_dropped_packets() && body.has_dropped_packets());
    wait_until("goals to cut off", || mock.active().len() >= 3);
    set_link("");
    std::thread::sleep(PARTITION);
    let stranded = mock.active();
    assert!(!stranded.is_empty());
    set_link(LOSS);
    wait_until("the stranded goals to end", || {
        !mock.active().iter().any(|order| stranded.contains(order))
    });
    cancel_more();
    executor.signal(Signal::Int);
    assert_eq!(executor.wait(), 130);
    assert_eq!(mock.active(), [0; 0], "goals got away");
    let journal = Journal::read(&graph.folder().join("journal"));
    let (received, stranded) = (journal.count("received"), stranded.len());
    println!("\n{received} goals, {stranded} of them stranded by the partition; 0 left active");
    assert_eq!((journal.run_twice, journal.sent_again), (0, 0));
    executor.output()
}

#[test]
fn no_goal_is_left_after_packet_loss_and_a_partition_shorter_than_the_lease() {
    if let Some(hosts) = Host::pair("short") {
        let log = survive_a_partition(&Graph::new(), &hosts);
        assert!(!log.contains("the server was lost"));
    }
}

#[test]
fn no_goal_is_left_after_packet_loss_and_a_partition_longer_than_the_lease() {
    if let Some(hosts) = Host::pair("long") {
        let log = survive_a_partition(&Graph::with_lease(Duration::from_secs(3)), &hosts);
        assert!(log.contains("the server was lost"));
    }
}
