//! `_uses`: leaves that share a name take turns.

use crate::folder::{Folder, Run};

fn action(name: &str, uses: &str) -> String {
    format!(r#"<RosAction name="{name}" action_name="{name}" type="a/action/B" _uses="{uses}"/>"#)
}

fn sim(folder: Folder, scenario: &str) -> Run {
    let arguments = ["sim", "tree.xml", "--scenario=s.yaml"];
    folder.file("s.yaml", scenario).btx(&arguments)
}

#[track_caller]
fn passes(tree: &str, scenario: &str) {
    let run = sim(Folder::with_tree(tree), scenario);
    assert!(run.stdout.starts_with("as expected"), "{run:#?}");
}

#[test]
fn the_arm_waits_until_the_halted_base_has_really_stopped() {
    let (base, arm) = (action("base", "motion"), action("arm", "motion"));
    passes(
        &format!(r#"<Fallback><Timeout msec="1000">{base}</Timeout>{arm}</Fallback>"#),
        "leaves: {base: {outcome: RUNNING, cancel_duration: 30}}
expect: {started: [base, {leaf: arm, at: 31}], never: [\"active('base') && active('arm')\"]}",
    );
}

#[test]
fn waiting_is_first_come_first_served_and_names_in_any_order_do_not_deadlock() {
    let leaves = [
        ("a", "x"),
        ("b", "y;x"),
        ("c", "x; y"),
        ("d", "y"),
        ("e", "z"),
    ];
    let leaves: String = leaves
        .iter()
        .map(|(name, uses)| action(name, uses))
        .collect();
    passes(
        &format!("<ParallelAll>{leaves}</ParallelAll>"),
        "leaves: {RosAction: {duration: 1}}
expect:
  started: [{leaf: a, at: 0}, {leaf: e, at: 0}, {leaf: b, at: 1}, {leaf: c, at: 2}, {leaf: d, at: 3}]",
    );
}

#[test]
fn a_leaf_that_is_halted_while_it_waits_sends_nothing_and_gives_up_its_place() {
    let [a, b, c] = ["a", "b", "c"].map(|name| action(name, "x"));
    let impatient = format!(r#"<ForceSuccess><Timeout msec="500">{b}</Timeout></ForceSuccess>"#);
    passes(
        &format!("<ParallelAll>{a}{impatient}{c}</ParallelAll>"),
        "leaves: {RosAction: {duration: 1}}\nexpect: {started: [a, {leaf: c, at: 1}], halted: []}",
    );
}

#[test]
fn a_leaf_file_and_any_other_action_can_name_resources_too() {
    let tree = r#"<ParallelAll><Sleep msec="700" _uses="motion"/><Drive/></ParallelAll>"#;
    let leaves = "version: 1\nleaves: {Drive: {action: a/action/B, name: drive, uses: [motion]}}";
    let folder = Folder::with_tree(tree).file("l.yaml", leaves);
    let run = sim(
        folder,
        "leaf_files: [l.yaml]\nexpect: {started: [{leaf: Drive, at: 0.7}]}",
    );
    assert_eq!(run.code, 0, "{run:#?}");
}

#[test]
fn a_recording_says_who_holds_the_name() {
    let tree = format!(
        "<ParallelAll>{}{}</ParallelAll>",
        action("base", "motion"),
        action("arm", "motion")
    );
    let folder = Folder::with_tree(&tree);
    assert_eq!(
        folder.btx(&["sim", "tree.xml", "--record=run.btlog"]).code,
        0
    );
    let recording = std::fs::read_to_string(folder.path("run.btlog.jsonl")).unwrap();
    assert!(
        recording.contains("waits for `motion`, which base (tree.xml:1:"),
        "{recording}"
    );
}

#[test]
fn a_use_that_would_protect_nothing_is_refused() {
    let on_a_control = r#"<Sequence _uses="x"><AlwaysSuccess/></Sequence>"#;
    for tree in [&*action("a", "x,y"), &action("a", "{x}"), on_a_control] {
        assert_eq!(
            Folder::with_tree(tree).check(&["tree.xml"]),
            ["error bad-resource 1"]
        );
    }
    let misspelt = Folder::with_tree(r#"<Sleep msec="1" _use="x"/>"#);
    assert_eq!(
        misspelt.check(&["tree.xml"]),
        ["warning ignored-attribute 1"]
    );
}
