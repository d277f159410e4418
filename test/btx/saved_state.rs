//! Saving and restoring a run, through the public API.

use std::{sync::Arc, time::Duration};

use bt_executor::{
    Cx, Decorator, Node, Project, Registry, Snapshot, SnapshotError, State, Status, Tick, Tree,
    state,
};

use crate::support::tree_xml;

fn build(nodes: &Registry, body: &str) -> Tree {
    let project = Project::parse("tree.xml", &tree_xml(body)).unwrap();
    project.build(nodes, None).unwrap()
}

const WAIT: &str = r#"<Sequence><Script code="n := 1"/><Sleep msec="100"/></Sequence>"#;

#[test]
fn a_restored_watch_notices_just_the_writes_that_it_had_not_seen() {
    let watch = || build(&Registry::new(), r#"<WasEntryUpdated entry="n"/>"#);
    let mut tree = watch();
    let mut snapshots = Vec::new();
    for _ in 0..2 {
        tree.set("n", 1);
        let unseen = tree.save().unwrap();
        tree.tick(Duration::ZERO).unwrap();
        snapshots.push([unseen, tree.save().unwrap()]);
    }
    assert_eq!(snapshots[0], snapshots[1]);
    for (saved, status) in snapshots[1].iter().zip([Status::Success, Status::Failure]) {
        let mut copy = watch();
        copy.restore(saved).unwrap();
        assert_eq!(copy.tick(Duration::ZERO).unwrap(), status);
    }
}

#[test]
fn a_restored_timer_has_only_the_rest_of_its_time_to_run() {
    let mut tree = build(&Registry::new(), WAIT);
    tree.tick(Duration::from_millis(40)).unwrap();
    let saved = tree.save().unwrap();

    let mut copy = build(&Registry::new(), WAIT);
    copy.restore(&saved).unwrap();
    assert_eq!(saved.time(), Duration::from_millis(40));
    assert_eq!(copy.get("n"), tree.get("n"));
    assert_eq!(copy.next_deadline(), Some(Duration::from_millis(140)));
    let mut tick = |time| copy.tick(Duration::from_millis(time)).unwrap();
    assert_eq!([tick(139), tick(140)], [Status::Running, Status::Success]);
}

#[test]
fn the_run_of_another_tree_is_refused() {
    let saved = build(&Registry::new(), WAIT).save().unwrap();
    let mut edited = build(&Registry::new(), &WAIT.replace("100", "200"));
    assert_eq!(edited.restore(&saved), Err(SnapshotError::OtherTree));
}

#[test]
fn damage_at_any_byte_is_refused_or_harmless() {
    let mut tree = build(&Registry::new(), WAIT);
    tree.tick(Duration::ZERO).unwrap();
    let bytes = tree.save().unwrap().to_bytes().unwrap();
    for place in 0..bytes.len() {
        assert_eq!(
            Snapshot::from_bytes(&bytes[..place]),
            Err(SnapshotError::Damaged)
        );
        for wrong in [0x00, 0x7f, 0xdd] {
            let mut damaged = bytes.clone();
            damaged[place] = wrong;
            let mut copy = build(&Registry::new(), WAIT);
            if Snapshot::from_bytes(&damaged).is_ok_and(|it| copy.restore(&it).is_ok()) {
                copy.tick(Duration::from_secs(1)).unwrap();
            }
        }
    }
}

struct Released;

impl Decorator for Released {
    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        child.tick(cx)
    }
}

struct EveryOther {
    skips: bool,
}

impl Decorator for EveryOther {
    state! { saved: skips; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        self.skips = !self.skips;
        if self.skips {
            Ok(Status::Skipped)
        } else {
            child.tick(cx)
        }
    }
}

#[test]
fn a_users_node_is_saved_only_once_it_opts_in() {
    let mut nodes = Registry::new();
    nodes
        .decorator("Released", |()| Released)
        .decorator("EveryOther", |()| EveryOther { skips: false })
        .action("Beep", |(), _| Ok(Status::Success));
    let refusal = |nodes: &Registry, body| build(nodes, body).save().unwrap_err().to_string();
    assert!(
        refusal(&nodes, "<Released><AlwaysSuccess/></Released>")
            .starts_with("Released (tree.xml:1:")
    );
    let body = "<EveryOther><Beep/></EveryOther>";
    assert!(refusal(&nodes, body).starts_with("Beep ("));

    nodes.stateless("Beep");
    let (mut tree, mut copy) = (build(&nodes, body), build(&nodes, body));
    assert_eq!(tree.tick(Duration::ZERO).unwrap(), Status::Skipped);
    copy.restore(&tree.save().unwrap()).unwrap();
    assert_eq!(copy.tick(Duration::ZERO).unwrap(), Status::Success);
}

#[test]
fn a_key_that_holds_a_rust_value_is_named() {
    let mut tree = build(&Registry::new(), WAIT);
    tree.set("driver", Arc::new(()));
    let refusal = tree.save().unwrap_err().to_string();
    assert_eq!(refusal, "the Rust value in `driver` cannot be saved");
}
