//! Files for BehaviorTree.CPP 3, which keep their meaning.

use std::fs;

use serde_json::{Value, json};

use crate::{
    folder::Folder,
    replay::{Replay, replay, two_trees},
    support::shared,
};

const SET_P: &str = r#"<SetBlackboard output_key="p" value="set"/>"#;

/// Replays a file that declares no format.
#[track_caller]
fn undeclared(main: &str, stubs: &str, turns: &str) -> Replay {
    replay(&two_trees("", main, SET_P), stubs, turns)
}

#[track_caller]
fn declared(main: &str, stubs: &str, turns: &str) -> Replay {
    replay(&two_trees("3", main, SET_P), stubs, turns)
}

#[test]
fn sequence_star_keeps_its_place_after_a_failure_but_not_after_a_halt() {
    let replay = undeclared("<SequenceStar><A/><B/></SequenceStar>", "A=S B=FR", "ttht");
    assert_eq!(
        replay.trace,
        "F A:start B:start, R B:start, H B:halted, F A:start B:start"
    );
}

#[test]
fn loops_go_round_within_a_tick() {
    let retry = r#"<RetryUntilSuccesful num_attempts="3"><A/></RetryUntilSuccesful>"#;
    assert_eq!(undeclared(retry, "A=FS", "t").trace, "S A:start A:start");
    let repeat = r#"<Repeat num_cycles="2"><A/></Repeat>"#;
    assert_eq!(declared(repeat, "A=S", "t").trace, "S A:start A:start");
    assert_eq!(undeclared(repeat, "A=S", "t").trace, "R A:start");
}

#[test]
fn an_endless_loop_still_ends_its_tick() {
    let endless = r#"<Repeat num_cycles="-1"><AlwaysSuccess/></Repeat>"#;
    assert_eq!(declared(endless, "", "tt").trace, "R, R");
}

#[test]
fn parallel_takes_its_old_ports_and_counts_in_the_order_of_its_children() {
    let parallel = |ports| format!("<Parallel {ports}><A/><B/><D/></Parallel>");
    let two = undeclared(&parallel(r#"success_threshold="2""#), "A=RS B=R D=S", "tt");
    assert_eq!(
        two.trace,
        "R A:start B:start D:start, S A:running B:running B:halted"
    );
    for (ports, status) in [
        (r#"success_threshold="1""#, "F"),
        (r#"success_threshold="1" failure_threshold="3""#, "S"),
        (r#"success_threshold="1" failure_threshold="0""#, "S"),
        (r#"threshold="1""#, "S"),
    ] {
        let trace = undeclared(&parallel(ports), "A=F B=F D=S", "t").trace;
        assert!(trace.starts_with(status), "{ports}: {trace}");
    }
}

#[test]
fn blackboard_checks_compare_by_their_type() {
    for (kind, a, b, trace) in [
        ("Int", "07", "7", "S A:start"),
        ("Int", "{unset}", "7", "F"),
        ("Double", "1", "1.0", "S A:start"),
        ("String", "1", "1.0", "F"),
        ("Bool", "1", "true", "S A:start"),
    ] {
        let tag = format!("BlackboardCheck{kind}");
        let tree = format!(r#"<{tag} value_A="{a}" value_B="{b}"><A/></{tag}>"#);
        assert_eq!(undeclared(&tree, "A=S", "t").trace, trace, "{tree}");
    }
}

#[test]
fn a_blackboard_check_halts_its_child_once_the_values_differ() {
    let tree = r#"<Sequence><SetBlackboard output_key="p" value="old"/>
        <BlackboardCheckString value_A="{p}" value_B="old" return_on_mismatch="SUCCESS">
          <Sequence><SetBlackboard output_key="p" value="new"/><A/></Sequence>
        </BlackboardCheckString></Sequence>"#;
    assert_eq!(undeclared(tree, "A=R", "tt").trace, "R A:start, S A:halted");
}

#[test]
fn switch_compares_text() {
    let tree = r#"<Switch2 variable="1" case_1="1.0" case_2="1"><B/><A/><B/></Switch2>"#;
    assert_eq!(declared(tree, "A=S B=S", "t").trace, "S A:start");
}

#[test]
fn each_form_of_call_shares_what_it_used_to() {
    let after = |call| declared(call, "", "t").blackboard;
    let (nothing, p, k): (Value, _, _) = (json!({}), json!({"p": "set"}), json!({"k": "set"}));
    assert_eq!(after(r#"<SubTree ID="Sub"/>"#), nothing);
    assert_eq!(after("<Sub/>"), nothing);
    assert_eq!(after(r#"<SubTree ID="Sub" p="k"/>"#), k);
    assert_eq!(
        after(r#"<SubTree ID="Sub" __shared_blackboard="true"/>"#),
        p
    );
    assert_eq!(after(r#"<SubTreePlus ID="Sub" p="k"/>"#), nothing);
    assert_eq!(after(r#"<SubTreePlus ID="Sub" p="{k}"/>"#), k);
    assert_eq!(after(r#"<SubTreePlus ID="Sub" __autoremap="true"/>"#), p);
}

#[test]
fn an_old_call_shows_the_format() {
    for call in [
        r#"<SubTree ID="Sub" __shared_blackboard="true"/>"#,
        r#"<SubTreePlus ID="Sub" __autoremap="1"/>"#,
    ] {
        let replay = undeclared(call, "", "t");
        assert_eq!(
            (replay.blackboard, &*replay.run.stderr),
            (json!({"p": "set"}), "")
        );
    }
}

#[test]
fn a_remapping_without_braces_shows_the_format_if_the_file_uses_that_key() {
    let tree = r#"<Sequence><SetBlackboard output_key="k" value="old"/><SubTree ID="Sub" p="k"/></Sequence>"#;
    let replay = undeclared(tree, "", "t");
    assert_eq!(
        (replay.blackboard, &*replay.run.stderr),
        (json!({"k": "set"}), "")
    );
}

#[test]
fn where_nothing_decides_it_asks_for_the_format() {
    let replay = undeclared(r#"<SubTree ID="Sub" p="k"/>"#, "", "t");
    assert_eq!(replay.blackboard, json!({}));
    let stderr = replay.run.stderr;
    assert!(
        stderr.contains("ambiguous-format") && stderr.contains("BTCPP_format"),
        "{stderr}"
    );
}

#[test]
fn format_4_refuses_each_old_name_with_the_new_one() {
    for (opening, new_name) in [
        ("SequenceStar", "`SequenceWithMemory`"),
        ("RetryUntilSuccesful", "`RetryUntilSuccessful`"),
        ("SubTreePlus", "`SubTree`"),
        ("BlackboardCheckInt", "`Precondition`"),
        ("BlackboardCheckDouble", "`Precondition`"),
        ("BlackboardCheckString", "`Precondition`"),
        ("BlackboardCheckBool", "`Precondition`"),
        (r#"Parallel success_threshold="1""#, "`success_count`"),
        (r#"Parallel failure_threshold="1""#, "`failure_count`"),
    ] {
        let tag = opening.split(' ').next().unwrap();
        let run = replay(&format!("<{opening}><A/></{tag}>"), "A=S", "t").run;
        assert!(run.code == 2 && run.stderr.contains(new_name), "{run:#?}");
    }
}

#[test]
fn format_4_warns_that_a_shared_blackboard_is_ignored() {
    let tree = two_trees(
        "4",
        r#"<SubTree ID="Sub" __shared_blackboard="true"/>"#,
        SET_P,
    );
    let replay = replay(&tree, "", "t");
    assert_eq!(replay.blackboard, json!({}));
    assert!(replay.run.stderr.contains("`_autoremap`"));
}

#[test]
fn each_included_file_has_its_own_format() {
    let old = r#"<root><BehaviorTree ID="Old"><SequenceStar><AlwaysSuccess/><AlwaysFailure/></SequenceStar></BehaviorTree></root>"#;
    let main = r#"<root BTCPP_format="4"><include path="old.xml"/>
        <BehaviorTree ID="Main"><SubTree ID="Old" _onFailure="seen := 1"/></BehaviorTree></root>"#;
    let folder = Folder::with_tree(main).file("old.xml", old);
    let result = folder.btx(&["sim", "tree.xml", "--format=json"]).json();
    assert_eq!(result["blackboard"], json!({"seen": 1}));
}

#[test]
fn every_tree_of_nav2_humble_runs() {
    let Some(folder) = shared("nav2/humble/trees") else {
        return;
    };
    let scenario = "time_limit: 60\nleaves: {}";
    let folder_with_scenario = Folder::new().file("s.yaml", scenario);
    let trees: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert_eq!(trees.len(), 12);
    for tree in trees {
        let path = tree.to_str().unwrap();
        let run = folder_with_scenario.btx(&[
            "sim",
            path,
            "--nav2",
            "--scenario=s.yaml",
            "--format=json",
        ]);
        // Following a point has no end.
        let verdict = if path.ends_with("follow_point.xml") {
            "RUNNING"
        } else {
            "SUCCESS"
        };
        assert_eq!(run.json()["verdict"], verdict, "{path}: {}", run.stderr);
    }
}
