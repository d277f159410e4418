//! The harness that every test target includes with
//! `#[path = "../support/mod.rs"] mod support;`. It links no ROS library.

#![allow(dead_code, unused_imports, reason = "each target uses a part of it")]

mod browser;
mod cpp;
mod graph;
mod middleware;
mod probe;
mod process;
mod replays;
mod requirements;
mod ros2;
mod talker;
mod wait;

pub use browser::Browser;
pub use cpp::Cpp;
pub use graph::Graph;
pub use middleware::Middleware;
pub use probe::{Goal, GoalStatus, Outcome, Probe, Topic};
pub use process::{Process, Signal, Usage, send_signal};
pub use replays::{Dice, assert_all_replay, seeds};
pub use requirements::{has_packages, has_py_trees, program, shared, skip};
pub use ros2::Ros2;
pub use talker::Talker;
pub use wait::{PATIENCE, wait_for, wait_until, wait_within};

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

/// A path in the checkout.
pub fn project(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// One of this package's programs, or `examples/NAME`, as built for this test run.
pub fn binary(name: &str) -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_btx")).with_file_name(name)
}

/// A tree file whose only tree is `body`, on the same line numbers. A whole file is kept as it is.
pub fn tree_xml(body: &str) -> String {
    if body.contains("<root") {
        return body.to_owned();
    }
    format!(r#"<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>"#)
}

/// A loopback address whose port is free, along with the next one, as Groot2 needs.
pub fn free_port_pair() -> SocketAddr {
    wait_for("two free ports", || {
        let first = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = first.local_addr().unwrap();
        TcpListener::bind((address.ip(), address.port().checked_add(1)?)).ok()?;
        Some(address)
    })
}
