//! A build that meets another distribution of ROS.

use std::process::Command;

use serde_json::json;

use super::assert_has;
use crate::support::{Graph, Process, binary};

const BUILT_FOR: &str = env!("ROS_DISTRO");

fn assert_refuses(command: &mut Command, words: &[&str]) {
    let process = Process::spawn("program", command);
    assert_eq!(process.wait(), 2, "{}", process.output());
    assert_has(&process.output(), words);
}

fn others() -> impl Iterator<Item = &'static str> {
    let all = ["humble", "jazzy", "kilted", "lyrical"];
    all.into_iter().filter(|name| *name != BUILT_FOR)
}

#[test]
fn a_node_refuses_to_start_under_another_ros_distro() {
    let graph = Graph::new();
    for other in others().chain([""]) {
        let mut command = graph.node_command("bt_executor", &json!({}));
        let words = format!("built for ROS 2 {BUILT_FOR}, but ROS_DISTRO is `{other}`");
        assert_refuses(command.env("ROS_DISTRO", other), &[&words]);
    }
}

#[test]
fn a_type_of_another_distribution_is_refused_and_not_read() {
    let graph = Graph::new();
    let tree = graph.tree_file(r#"<RosPublish topic_name="p" type="geometry_msgs/msg/Pose"/>"#);
    // Jazzy and Kilted describe their types alike.
    let layout = |name: &str| {
        name.replace("kilted", "jazzy")
            .replace("rolling", "lyrical")
    };
    for other in others().filter(|other| layout(other) != layout(BUILT_FOR)) {
        let mut command = graph.command(binary("btx"));
        command.arg("check").arg(&tree).env("ROS_DISTRO", other);
        assert_refuses(&mut command, &["built for another ROS 2"]);
    }
}

/// The stand-in is the real librcl, with one function that only Lyrical's has.
#[test]
fn a_node_refuses_another_distributions_rcl_whatever_ros_distro_says() {
    if matches!(BUILT_FOR, "lyrical" | "rolling") {
        return crate::support::skip("this is Lyrical's rcl");
    }
    let graph = Graph::new();
    let search = std::env::var("LD_LIBRARY_PATH").unwrap();
    let mut files = std::env::split_paths(&search).map(|it| it.join("librcl.so"));
    let mut real = std::fs::read(files.find(|it| it.exists()).unwrap()).unwrap();
    // A copy under another name, which the stand-in can depend on.
    for at in 0..real.len() {
        if real[at..].starts_with(b"librcl.so\0") {
            real[at + 3] = b'R';
        }
    }
    let functions = "void rcl_subscription_options_set_acceptable_buffer_backends(void) {}
        void rcl_node_type_description_service_init(void) {}";
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-Wl,--no-as-needed", "-o"]);
    compiler.args([
        graph.folder().join("librcl.so"),
        graph.file("rcl.c", functions),
    ]);
    assert!(
        compiler
            .arg(graph.file("libRcl.so", real))
            .status()
            .unwrap()
            .success()
    );
    let mut command = graph.node_command("bt_executor", &json!({}));
    command.env(
        "LD_LIBRARY_PATH",
        format!("{}:{search}", graph.folder().display()),
    );
    assert_refuses(&mut command, &["is that of lyrical"]);
}
