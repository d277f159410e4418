//! Each rule of `btx check`: what it finds, and what only looks like it.

use crate::folder::Folder;

const MODEL: &str = r#"<TreeNodesModel>
  <Action ID="Drive"><input_port name="to" type="geometry_msgs::msg::Pose"/></Action>
  <Action ID="Plan">
    <output_port name="path" type="nav_msgs::msg::Path"/>
    <output_port name="end" type="geometry_msgs::msg::Pose_&lt;std::allocator&lt;void&gt; &gt;"/>
    <output_port name="length" type="double"/>
    <output_port name="label" type="std::string"/>
  </Action>
  <Condition ID="IsThere"/>
  <Decorator ID="Throttle"/>
</TreeNodesModel>"#;

/// `expected` holds warnings, each as `CODE LINE`.
#[track_caller]
fn warns(body: &str, expected: &[&str]) {
    let folder = Folder::with_tree(body).file("model.xml", MODEL);
    let expected: Vec<_> = expected
        .iter()
        .map(|one| format!("warning {one}"))
        .collect();
    let found = folder.check(&["tree.xml", "--model", "model.xml"]);
    assert_eq!(found, expected, "{body}");
}

#[track_caller]
fn suggests(body: &str, fix: &str) {
    let shown = Folder::with_tree(body).btx(&["check", "tree.xml"]).stdout;
    assert!(shown.contains(fix), "{shown}");
}

fn with_subtree(main: &str, subtree: &str) -> String {
    format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main"><BehaviorTree ID="Main"><Sequence>{main}</Sequence></BehaviorTree>
           <BehaviorTree ID="Sub">{subtree}</BehaviorTree></root>"#
    )
}

#[test]
fn a_misspelt_key_is_unread_on_one_side_and_unwritten_on_the_other() {
    let tree = "<Sequence><Script code='pause := 5'/>\n<Sleep msec='{puase}'/></Sequence>";
    warns(tree, &["unread-key 1", "unwritten-key 2"]);
    suggests(tree, "did you mean `pause`?");
    warns(&tree.replace("puase", "pause"), &[]);
}

#[test]
fn conditions_loops_and_watchers_use_keys_too() {
    warns(
        r#"<Sequence>
             <SetBlackboard output_key="a" value="1" _post="b := 1"/>
             <LoopInt queue="1;2" value="{c}"><Sleep msec="{c}" _skipIf="b"/></LoopInt>
             <WasEntryUpdated entry="a"/>
           </Sequence>"#,
        &[],
    );
}

#[test]
fn a_key_that_is_only_changed_is_never_created() {
    warns("<Script code='laps += 1'/>", &["unwritten-key 1"]);
    suggests("<Script code='laps = 1; laps'/>", "`laps := ...`");
    warns(
        "<Sequence><Script code='t = 1'/><Sleep msec='{t}'/></Sequence>",
        &[],
    );
}

#[test]
fn a_computed_target_may_be_any_key_but_stray_braces_are_named() {
    let set = r#"<SetBlackboard output_key="{target}" value="1"/>"#;
    suggests(set, r#"output_key="target""#);
    warns(
        &format!(
            r#"<Sequence><Script code="target := 't'"/>{set}<Sleep msec="{{t}}"/></Sequence>"#
        ),
        &[],
    );
}

#[test]
fn keys_are_followed_through_subtrees() {
    let (write, read) = ("<Script code='t := 5'/>", "<Sleep msec='{t}'/>");
    for call in ["t='{t}'", "t='{=}'", "_autoremap='true'"] {
        let main = format!("{write}<SubTree ID='Sub' {call}/>");
        warns(&with_subtree(&main, read), &[]);
    }
    let plain_call = format!("{write}<SubTree ID='Sub'/>");
    warns(&with_subtree(&plain_call, "<Sleep msec='{@t}'/>"), &[]);
    let unmapped = with_subtree(&plain_call, read);
    warns(&unmapped, &["unread-key 1", "unwritten-key 2"]);
    suggests(&unmapped, r#"add t="{t}" to the call at tree.xml:1:"#);
    let constant = with_subtree("<SubTree ID='Sub' t='5' u='6'/>", read);
    warns(&constant, &["unread-key 1"]);
}

#[test]
fn an_output_of_a_subtree_is_of_use_if_one_caller_reads_it() {
    let main = "<SubTree ID='Sub'/><SubTree ID='Sub' t='{t}'/><Sleep msec='{t}'/>";
    warns(&with_subtree(main, "<Script code='t := 5'/>"), &[]);
}

#[test]
fn a_call_of_an_unknown_tree_leaves_later_subtrees_their_own_blackboards() {
    let main = "<SubTree ID='Absent' t='5'/><SubTree ID='Sub'/>";
    let folder = Folder::with_tree(&with_subtree(main, "<Sleep msec='{t}'/>"));
    assert_eq!(
        folder.check(&["tree.xml"]),
        ["error unknown-tree 1", "warning unwritten-key 2"]
    );
}

#[test]
fn ports_on_one_key_must_agree_on_its_type() {
    let shared = |output: &str, reader: &str| {
        format!("<Sequence><Plan {output}='{{k}}'/>\n{reader}</Sequence>")
    };
    let conflict = &["key-type-conflict 2"];
    warns(&shared("path", "<Drive to='{k}'/>"), conflict);
    warns(&shared("length", "<Sleep msec='{k}'/>"), conflict);
    warns(&shared("end", "<Drive to='{k}'/>"), &[]);
    warns(&shared("label", "<Drive to='{k}'/>"), &[]);
}

#[test]
fn a_child_count_that_only_faults_at_the_tick_is_a_warning() {
    for tree in [
        "<IfThenElse><IsThere/></IfThenElse>",
        "<Switch2 variable='{@v}' case_1='1' case_2='2' _post='v := 1'><Drive/><Drive/></Switch2>",
        "<Parallel success_count='3'><Drive/><Drive/></Parallel>",
        "<ParallelAll max_failures='3'><Drive/><Drive/></ParallelAll>",
    ] {
        warns(tree, &["wrong-child-count 1"]);
    }
}

#[test]
fn a_node_behind_a_dead_end_is_unreachable() {
    for (open, close) in [
        ("<Sequence><AlwaysFailure/>", "</Sequence>"),
        ("<Fallback><Script code='1'/>", "</Fallback>"),
        (
            "<Fallback><ForceSuccess><Drive/></ForceSuccess>",
            "</Fallback>",
        ),
        (
            "<Sequence><Inverter><Sleep msec='1'/></Inverter>",
            "</Sequence>",
        ),
        (
            "<Sequence><Repeat num_cycles='-1'><Drive/></Repeat>",
            "</Sequence>",
        ),
        (
            "<Sequence><KeepRunningUntilFailure><Drive/></KeepRunningUntilFailure>",
            "</Sequence>",
        ),
        ("<IfThenElse><AlwaysSuccess/><Drive/>", "</IfThenElse>"),
        ("<Repeat num_cycles='0'>", "</Repeat>"),
        ("<Precondition if='false'>", "</Precondition>"),
        (
            "<Switch2 variable='a' case_1='a' case_2='a'><Drive/>",
            "<Drive/></Switch2>",
        ),
        (
            "<Switch2 variable='mode' case_1='a' case_2='b'>",
            "<Drive/><Drive/></Switch2>",
        ),
    ] {
        warns(&format!("{open}\n<Drive/>{close}"), &["unreachable-node 2"]);
    }
}

#[test]
fn a_way_past_a_dead_end_keeps_the_next_node_reachable() {
    for first in [
        "<AlwaysFailure _skipIf='1 > 2'/>",
        "<AlwaysFailure _successIf='1 > 2'/>",
        "<RunOnce><AlwaysFailure/></RunOnce>",
        "<Throttle><AlwaysFailure/></Throttle>",
        "<Fallback><IsThere/><AlwaysFailure/></Fallback>",
        "<Inverter><Timeout msec='5'><Sleep msec='9'/></Timeout></Inverter>",
        "<ForceSuccess><Repeat num_cycles='-1'><Drive/></Repeat></ForceSuccess>",
    ] {
        warns(&format!("<Sequence>{first}<Drive/></Sequence>"), &[]);
    }
}

#[test]
fn an_action_before_a_running_one_restarts_under_a_reactive_parent() {
    for (parent, first) in [
        ("ReactiveSequence", "<Sleep msec='5'/>"),
        ("ReactiveSequence", "<Sequence><IsThere/><Plan/></Sequence>"),
        (
            "ReactiveSequence",
            "<Delay delay_msec='5'><IsThere/></Delay>",
        ),
        ("ReactiveFallback", "<Fallback><IsThere/><Plan/></Fallback>"),
    ] {
        let tree = format!("<{parent}>\n{first}\n<Drive/></{parent}>");
        warns(&tree, &["restarting-action 2"]);
    }
}

#[test]
fn a_guarded_or_last_action_does_not_restart() {
    for children in [
        "<IsThere/><Drive/>",
        "<Drive/><IsThere/>",
        "<Fallback><IsThere/><Plan/></Fallback><Drive/>",
        "<RunOnce><Plan/></RunOnce><Drive/>",
        "<Throttle><Plan/></Throttle><Drive/>",
        "<Plan _skipIf='1 > 2'/><Drive/>",
        "<Sequence><Plan/><Drive/></Sequence>",
    ] {
        let tree = format!("<ReactiveSequence>{children}</ReactiveSequence>");
        warns(&tree, &[]);
    }
}

#[test]
fn a_loop_without_a_bound_must_wait_somewhere() {
    let repeat = |body: &str| format!("<Repeat num_cycles='-1'>{body}</Repeat>");
    let retry = "<RetryUntilSuccessful num_attempts='-1'><IsThere/></RetryUntilSuccessful>";
    warns(retry, &["busy-loop 1"]);
    warns(&repeat("<Sleep msec='0'/>"), &["busy-loop 1"]);
    let yielding = repeat("<AsyncSequence><IsThere/><IsThere/></AsyncSequence>");
    warns(&yielding, &["busy-loop 1"]);
    warns(&repeat("<Sequence><IsThere/><Drive/></Sequence>"), &[]);
    warns(&repeat("<Delay delay_msec='5'><IsThere/></Delay>"), &[]);
    warns("<Repeat num_cycles='9'><IsThere/></Repeat>", &[]);
}

#[test]
fn slips_that_the_loader_passes_over_are_named() {
    warns(
        "<root BTCPP_format='4' main_tree_to_exceute='A'>\n<BehaviourTree ID='A'/></root>",
        &["no-tree 1", "ignored-attribute 1", "ignored-element 2"],
    );
    warns("<Drive _skipif='true'/>", &["ignored-attribute 1"]);
    warns("<Plan path='route'/>", &["output-without-key 1"]);
    warns("<Sleep msec='1.5'/>", &["truncated-number 1"]);
}

#[test]
fn a_key_that_a_call_names_without_braces_is_not_to_be_removed() {
    let main = "<Script code='d := 100'/><SubTree ID='Sub' t='d'/>";
    let tree = with_subtree(main, "<Sleep msec='{t}'/>");
    suggests(&tree, r#"to pass the key, write t="{d}""#);
    warns(&tree.replace("t='d'", "t='{d}'"), &[]);
    suggests(&tree.replace("t='d'", "t='5'"), "remove it");
}

fn after_setting_x(node: &str) -> String {
    format!("<Sequence><Script code='x := 1; x'/>{node}</Sequence>")
}

#[test]
fn a_condition_that_assigns_was_meant_to_compare() {
    for node in [
        "<ScriptCondition code='x = 2'/>",
        "<ScriptCondition code='x == 1 || x = 2'/>",
        "<ScriptCondition code='x == 1 || !(x = 2)'/>",
        "<AlwaysSuccess _skipIf='x = 1'/>",
        "<Precondition if='x = 1' else='FAILURE'><AlwaysSuccess/></Precondition>",
    ] {
        warns(&after_setting_x(node), &["assignment-in-condition 1"]);
        suggests(&after_setting_x(node), "did you mean `==`?");
    }
    for node in [
        "<ScriptCondition code='x == 2'/>",
        "<ScriptCondition code='x := 2'/>",
        "<ScriptCondition code='x = x + 1; x != 2'/>",
        "<Script code='x = 2' _post='x = 1'/>",
    ] {
        warns(&after_setting_x(node), &[]);
    }
}

#[test]
fn a_word_for_an_operator_gets_the_operator_as_its_fix() {
    for (code, fix) in [
        ("x == 2 and x == 3", "write `&&`"),
        ("x == 2 or x == 3", "write `||`"),
        ("not x", "write `!`"),
    ] {
        let node = format!("<ScriptCondition code='{code}'/>");
        suggests(&after_setting_x(&node), fix);
    }
    suggests("<Sleep msec='{or}'/>", "--given or");
}
