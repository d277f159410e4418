//! A hosted tick, against a bare round trip to another process on the same kind of socket.

use std::{
    env,
    io::{Read, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::Command,
    time::{Duration, Instant},
};

use bt_executor::{Project, Registry, Tree};

use crate::{
    figures::{Row, median},
    support::{Cpp, project, tree_xml},
};

const ROUNDS: usize = 21;
const TICKS: u32 = 1000;
const IS_ON_PATH: &str = "BT_HOST_IS_ON_PATH";

pub fn run() {
    let cpp = Cpp::build("Release");
    // The trees are ticked in this process, and only a new one can get another PATH.
    if env::var_os(IS_ON_PATH).is_none() {
        let mut again = Command::new(env::current_exe().unwrap());
        again.arg("hosts").env("PATH", cpp.search_path());
        return assert!(again.env(IS_ON_PATH, "1").status().unwrap().success());
    }
    let mut registry = Registry::new();
    registry.add_hosted(&[&cpp.file("libnodes.so")]).unwrap();
    let (mut socket, theirs) = UnixStream::pair().unwrap();
    let mut echo = Command::new(cpp.file("echo"));
    let mut echo = echo.stdin(OwnedFd::from(theirs)).spawn().unwrap();
    let mut round_trip = || {
        let mut frame = [0; 24];
        socket.write_all(&frame).unwrap();
        socket.read_exact(&mut frame).unwrap();
    };

    let mut copy = tree(&registry, r#"<CopyInt in="{a}" out="{b}"/>"#);
    (0..30).for_each(|key| copy.set(&format!("other{key}"), key));
    let mut number = 0;
    let changing = || {
        number += 1;
        copy.set("a", number);
        tick(&mut copy);
    };
    let what = "C++ tick, a changed input and output among 32 keys";
    compare(
        what,
        changing,
        &mut round_trip,
        3.0,
        "at most 3 round trips",
    );

    let mut count = tree(
        &registry,
        r#"<Sequence><RunOnce><Plan goal="{goal}" steps="10000" path="{path}"/></RunOnce>
        <CountPoses path="{path}" count="{count}"/></Sequence>"#,
    );
    count.set(
        "goal",
        serde_json::from_str::<bt_executor::Value>("{}").unwrap(),
    );
    let what = "C++ tick, an unchanged path of 10,000 poses";
    compare(
        what,
        || tick(&mut count),
        &mut round_trip,
        3.0,
        "at most 3 round trips",
    );

    let plain = format!("<Sequence>{}</Sequence>", "<AlwaysSuccess/>".repeat(1000));
    let [mut beside, mut alone] = [&registry, &Registry::new()].map(|it| tree(it, &plain));
    let what = "Tick with no hosted node, beside a host and without";
    compare(
        what,
        || tick(&mut beside),
        || tick(&mut alone),
        1.1,
        "the same, within 10%",
    );
    python(&mut round_trip);
    echo.kill().and_then(|()| echo.wait()).unwrap();
}

fn python(mut round_trip: impl FnMut()) {
    let mut registry = Registry::new();
    let leaves = project("benches/leaves.py").display().to_string();
    registry.add_hosted(&[&leaves]).unwrap();
    let target = "at most 10 round trips";

    let mut copy = tree(&registry, r#"<CopyInt in="{a}" result="{b}"/>"#);
    let mut number = 0;
    let changing = || {
        number += 1;
        copy.set("a", number);
        tick(&mut copy);
    };
    let what = "Python tick, a changed input and output";
    compare(what, changing, &mut round_trip, 10.0, target);

    let mut check = tree(
        &registry,
        r#"<Sequence><RunOnce><Plan steps="10000" result="{path}"/></RunOnce>
        <HasPoses path="{path}"/></Sequence>"#,
    );
    let what = "Python condition, an unchanged path of 10,000 poses";
    compare(what, || tick(&mut check), round_trip, 10.0, target);
}

fn tree(registry: &Registry, body: &str) -> Tree {
    let project = Project::parse("bench.xml", &tree_xml(body)).unwrap();
    project.build(registry, None).unwrap()
}

fn tick(tree: &mut Tree) {
    tree.tick(Duration::ZERO).unwrap();
}

/// They take turns, so that both meet the same machine.
fn compare(
    what: &str,
    mut ours: impl FnMut(),
    mut reference: impl FnMut(),
    most: f64,
    target: &'static str,
) {
    let microseconds = |work: &mut dyn FnMut()| {
        let began = Instant::now();
        (0..TICKS).for_each(|_| work());
        (began.elapsed() / TICKS).as_secs_f64() * 1e6
    };
    let rounds = (0..ROUNDS).map(|_| (microseconds(&mut ours), microseconds(&mut reference)));
    let (ours, reference): (Vec<_>, Vec<_>) = rounds.unzip();
    let (ours, reference) = (median(ours), median(reference));
    let row = Row {
        what: what.into(),
        ours: format!("{ours:.1} µs"),
        reference: format!("{reference:.1} µs"),
        ratio: format!("{:.2}x", ours / reference),
        target,
        met: Some(ours <= most * reference),
    };
    row.print();
}
