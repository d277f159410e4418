//! Where trees behave otherwise than in BehaviorTree.CPP 4.10 on purpose, and rare forms where
//! they must not.

use serde_json::{Value, json};

use crate::replay::{replay, two_trees};

const COUNTER: &str = r#"<RunOnce><Script code="n := 0; go := true"/></RunOnce>"#;

#[track_caller]
fn result_of(code: &str) -> Value {
    let replay = replay(&format!(r#"<Script code="{code}"/>"#), "", "t");
    assert_eq!(replay.trace, "S", "{}", replay.run.stderr);
    replay.blackboard["z"].clone()
}

#[test]
fn on_halted_runs_once_and_only_on_running_nodes() {
    let tree = format!(
        r#"<Sequence _onHalted="n += 100">{COUNTER}<A _onHalted="n += 1"/><B _onHalted="n += 10"/></Sequence>"#
    );
    assert_eq!(replay(&tree, "A=R B=S", "th").blackboard["n"], 101);
    assert_eq!(replay(&tree, "A=S B=S", "th").blackboard["n"], 0);
}

#[test]
fn a_node_that_is_skipped_is_idle_afterwards() {
    let tree = format!(
        r#"<Sequence>{COUNTER}<Inverter _onHalted="n += 1"><A _skipIf="true"/></Inverter></Sequence>"#
    );
    assert_eq!(replay(&tree, "A=S", "t").blackboard["n"], 0);
}

#[test]
fn if_then_else_without_an_else_runs_a_failed_test_again() {
    let replay = replay("<IfThenElse><A/><B/></IfThenElse>", "A=FS B=S", "tt");
    assert_eq!(replay.trace, "F A:start, S A:start B:start");
}

#[test]
fn a_skipped_test_skips_if_then_else_and_while_do_else() {
    for tag in ["IfThenElse", "WhileDoElse"] {
        let tree = format!(r#"<{tag}><C _skipIf="true"/><A/></{tag}>"#);
        assert_eq!(replay(&tree, "A=S C=S", "t").trace, "K");
    }
}

#[test]
fn a_precondition_asks_again_after_a_halt_or_a_skip() {
    let guarded = |child| {
        format!(
            r#"<Sequence>{COUNTER}<Precondition if="(n += 1) == 1">{child}</Precondition></Sequence>"#
        )
    };
    let halted = replay(&guarded("<A/>"), "A=R", "tht");
    assert_eq!(halted.trace, "R A:start, H A:halted, F");
    let skipped = replay(&guarded(r#"<A _skipIf="go"/>"#), "A=R", "tt");
    assert_eq!(skipped.trace, "S, F");
}

#[test]
fn set_blackboard_writes_a_string_to_a_key_that_a_script_made() {
    let tree = r#"<Sequence><Script code="s := 'old'"/><SetBlackboard value="new" output_key="s"/></Sequence>"#;
    assert_eq!(replay(tree, "", "t").blackboard, json!({"s": "new"}));
}

#[test]
fn a_watched_key_takes_a_string() {
    let tree = r#"<Sequence><Script code="s := 'go'"/><WasEntryUpdated entry="{s}"/></Sequence>"#;
    assert_eq!(replay(tree, "", "t").trace, "S");
}

#[test]
fn scripts_give_the_plain_answer_where_upstream_slips() {
    assert_eq!(result_of("z := '0' ? 1 : 2"), 1);
    assert_eq!(result_of("z := '' ? 1 : 2"), 2);
    assert_eq!(result_of("z := 1 .. 2"), "12");
    assert_eq!(
        result_of("n := 0/0; z := n < 1 || n > 1 || n <= 1 || n >= 1"),
        0.0
    );
    assert_eq!(result_of("z := -0.5 && true"), 1.0);
    let too_large = replay(r#"<Script code="z := 9223372036854775808"/>"#, "", "t");
    assert!(too_large.run.stderr.contains("must fit in 64 bits"));
}

#[test]
fn the_long_form_of_a_node_may_stand_under_a_reactive_sequence() {
    let tree = r#"<ReactiveSequence><Condition ID="C"/><Action ID="A"/></ReactiveSequence>"#;
    assert_eq!(replay(tree, "A=S C=S", "t").trace, "S C:tick A:start");
}

#[test]
fn an_include_cycle_and_a_bottomless_tree_are_refused() {
    let cycle = replay(
        r#"<root BTCPP_format="4"><include path="tree.xml"/></root>"#,
        "",
        "t",
    );
    assert!(cycle.run.code == 2 && cycle.run.stderr.contains("include-cycle"));
    let call = |n| {
        format!(
            r#"<BehaviorTree ID="T{n}"><SubTree ID="T{}"/></BehaviorTree>"#,
            n + 1
        )
    };
    let calls: String = (0..100_000).map(call).collect();
    let deep = format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="T0">{calls}<BehaviorTree ID="T100000"><AlwaysSuccess/></BehaviorTree></root>"#
    );
    let deep = replay(&deep, "", "t");
    assert!(deep.run.code == 2 && deep.run.stderr.contains("too-deep"));
}

#[test]
fn nodes_past_the_65536th_keep_their_identity() {
    let tree = format!(
        "<Sequence>{}<A/></Sequence>",
        "<AlwaysSuccess/>".repeat(66_000)
    );
    assert_eq!(replay(&tree, "A=R", "th").trace, "R A:start, H A:halted");
}

#[test]
fn a_remapping_to_a_root_key_creates_that_key() {
    let tree = two_trees(
        "4",
        r#"<SubTree ID="Sub" p="{@made}" q="{@set}"/>"#,
        r#"<Sequence><Script code="p := 1"/><SetBlackboard value="x" output_key="q"/></Sequence>"#,
    );
    assert_eq!(
        replay(&tree, "", "t").blackboard,
        json!({"made": 1, "set": "x"})
    );
}

#[test]
fn a_timeout_fails_even_if_its_child_was_not_running_when_it_expired() {
    let tree =
        r#"<Timeout msec="15"><KeepRunningUntilFailure><A/></KeepRunningUntilFailure></Timeout>"#;
    assert_eq!(replay(tree, "A=S", "ttt").trace, "R A:start, R A:start, F");
}

#[test]
fn files_that_older_versions_load_still_load() {
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Root">
        <BehaviorTree ID="Root"><Sequence>
          <SubTree ID="Go home" name="twin"/><SubTree ID="Go home" name="twin"/>
        </Sequence></BehaviorTree>
        <BehaviorTree ID="Go home"><A/></BehaviorTree><TreeNodesModel/><TreeNodesModel/></root>"#;
    assert_eq!(replay(tree, "A=S", "t").trace, "S A:start A:start");
}

#[test]
fn rare_forms_load_or_are_refused_as_upstream() {
    let modelled = |entry| {
        format!(
            r#"<root><BehaviorTree ID="M"><A/></BehaviorTree><TreeNodesModel>{entry}</TreeNodesModel></root>"#
        )
    };
    for (tree, trace) in [
        (r#"<Script code=""/>"#, "S"),
        (r#"<ScriptCondition code=""/>"#, "E"),
        (r#"<Precondition if=""><A/></Precondition>"#, "E"),
        (r#"<A xml:space="preserve"/>"#, "S A:start"),
        (
            r#"<root main_tree_to_execute=""><BehaviorTree ID=""><A/></BehaviorTree></root>"#,
            "S A:start",
        ),
        (r#"<Script code="a := 1e400"/>"#, ""),
        (r#"<Script code="a := 1@b := 2"/>"#, ""),
        (r#"<Script code="a := 0x10..'x'"/>"#, ""),
        (r#"<Script code="a := 1; true ? a : a = 2"/>"#, ""),
        (&modelled("<SubTree/>"), ""),
        (&modelled(r#"<SubTree ID="M"><input_port/></SubTree>"#), ""),
    ] {
        assert_eq!(replay(tree, "A=S", "t").trace, trace, "{tree}");
    }
}

#[test]
fn a_key_that_a_port_declares_as_a_string_takes_one_after_a_number() {
    let tree = r#"<Sequence><Script code="mode := 1; mode := 'go'"/>
        <Switch2 variable="{mode}" case_1="1" case_2="go"><B/><A/><B/></Switch2></Sequence>"#;
    assert_eq!(replay(tree, "A=S B=F", "t").trace, "S A:start");
}

#[test]
fn a_bare_equals_sign_is_a_constant_of_a_subtree() {
    let tree = two_trees(
        "4",
        r#"<SubTree ID="Sub" op="="/>"#,
        r#"<Script code="@z := op"/>"#,
    );
    assert_eq!(replay(&tree, "", "t").blackboard, json!({"z": "="}));
}
