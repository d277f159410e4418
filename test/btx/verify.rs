//! `btx verify`: what it proves, what it refutes, and when it says neither.

use std::fs;

use crate::{
    folder::{Folder, Run},
    support::{Process, Signal},
};

const GUARD: &str = r#"<ScriptCondition code="!estop"/>"#;
const ESTOP_RULE: &str = "any_time: {estop: [false, true]}\nnever: [running('drive') && estop]";

pub fn action(name: &str, more: &str) -> String {
    format!(r#"<RosAction name="{name}" action_name="{name}" type="a/action/B" {more}/>"#)
}

pub fn verify_in(folder: &Folder, more: &[&str]) -> Run {
    let arguments = [
        "verify",
        "tree.xml",
        "--rules=r.yaml",
        "--counterexample=out.yaml",
    ];
    folder.btx(&[&arguments, more].concat())
}

fn verify(tree: &str, rules: &str) -> Run {
    verify_in(&Folder::with_tree(tree).file("r.yaml", rules), &[])
}

#[track_caller]
fn proved(tree: &str, rules: &str) -> Run {
    proved_in(&Folder::with_tree(tree).file("r.yaml", rules))
}

#[track_caller]
pub fn proved_in(folder: &Folder) -> Run {
    let run = verify_in(folder, &[]);
    assert!(
        run.code == 0 && run.stdout.starts_with("proved: "),
        "{run:#?}"
    );
    run
}

#[track_caller]
fn broken(tree: &str, rules: &str) -> String {
    broken_in(&Folder::with_tree(tree).file("r.yaml", rules), &[])
}

/// Also replays the counterexample, with those arguments. It gives the story.
#[track_caller]
pub fn broken_in(folder: &Folder, more: &[&str]) -> String {
    let run = verify_in(folder, &[]);
    assert!(
        run.code == 1 && run.stdout.starts_with("broken: "),
        "{run:#?}"
    );
    let replay = [
        "sim",
        "tree.xml",
        "--scenario=out.yaml",
        "--record=run.btlog",
    ];
    let replay = folder.btx(&[&replay, more].concat());
    assert!(
        replay.code == 1 && replay.stderr.contains("unmet"),
        "{replay:#?}"
    );
    assert_eq!(
        folder.btx(&["log", "run.btlog", "--html", "run.html"]).code,
        0
    );
    run.stdout
}

#[track_caller]
pub fn undecided(run: Run, cause: &str) {
    assert!(run.code == 4 && run.stdout.contains(cause), "{run:#?}");
    assert!(!run.stderr.contains("vacuous-rule"), "{run:#?}");
}

#[test]
fn a_reactive_guard_is_proved_and_a_plain_one_is_refuted_with_the_shortest_story() {
    let drive = action("drive", "");
    let report = proved(
        &format!("<ReactiveSequence>{GUARD}{drive}</ReactiveSequence>"),
        ESTOP_RULE,
    );
    assert!(
        report
            .stdout
            .contains("before any tick, `estop` may become false or true")
    );
    let story = broken(&format!("<Sequence>{GUARD}{drive}</Sequence>"), ESTOP_RULE);
    let lines: Vec<_> = story.lines().filter(|it| it.starts_with("  At ")).collect();
    assert!(
        lines.len() == 2 && lines[0].ends_with("`drive` starts."),
        "{story}"
    );
    assert_eq!(lines[1], "  At 0.010 s, the world sets `estop` to true.");
}

#[test]
fn a_halted_goal_is_active_until_it_ends_unless_the_next_one_waits() {
    let tree = |more| {
        let (drive, arm) = (action("drive", more), action("arm", more));
        format!(r#"<Fallback><Timeout msec="100">{drive}</Timeout>{arm}</Fallback>"#)
    };
    let rule = "never: [active('drive') && active('arm')]";
    assert!(broken(&tree(""), rule).contains("its goal is still active"));
    proved(&tree(r#"_uses="motion""#), rule);
    proved(&tree(r#"wait_for_cancels="true""#), rule);
}

#[test]
fn a_window_of_one_millisecond_is_found_and_none_is_made_up() {
    let tree = |limit| {
        let (first, late) = (action("first", ""), action("late", ""));
        format!(
            r#"<Timeout msec="{limit}"><Sequence>{first}<Sleep msec="9999"/>{late}</Sequence></Timeout>"#
        )
    };
    broken(&tree(10000), "never: [started('late')]");
    let run = proved(&tree(9999), "never: [started('late')]");
    assert!(run.stderr.contains("vacuous-rule"), "{run:#?}");
}

#[test]
fn a_timeout_ends_a_loop_of_instant_leaves() {
    let endless =
        r#"<Timeout msec="50"><Repeat num_cycles="-1"><AlwaysSuccess/></Repeat></Timeout>"#;
    broken(
        &format!("<Fallback>{endless}{}</Fallback>", action("dock", "")),
        "never: [started('dock')]",
    );
}

#[test]
fn listed_outputs_are_tried_and_unlisted_ones_leave_a_proof_undecided() {
    let (drive, retry) = (
        action("drive", r#"result.code="{code}""#),
        action("retry", ""),
    );
    let tree =
        format!(r#"<Sequence>{drive}<ScriptCondition code="code == 105"/>{retry}</Sequence>"#);
    let rules =
        |leaves| format!("blackboard: {{code: 0}}\nleaves: {leaves}\nnever: [started('retry')]");
    proved(&tree, &rules("{drive: {outputs: {result.code: [0, 104]}}}"));
    assert!(
        broken(&tree, &rules("{drive: {outputs: {result.code: [0, 105]}}}"))
            .contains("result.code=105")
    );
    undecided(verify(&tree, &rules("{}")), "reads `code`");
    proved(
        &tree,
        "blackboard: {code: 0}\nnever: [running('drive') && running('retry')]",
    );
}

#[test]
fn listed_messages_go_through_the_leafs_own_mapping() {
    let guard =
        r#"<RosSubscribe name="button" topic_name="b" type="a/msg/B" message.data="{estop}"/>"#;
    let drive = action("drive", r#"result.far="{far}""#);
    let rules = "leaves:
  button: {outcomes: [true], message: [{data: false}, {data: true}]}
  drive: {result: [{far: 1}, {far: 2}]}
never: [running('drive') && estop, far == 3]";
    proved(
        &format!("<ReactiveSequence>{guard}{GUARD}{drive}</ReactiveSequence>"),
        rules,
    );
    broken(
        &format!("<ReactiveSequence>{guard}{drive}</ReactiveSequence>"),
        rules,
    );
    broken(
        &format!("<Sequence>{guard}{GUARD}{drive}</Sequence>"),
        &rules.replace("== 3", "== 2"),
    );
}

#[test]
fn possible_needs_one_run() {
    let tree = format!(
        "<Fallback>{}{}</Fallback>",
        action("drive", ""),
        action("dock", "")
    );
    proved(&tree, "possible: [succeeded('dock')]");
    let run = verify(
        &tree,
        "leaves: {drive: {outcomes: [SUCCESS]}}\npossible: [succeeded('dock')]",
    );
    assert!(
        run.code == 1 && run.stdout.contains("no run makes it true"),
        "{run:#?}"
    );
}

#[test]
fn always_ends_holds_unless_a_loop_can_go_on_though_every_leaf_ends() {
    let retry = |count| {
        let attempt = format!(
            r#"<Timeout msec="30">{}</Timeout>"#,
            action("drive", r#"_uses="x""#)
        );
        format!(r#"<RetryUntilSuccessful num_attempts="{count}">{attempt}</RetryUntilSuccessful>"#)
    };
    proved(&retry(3), "always_ends: true");
    assert!(broken(&retry(-1), "always_ends: true").contains("repeat for ever"));
    let stuck = r#"<Precondition if="false" else="RUNNING"><AlwaysSuccess/></Precondition>"#;
    broken(stuck, "always_ends: true");
}

#[test]
fn leaves_of_one_name_and_unknown_leaves_replay() {
    let tree = "<Fallback><Sequence><Clear/><Drive/></Sequence><Drive/></Fallback>";
    let rules = "leaves: {Clear: {outcomes: [true, false]}, Drive: }
never: [\"failed('Drive#1') && running('Drive#2')\"]";
    assert!(broken(tree, rules).contains("`Drive#2` starts"));
}

#[test]
fn what_cannot_be_searched_is_undecided_with_its_cause() {
    let counting =
        r#"<KeepRunningUntilFailure><Script code="laps += 1"/></KeepRunningUntilFailure>"#;
    let folder =
        Folder::with_tree(counting).file("r.yaml", "blackboard: {laps: 0}\nnever: [laps < 0]");
    undecided(
        verify_in(&folder, &["--max-states=500"]),
        "`laps` keeps taking new values",
    );
    undecided(verify_in(&folder, &["--max-memory=1"]), "limit of 1 MB");
    undecided(
        verify(r#"<Script code="t := now()"/>"#, "never: [t > 5]"),
        "reads the time itself",
    );
}

#[test]
fn a_fault_in_some_run_is_a_warning() {
    let run = proved(
        &format!("<Sequence>{}{GUARD}</Sequence>", action("drive", "")),
        "always_ends: true",
    );
    assert!(run.stderr.contains("possible-fault"), "{run:#?}");
}

#[test]
fn a_misspelt_leaf_or_key_is_refused_with_the_nearest_name() {
    let tree = format!("<Sequence>{GUARD}{}</Sequence>", action("drive", ""));
    for (rules, nearest) in [
        ("never: [running('driev')]", "`drive`"),
        ("never: [estpo]", "`estop`"),
        ("never: [runing('drive')]", "`running`"),
        ("any_time: {estpo: [1]}\nalways_ends: true", "`estop`"),
        (
            "leaves: {driev: {outcomes: [SUCCESS]}}\nalways_ends: true",
            "`drive`",
        ),
        ("nevr: [estop]", "`never`"),
        ("never: [estop = 1]", "`==`"),
        ("blackboard: {estop: true}", "`never:`"),
    ] {
        let run = verify(&tree, rules);
        assert!(
            run.code == 2 && run.stderr.contains(nearest),
            "{rules}: {run:#?}"
        );
    }
}

#[test]
fn a_long_search_shows_progress_and_can_be_interrupted() {
    let counting =
        r#"<KeepRunningUntilFailure><Script code="laps += 1"/></KeepRunningUntilFailure>"#;
    let folder =
        Folder::with_tree(counting).file("r.yaml", "blackboard: {laps: 0}\nnever: [laps < 0]");
    let arguments = [
        "verify",
        "tree.xml",
        "--rules=r.yaml",
        "--max-states=1000000000",
    ];
    let process = Process::spawn("btx", &mut folder.command(&arguments));
    process.wait_for_line("states so far");
    process.signal(Signal::Int);
    assert_eq!(process.wait(), 130);
}

#[test]
fn a_counterexample_never_replaces_the_rules() {
    let folder =
        Folder::with_tree(&action("drive", "")).file("r.yaml", "never: [started('drive')]");
    let run = folder.btx(&[
        "verify",
        "tree.xml",
        "--rules=r.yaml",
        "--counterexample=./r.yaml",
    ]);
    assert_eq!(run.code, 2);
    assert!(
        fs::read_to_string(folder.path("r.yaml"))
            .unwrap()
            .starts_with("never")
    );
}

#[test]
fn a_named_leaf_that_runs_for_real_does_not_count_as_reading_the_time() {
    let selector = r#"<PlannerSelector default_planner="A" selected_planner="{planner}"/>"#;
    let tree = format!("<Sequence>{selector}{}</Sequence>", action("drive", ""));
    proved(&tree, "node_sets: [nav2]\nnever: [\"planner != 'A'\"]");
}

#[test]
fn a_leaf_with_listed_outputs_can_also_fail_without_writing_them() {
    let first = action("first", r#"result.code="{code}""#);
    let second = action("second", r#"_skipIf="code != 9""#);
    let tree = format!("<Sequence><ForceSuccess>{first}</ForceSuccess>{second}</Sequence>");
    let rules = "blackboard: {code: 9}\nnever: [started('second')]\nleaves:\n  first:\n    outputs: {result.code: [0, 3]}";
    broken(&tree, rules);
    proved(&tree, &format!("{rules}\n    outcomes: [SUCCESS]"));
}

#[test]
fn a_key_without_a_value_does_not_hide_the_rest_of_a_rule() {
    let tree = action("drive", r#"_onSuccess="x := 1""#);
    broken(&tree, "never: [x == 5 || running('drive')]");
    proved(&tree, "never: [x == 5 && running('drive')]");
}

#[test]
fn writes_to_a_watched_key_are_not_counted() {
    let tree = |more| {
        let (drive, dock) = (action("drive", ""), action("dock", ""));
        format!(
            r#"<Sequence><KeepRunningUntilFailure><WaitValueUpdate entry="order">{drive}</WaitValueUpdate></KeepRunningUntilFailure>{more}{dock}</Sequence>"#
        )
    };
    let rules = "any_time: {order: [1]}\nnever: [started('dock')]";
    proved(&tree(r#"<UnsetBlackboard key="other"/>"#), rules);
    let folder =
        Folder::with_tree(&tree(r#"<UnsetBlackboard key="order"/>"#)).file("r.yaml", rules);
    undecided(
        verify_in(&folder, &["--max-states=20000"]),
        "the writes to `order` are counted",
    );
}

#[test]
fn the_world_need_not_write_a_key_again_that_the_tree_has_removed() {
    let tree = |rest: &str| {
        format!(r#"<Sequence><UnsetBlackboard key="k"/><Sleep msec="100"/>{rest}</Sequence>"#)
    };
    let rules = "any_time: {k: [1]}\nnever: [started('drive')]";
    for test in [
        r#"<ScriptCondition code="has(k)"/>"#,
        r#"<WasEntryUpdated entry="k"/>"#,
    ] {
        broken(
            &tree(&format!(
                "<Fallback>{test}{}</Fallback>",
                action("drive", "")
            )),
            rules,
        );
    }
    let reader = r#"<ScriptCondition code="k == 1"/>"#;
    let rules = "any_time: {k: [1]}\nalways_ends: true";
    assert!(
        proved(&tree(reader), rules)
            .stderr
            .contains("possible-fault")
    );
    assert!(!proved(reader, rules).stderr.contains("possible-fault"));
}

#[test]
fn a_story_tells_a_cause_before_its_effect() {
    let (first, drive) = (action("first", r#"result.code="{c}""#), action("drive", ""));
    let tree = format!(
        r#"<Sequence>{first}<ScriptCondition name="three" code="c == 3"/>
        <Fallback><Timeout msec="5">{drive}</Timeout><Script name="late" code="x := 1"/></Fallback></Sequence>"#
    );
    let story = broken(
        &tree,
        "leaves: {first: {outputs: {result.code: [3]}}, drive: {outcomes: [SUCCESS]}}\nnever: [x == 1]",
    );
    let places = [
        "`first` succeeds",
        "\"three\"",
        "`drive` starts",
        "`drive` is halted",
        "\"late\"",
    ];
    assert!(
        places.map(|it| story.find(it).unwrap()).is_sorted(),
        "{story}"
    );
}

#[test]
fn a_python_leaf_has_to_be_listed() {
    let leaf = "import bt_executor as bt\n@bt.condition\ndef IsClear() -> bool:\n    return True\n";
    let verify = |leaves| {
        let rules = format!("python_files: [clear.py]\nalways_ends: true\n{leaves}");
        verify_in(
            &Folder::with_tree("<IsClear/>")
                .file("clear.py", leaf)
                .file("r.yaml", rules),
            &[],
        )
    };
    let run = verify("");
    assert!(!run.stdout.contains("state!"), "{run:#?}");
    undecided(run, "list each C++ and Python leaf under `leaves`");
    assert_eq!(verify("leaves: {IsClear: }").code, 0);
}
