//! `btx verify` covers each way in which a leaf can write a key or end, or says that it does not.

use crate::{
    folder::Folder,
    verify::{action, broken_in, proved_in, undecided, verify_in},
};

const LEAVES: &str = r#"version: 1
leaves:
  Turn:
    <<: &spin {action: a/action/B, name: spin}
    on_feedback: "@angle := feedback.angle"
  Busy:
    <<: *spin
    outputs: {busy: bool}
    on_start: busy := true
    on_result: busy := false
  Tidy:
    <<: *spin
    outputs: {code: int, path: int}
    on_result: path := result.path
    on_abort: code := result.code
    on_halt: path := 0
  Mindful:
    <<: *spin
    memory: {far: 0}
    on_feedback: far := feedback.far
    success_if: far > 0
  Late: {<<: *spin, success_if: "false", success_despite: {timeout: true}}
  Refused: {<<: *spin, success_if: "false", success_despite: {reject: true}}
  Patient: {<<: *spin, wait_for_cancels: true, success_if: "false", success_despite: {timeout: true}}
  Ousted: {<<: *spin, on_cancel: "@ousted := true"}
  Above: {<<: *spin, inputs: {limit: int}, success_if: result.code > limit}
  Quiet:
    subscribe: a/msg/B
    name: b
    outputs: {heard: bool}
    on_message: heard := message.data
    success_despite: {silence: true}
  Stop: {cancel: a/action/B, name: spin}
"#;
const NO_DRIVE: &str = "never: [started('drive')]";

fn case(tree: &str, rules: &str) -> Folder {
    let tree = tree.replace("<drive/>", &action("drive", ""));
    let rules = format!("leaf_files: [leaves.yaml]\n{rules}");
    Folder::with_tree(&tree)
        .file("leaves.yaml", LEAVES)
        .file("r.yaml", rules)
}

#[track_caller]
fn proved(tree: &str, rules: &str) {
    proved_in(&case(tree, rules));
}

#[track_caller]
fn broken(tree: &str, rules: &str, event: &str) {
    let story = broken_in(&case(tree, rules), &["--leaves=leaves.yaml"]);
    assert!(story.contains(event), "{story}");
}

#[track_caller]
fn open(tree: &str, rules: &str, cause: &str) {
    undecided(verify_in(&case(tree, rules), &[]), cause);
}

fn test(code: &str) -> String {
    format!(r#"<ScriptCondition code="{code}"/>"#)
}

/// `drive` starts after `first` if `code` is true.
fn drive_if(first: &str, code: &str) -> String {
    format!("<Sequence>{first}{}<drive/></Sequence>", test(code))
}

fn subscriber(key: &str) -> String {
    format!(r#"<RosSubscribe name="s" topic_name="t" type="a/msg/B" message.data="{{{key}}}"/>"#)
}

#[test]
fn a_leaf_writes_the_values_of_any_time_within_its_tick() {
    let (guard, reader) = (test("!estop"), subscriber("estop"));
    let tree = |first: &str, second: &str| {
        format!("<ReactiveSequence>{first}{second}<drive/></ReactiveSequence>")
    };
    let rules = "any_time: {estop: [false, true]}\nnever: [running('drive') && estop]";
    proved(&tree(&reader, &guard), rules);
    broken(
        &tree(&guard, &reader),
        rules,
        "`s` succeeds with message.data=true",
    );
    broken(
        &drive_if(
            &format!(r#"<Script code="estop := false"/>{reader}"#),
            "estop",
        ),
        &format!("any_time: {{estop: [false, true]}}\n{NO_DRIVE}"),
        "message.data=true",
    );
    let unknown = tree(&guard, r#"<Sense out="{estop}"/>"#);
    let listed = format!("{rules}\nleaves: {{Sense: {{outcomes: [true]}}}}");
    broken(&unknown, &listed, "`Sense` succeeds with out=true");
    let quiet = tree(&guard, r#"<Quiet heard="{estop}"/>"#);
    open(&quiet, rules, "gets no message");
    broken(
        &quiet,
        &format!("{rules}\nleaves: {{Quiet: }}"),
        "heard=true",
    );
}

#[test]
fn feedback_comes_within_a_tick_too() {
    let tree = |leaf: &str| {
        format!(
            "<ReactiveSequence>{}{leaf}</ReactiveSequence>",
            test("angle == 0")
        )
    };
    let rules = "any_time: {angle: [0, 2]}\nnever: [running('drive') && angle > 1]";
    let generic = action("drive", r#"feedback.angle="{angle}""#);
    broken(
        &tree(&generic),
        rules,
        "`drive` goes on with feedback.angle=2",
    );
    let (named, result) = (
        tree(r#"<Turn name="drive"/>"#),
        "leaves: {drive: {result: [{code: 0}]}}",
    );
    broken(&named, rules, "@angle=2");
    broken(&named, &format!("{rules}\n{result}"), "@angle=2");
    let rules = format!("blackboard: {{angle: 0}}\nnever: [angle > 1]\n{result}");
    open(&named, &rules, "a rule reads `angle`");
}

#[test]
fn any_time_does_not_cover_what_a_script_makes_of_an_unknown_value() {
    let first = action("first", r#"result.code="{c}""#) + r#"<Script code="z := c"/>"#;
    let rules = |more| format!("blackboard: {{c: 0}}\nany_time: {{z: [0]}}\nnever: [{more}]");
    open(
        &drive_if(&first, "z == 3"),
        &rules("started('drive')"),
        "reads `c`",
    );
    open(
        &drive_if(&first, "z == 3"),
        &rules("z == 3"),
        "`z`, which depends on `c`",
    );
}

#[test]
fn listed_outputs_say_nothing_of_a_start() {
    let tree = r#"<Busy busy="{b}"/>"#;
    let rules = |more| format!("blackboard: {{b: false}}\nnever: [b]\nleaves: {{Busy: {more}}}");
    open(
        tree,
        &rules("{outputs: {busy: [false]}}"),
        "a rule reads `b`",
    );
    broken(tree, &rules("{result: [{code: 0}]}"), "`Busy` starts");
    broken(
        &format!(r#"<Sequence><Script code="b := false"/>{tree}</Sequence>"#),
        "any_time: {b: [false, true]}\nnever: [b]",
        "`Busy` starts; `Busy` goes on with busy=true",
    );
}

#[test]
fn a_named_leaf_may_write_a_listed_output_at_a_halt_or_not_at_all() {
    let leaf = r#"<Tidy code="{code}" path="{path}"/>"#;
    let rules = |rule| {
        let listed = "leaves: {Tidy: {outputs: {code: [3], path: [0]}}}";
        format!("blackboard: {{code: 9, path: 9}}\n{listed}\nnever: [\"{rule}\"]")
    };
    broken(
        leaf,
        &rules("succeeded('Tidy') && code == 9"),
        "succeeds with path=0",
    );
    broken(leaf, &rules("code == 3 && path == 9"), "fails with code=3");
    proved(leaf, &rules("succeeded('Tidy') && path == 9"));
    broken(
        &format!(r#"<Timeout msec="5">{leaf}</Timeout>"#),
        &rules("path == 0 && !succeeded('Tidy') && !failed('Tidy')"),
        "is halted with path=0",
    );
}

#[test]
fn a_mapping_that_reads_an_unknown_value_proves_nothing() {
    let rules = |leaf| {
        format!(
            "blackboard: {{c: 5}}\nleaves: {{top/{leaf}: {{result: [{{code: 1}}]}}}}\n{NO_DRIVE}"
        )
    };
    let tree = |leaves: &str| format!(r#"<Sequence name="top">{leaves}<drive/></Sequence>"#);
    let mindful = r#"<Mindful _skipIf="c == 0"/>"#;
    open(&tree(mindful), &rules("Mindful"), "`on_feedback`");
    let above = r#"<Above limit="{c}"/>"#;
    proved(&tree(above), &rules("Above"));
    let first = action("first", r#"result.code="{c}""#);
    open(&tree(&(first + above)), &rules("Above"), "reads `c`");
}

#[test]
fn a_listed_message_does_not_tell_the_reason_for_a_failure() {
    let first = format!(
        "<ForceSuccess>{}</ForceSuccess>",
        action("first", r#"error="{why}""#)
    );
    let rules = format!("leaves: {{first: {{result: [{{code: 1}}]}}}}\n{NO_DRIVE}");
    open(
        &drive_if(&first, "why == 'server lost: first'"),
        &rules,
        "reads `why`",
    );
}

#[test]
fn a_success_empties_the_reason_whichever_are_listed() {
    let tree = drive_if(&action("first", r#"error="{why}""#), "why == ''");
    for result in ["", "result: [{code: 1}], "] {
        let leaves = format!("leaves: {{first: {{{result}outputs: {{error: [boom]}}}}}}");
        broken(&tree, &format!("{leaves}\n{NO_DRIVE}"), "`drive` starts");
    }
}

#[test]
fn a_goal_that_a_cancel_leaf_stops_succeeds_with_an_empty_result_or_none() {
    let tree = |server, code| {
        let first = action(server, r#"result.code="{c}""#).replacen(server, "first", 1);
        format!("<Parallel>{}<Stop/></Parallel>", drive_if(&first, code))
    };
    for listed in ["outputs: {result.code: [7]}", "result: [{code: 7}]"] {
        let rules = format!("blackboard: {{c: -1}}\nleaves: {{first: {{{listed}}}}}\n{NO_DRIVE}");
        for code in ["c == -1", "c == 0"] {
            broken(
                &tree("spin", code),
                &rules,
                "after the tree cancelled its goal",
            );
        }
        proved(&tree("other", "c != 7"), &rules);
        let afterwards = tree("spin", "c != 7").replace("Parallel", "Sequence");
        proved(&afterwards, &rules);
    }
    let rules = format!("leaves: {{first: {{outcomes: [FAILURE]}}}}\n{NO_DRIVE}");
    broken(
        &tree("spin", "true"),
        &rules,
        "after the tree cancelled its goal",
    );
}

#[test]
fn a_mapping_is_given_every_way_for_a_goal_to_end() {
    let listed = |leaf| format!("leaves: {{{leaf}: {{result: [{{code: 0}}]}}}}");
    for (leaf, event) in [("Late", "after a timeout"), ("Refused", "was rejected")] {
        let tree = format!("<Sequence><{leaf}/><drive/></Sequence>");
        broken(&tree, &format!("{}\n{NO_DRIVE}", listed(leaf)), event);
    }
    let rules = format!("{}\nnever: [ousted]", listed("Ousted"));
    broken("<Ousted/>", &rules, "someone else cancelled");
    // Its goal is never sent, since the one before it does not stop.
    let tree = r#"<Fallback><Timeout msec="5"><drive/></Timeout><Patient/></Fallback>"#;
    for leaves in [listed("Patient"), String::new()] {
        let rules = format!("{leaves}\nnever: [succeeded('Patient') && active('drive')]");
        broken(tree, &rules, "`Patient` succeeds after a timeout");
    }
}

#[test]
fn one_listed_field_does_not_stand_for_a_whole_message() {
    let (whole, part) = (
        action("first", r#"result="{r}""#),
        action("first", r#"result.code="{c}""#),
    );
    let rules = |listed| format!("leaves: {{first: {{{listed}}}}}\n{NO_DRIVE}");
    let (by_field, by_message) = (
        "outputs: {result.text: [a]}",
        "outputs: {result: [{text: a}]}",
    );
    for listed in [by_field, by_message] {
        open(
            &drive_if(&whole, "r.code == 3"),
            &rules(listed),
            "has no field `code`",
        );
        open(
            &drive_if(&whole, "has(r.code)"),
            &rules(listed),
            "reads `r`",
        );
        proved(&drive_if(&whole, "r.text == 'b'"), &rules(listed));
    }
    open(&drive_if(&part, "has(c)"), &rules(by_message), "reads `c`");
    open(
        &drive_if(&part, "c == 3"),
        &rules("result: [{text: a}]"),
        "a listed message lacks",
    );
    let copied = format!(r#"{whole}<Script code="q := r"/>"#);
    open(
        &drive_if(&copied, "has(q.code)"),
        &rules(by_field),
        "reads `r`",
    );
    open(
        &drive_if(&copied, "q.code == 3"),
        &rules(by_message),
        "has no field `code`",
    );
}

#[test]
fn a_subscriber_that_hears_the_same_again_makes_no_update() {
    let tree = format!(
        r#"<Repeat num_cycles="2"><Sequence>{}<Fallback><WasEntryUpdated entry="k"/><drive/></Fallback></Sequence></Repeat>"#,
        subscriber("k")
    );
    let rules = format!("leaves: {{s: {{outputs: {{message.data: [1]}}}}}}\n{NO_DRIVE}");
    broken(&tree, &rules, "`drive` starts");
}

#[test]
fn a_scenario_cannot_give_an_ending_to_a_leaf_without_goals() {
    let folder =
        Folder::with_tree(&subscriber("k")).file("s.yaml", "leaves: {s: {ending: reject}}");
    let run = folder.btx(&["sim", "tree.xml", "--scenario=s.yaml"]);
    assert!(
        run.code == 2 && run.stderr.contains("only a ROS action has an `ending`"),
        "{run:#?}"
    );
}

#[test]
fn a_leaf_that_needs_tf_writes_only_when_it_succeeds() {
    let tree = r#"<ReactiveSequence><Script code="left := []"/>
        <RemovePassedGoals name="drop" input_goals="{left}" output_goals="{left}"/></ReactiveSequence>"#;
    let rules = |ending| {
        let world = "node_sets: [nav2]\nany_time: {left: [[{pose: {}}]]}";
        format!("{world}\nnever: [{ending}('drop') && len(left) == 1]")
    };
    proved(tree, &rules("failed"));
    let run = verify_in(&case(tree, &rules("succeeded")), &[]);
    assert!(
        run.code == 1 && run.stdout.contains("with output_goals="),
        "{run:#?}"
    );
}
