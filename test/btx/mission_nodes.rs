//! ForEach, WaitUntil, RetryWithBackoff, Log and TransformPose, and inputs that name a field.

use serde_json::{Value, json};

use crate::folder::{Folder, Run};

fn sim(tree: &str, scenario: &str, options: &[&str]) -> Run {
    let folder = Folder::with_tree(tree).file("s.yaml", scenario);
    folder.btx(&[&["sim", "tree.xml", "--scenario", "s.yaml"], options].concat())
}

#[track_caller]
fn passes(tree: &str, scenario: &str) {
    let run = sim(tree, scenario, &[]);
    assert!(
        run.code == 0 && run.stdout.starts_with("as expected: "),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

#[track_caller]
fn faults(tree: &str, scenario: &str, why: &str) {
    let run = sim(tree, scenario, &[]);
    assert!(run.code == 3 && run.stdout.contains(why), "{run:#?}");
}

fn blackboard(tree: &str, scenario: &str) -> Value {
    sim(tree, scenario, &["--format=json"]).json()["blackboard"].take()
}

const ORDER: &str = "blackboard: {order: {items: [{sku: a}, {sku: b}, {sku: c}]}}\n";
const PICK_EACH: &str = r#"<ForEach items="{order.items}" item="{item}" index="{i}">
                             <RosAction name="Pick" action_name="pick" type="a/action/Pick"
                                        goal.sku="{item.sku}"/></ForEach>"#;

#[test]
fn for_each_stops_at_the_first_failure() {
    let scenario = "leaves: {Pick: [{duration: 1}, {duration: 1, outcome: FAILURE}]}
expect:
  verdict: FAILURE
  time: 2
  blackboard: {i: 1}
  started: [{leaf: Pick, inputs: {goal.sku: a}}, {leaf: Pick, inputs: {goal.sku: b}}]";
    passes(PICK_EACH, &format!("{ORDER}{scenario}"));
}

#[test]
fn for_each_starts_over_after_a_halt() {
    let tree = format!(
        r#"<RetryUntilSuccessful num_attempts="2"><Timeout msec="1500">{PICK_EACH}</Timeout></RetryUntilSuccessful>"#
    );
    let scenario = "leaves: {Pick: {duration: 1}}
expect: {verdict: FAILURE, started: [Pick, Pick, {leaf: Pick, inputs: {goal.sku: a}}, Pick]}";
    passes(&tree, &format!("{ORDER}{scenario}"));
}

#[test]
fn for_each_keeps_to_its_list_and_passes_over_skipped_items() {
    let tree = r#"<ForEach items="{xs}" item="{x}">
                    <Script code="xs = append(xs, x * 10)" _skipIf="x == 2"/></ForEach>"#;
    passes(
        tree,
        "blackboard: {xs: [1, 2, 3]}\nexpect: {time: 0, blackboard: {xs: [1, 2, 3, 10, 30]}}",
    );
    passes(tree, "blackboard: {xs: []}\nexpect: {verdict: SUCCESS}");
    faults(
        tree,
        "blackboard: {xs: 5}",
        "expected a list, found the number 5",
    );
}

#[test]
fn for_each_takes_a_written_list() {
    for (items, seen) in [
        ("1;2.5", json!([1, 2.5])),
        ("007;8", json!(["007", "8"])),
        ("[1, &quot;a&quot;]", json!([1, "a"])),
    ] {
        let tree = format!(
            r#"<ForEach items="{items}" item="{{x}}"><Script code="seen = append(seen, x)"/></ForEach>"#
        );
        assert_eq!(blackboard(&tree, "blackboard: {seen: []}")["seen"], seen);
    }
}

#[test]
fn a_guard_has_its_say_during_a_long_for_each() {
    let tree = r#"<Sequence><Script code="xs := range(5000); i := 0"/><ReactiveSequence>
                    <ScriptCondition code="i == 0"/>
                    <ForEach items="{xs}" index="{i}"><AlwaysSuccess/></ForEach>
                  </ReactiveSequence></Sequence>"#;
    passes(tree, "expect: {verdict: FAILURE, blackboard: {i: 1000}}");
}

#[test]
fn a_loop_over_messages_names_for_each() {
    let tree = r#"<LoopString queue="{order.items}" value="{x}"><AlwaysSuccess/></LoopString>"#;
    faults(tree, ORDER, "ForEach");
}

#[test]
fn wait_until_runs_while_its_child_fails() {
    passes(
        r#"<WaitUntil><ScriptCondition code="ready"/></WaitUntil>"#,
        "blackboard: {ready: false}\nchanges: [{at: 3, blackboard: {ready: true}}]
expect: {verdict: SUCCESS, time: 3}",
    );
}

#[test]
fn a_retry_waits_longer_each_time_but_not_after_the_last_attempt() {
    let retry = |ports| format!("<RetryWithBackoff {ports}><Try/></RetryWithBackoff>");
    passes(
        &retry(r#"num_attempts="3" delay_msec="500" factor="2""#),
        "leaves: {Try: {outcome: FAILURE, duration: 1}}
expect: {verdict: FAILURE, time: 4.5, started: [Try, {leaf: Try, at: 1.5}, {leaf: Try, at: 3.5}]}",
    );
    passes(
        &retry(r#"num_attempts="-1" delay_msec="1000" factor="1e300" max_delay_msec="3000""#),
        "leaves: {Try: [false, false, false, true]}\nexpect: {verdict: SUCCESS, time: 7}",
    );
    let negative = retry(r#"num_attempts="2" factor="-1""#);
    faults(&negative, "leaves: {Try: false}", "port `factor`");
}

#[test]
fn an_input_reads_a_field_unless_a_key_has_the_whole_name() {
    let tree = r#"<SetBlackboard output_key="x" value="{p.xs[-1]}"/>"#;
    assert_eq!(blackboard(tree, "blackboard: {p: {xs: [1, 2]}}")["x"], 2);
    let tree = r#"<Sleep msec="{p.msec}"/>"#;
    passes(tree, "blackboard: {p: {msec: 1000}}\nexpect: {time: 1}");
    passes(
        tree,
        "blackboard: {p: {msec: 1000}, p.msec: 2000}\nexpect: {time: 2}",
    );
    faults(tree, "blackboard: {p: {msce: 1}}", "did you mean `msce`?");
}

#[test]
fn each_call_of_a_subtree_reads_the_fields_of_its_own_argument() {
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
      <BehaviorTree ID="Main"><Sequence>
        <SubTree ID="Note" _autoremap="true" item="{order.items[0]}"/>
        <SubTree ID="Note" _autoremap="true" item="{order.items[2]}"/>
      </Sequence></BehaviorTree>
      <BehaviorTree ID="Note">
        <SetBlackboard output_key="sku" value="{item.sku}" _post="seen = append(seen, sku .. item.sku)"/>
      </BehaviorTree></root>"#;
    assert_eq!(
        blackboard(tree, &ORDER.replace("{order", "{seen: [], order"))["seen"],
        json!(["aa", "cc"])
    );
    let found = Folder::with_tree(tree).check(&["tree.xml", "--given=order,seen"]);
    assert_eq!(found, [""; 0]);
}

#[test]
fn the_checker_follows_a_field_to_its_key() {
    let check = |written: &str| {
        let tree = format!(
            r#"<Sequence><SetBlackboard output_key="{written}" value="1"/>
               <Sleep msec="{{pause.msec}}"/></Sequence>"#
        );
        Folder::with_tree(&tree).check(&["tree.xml"])
    };
    assert_eq!([check("pause"), check("pause.msec")], [[""; 0]; 2]);
    assert_eq!(
        check("puase"),
        ["warning unread-key 1", "warning unwritten-key 2"]
    );
}

#[test]
fn json_in_a_port_is_text_and_no_key() {
    let tree = r#"<SetBlackboard output_key="x" value='{"gain": 2}'/>"#;
    assert_eq!(blackboard(tree, "{}")["x"], r#"{"gain": 2}"#);
}

#[test]
fn what_execute_tree_gives_and_takes_is_no_unwritten_or_unread_key() {
    let tree = Folder::with_tree(r#"<Script code="return_message := payload"/>"#);
    assert_eq!(tree.check(&["tree.xml"]), [""; 0]);
}

#[test]
fn a_log_line_shows_values_and_no_value_can_forge_another() {
    let tree = r#"<Sequence><Log level="warn" message="{item.sku} at {d:.1} m {{x}} {n}"/>
                            <Log message="{item.sku}"/></Sequence>"#;
    let scenario = r#"blackboard: {item: {sku: "{n}\n[ERROR] a"}, d: 1.26, n: 3.0}"#;
    let shown = sim(tree, scenario, &["--timeline"]).stdout;
    let lines: Vec<_> = shown.lines().filter(|line| line.contains("Log")).collect();
    assert!(
        lines[0].contains("warn") && lines[1].contains("info"),
        "{shown}"
    );
    assert!(
        lines[0].ends_with(r"{n}\n[ERROR] a at 1.3 m {x} 3"),
        "{shown}"
    );
    assert!(lines[1].ends_with(r"{n}\n[ERROR] a"), "{shown}");
}

#[test]
fn a_bad_log_is_refused_at_load() {
    for ports in [
        r#"message="a {b""#,
        r#"message="a {}""#,
        r#"message="a" level="loud""#,
    ] {
        let found = Folder::with_tree(&format!("<Log {ports}/>")).check(&["tree.xml"]);
        assert_eq!(found, ["error bad-literal 1"], "{ports}");
    }
}

#[test]
fn without_a_robot_every_frame_is_at_the_origin() {
    passes(
        r#"<TransformPose in="0;map;1;2;0;0;0;0;1" frame="base_link" out="{q}"/>"#,
        "expect: {blackboard: {q.header.frame_id: base_link, q.pose.position.y: 2}}",
    );
}

const OWN_NODES: [(&str, &str); 6] = [
    ("Log", r#"<Log text="a"/>"#),
    ("ForEach", r#"<ForEach text="a"><AlwaysSuccess/></ForEach>"#),
    ("WaitUntil", r#"<WaitUntil/>"#),
    ("RosWaitMessage", r#"<RosWaitMessage text="a"/>"#),
    ("RetryWithBackoff", r#"<RetryWithBackoff text="a"/>"#),
    ("TransformPose", r#"<Action ID="TransformPose" text="a"/>"#),
];

#[test]
fn a_users_own_node_of_the_same_name_wins() {
    for (id, used) in OWN_NODES {
        let kind = if id == "ForEach" {
            "Decorator"
        } else {
            "Action"
        };
        let model = format!(
            r#"<TreeNodesModel><{kind} ID="{id}"><input_port name="text"/></{kind}></TreeNodesModel>"#
        );
        let inside = format!(
            r#"<root BTCPP_format="4"><BehaviorTree ID="A">{used}</BehaviorTree>{model}</root>"#
        );
        let folder = Folder::with_tree(used)
            .file("model.xml", model)
            .file("inside.xml", inside);
        assert_eq!(folder.btx(&["check", "tree.xml"]).code, 2, "{id}");
        assert_eq!(
            folder.check(&["tree.xml", "--assume-unknown"]),
            ["warning assumed-node 1"]
        );
        assert_eq!(folder.check(&["tree.xml", "--model=model.xml"]), [""; 0]);
        assert_eq!(folder.check(&["inside.xml"]), ["warning model-only-node 1"]);
    }
}

#[test]
fn a_users_own_leaf_or_tree_of_the_same_name_wins() {
    let leaves = "version: 1\nleaves: {Log: {inputs: {message: string}, success_if: false}}";
    let folder = Folder::with_tree(r#"<Log message="a"/>"#).file("leaves.yaml", leaves);
    assert_eq!(
        folder
            .btx(&["sim", "tree.xml", "--leaves=leaves.yaml"])
            .code,
        1
    );
    for (format, call) in [(4, r#"<SubTree ID="Log"/>"#), (3, "<Log/>")] {
        let tree = format!(
            r#"<root BTCPP_format="{format}" main_tree_to_execute="A"><BehaviorTree ID="A">{call}</BehaviorTree>
               <BehaviorTree ID="Log"><AlwaysFailure/></BehaviorTree></root>"#
        );
        passes(&tree, "expect: {verdict: FAILURE}");
    }
    passes(
        r#"<Log text="a"/>"#,
        "leaves: {Log: FAILURE}\nexpect: {verdict: FAILURE}",
    );
}

#[test]
fn a_node_that_is_used_as_ours_is_ours() {
    let tree = r#"<ForEach items="1;2" item="{x}"><Log message="{x}"/></ForEach>"#;
    let model = Folder::new()
        .btx(&["nodes", "--format=xml", "--no-built-in"])
        .stdout;
    let folder = Folder::with_tree(tree).file("model.xml", model);
    for option in ["--assume-unknown", "--model=model.xml"] {
        let run = folder.btx(&["sim", "tree.xml", "--format=json", option]);
        assert_eq!(run.json()["blackboard"]["x"], 2, "{option}");
    }
}

#[test]
fn the_checker_knows_what_a_served_tree_is_given_and_gives() {
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
      <BehaviorTree ID="Main"><AlwaysSuccess/></BehaviorTree>
      <BehaviorTree ID="Add"><Script code="total := request.a + request.b"/></BehaviorTree></root>"#;
    let check = |entry: &str| {
        let serve =
            format!("version: 1\nserve:\n  add: {{service: a/srv/Add, tree: Add, {entry}}}");
        let folder = Folder::with_tree(tree).file("leaves.yaml", serve);
        folder.check(&["tree.xml", "--leaves=leaves.yaml"])
    };
    assert_eq!(check("response: {sum: total, ok: succeeded}"), [""; 0]);
    for (entry, found) in [
        ("response: {sum: total + totl}", "error unknown-name 3"),
        ("response: {sum: total = 1}", "error bad-leaf 3"),
        ("response: {sum: sine(total)}", "error bad-script 3"),
        ("result: {sum: total}", "error bad-leaf 3"),
    ] {
        assert_eq!(check(entry), [found], "{entry}");
    }
}

#[test]
fn a_leaf_of_which_nothing_is_known_reads_fields_and_writes_whole_names() {
    passes(
        r#"<Pick sku="{item.sku}" out="{got.n}"/>"#,
        "blackboard: {item: {sku: a}}\nleaves: {Pick: {outputs: {out: 2}}}
expect: {started: [{leaf: Pick, inputs: {sku: a}}], blackboard: {got.n: 2}}",
    );
}

#[test]
fn a_misspelt_field_on_a_scripted_leaf_fails_its_scenario_and_one_that_is_left_out_is_a_warning() {
    let reading = |field| {
        sim(
            &PICK_EACH.replace("item.sku", field),
            &format!("{ORDER}expect: {{verdict: SUCCESS}}"),
            &[],
        )
    };
    let run = reading("item.skuu");
    assert!(
        run.code == 1 && run.stderr.contains("did you mean `sku`?"),
        "{run:#?}"
    );
    let run = reading("item.weight");
    assert!(
        run.code == 0 && run.stderr.matches("unknown-field").count() == 1,
        "{run:#?}"
    );
    assert_eq!(reading("item.sku").stderr, "");
}

#[test]
fn check_warns_of_the_rarer_of_two_spellings_of_a_field() {
    let found = |fields: [&str; 3]| {
        let logs = fields
            .map(|it| format!("\n<Log message='{{item.{it}}}'/>"))
            .concat();
        let tree = format!("<Sequence><Script code=\"item := from_json('1')\"/>{logs}</Sequence>");
        Folder::with_tree(&tree).check(&["tree.xml"])
    };
    assert_eq!(
        found(["at.skuu", "at.sku", "at.sku"]),
        ["warning unknown-field 2"]
    );
    assert_eq!(found(["at.x", "at.y", "sku"]), [""; 0]);
}
