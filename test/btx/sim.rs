//! `btx sim`: what a scenario can say, and what comes of it.

use std::fs;

use serde_json::{Value, json};

use crate::{
    folder::{Folder, Run},
    support::{Process, Signal, project, shared, wait_until},
};

const SPIN: &str = r#"RosAction action_name="spin" type="nav2_msgs/action/Spin""#;

fn sim_with(tree: &str, scenario: &str, options: &[&str]) -> Run {
    Folder::with_tree(tree)
        .file("s.yaml", scenario)
        .btx(&[&["sim", "tree.xml", "--scenario", "s.yaml"], options].concat())
}

fn sim(tree: &str, scenario: &str) -> Run {
    sim_with(tree, scenario, &[])
}

fn result(tree: &str, scenario: &str) -> Value {
    sim_with(tree, scenario, &["--format=json"]).json()
}

#[track_caller]
fn passes(tree: &str, scenario: &str) {
    let run = sim(tree, scenario);
    let is_quiet = run.stdout.starts_with("as expected: ");
    assert!(run.code == 0 && is_quiet, "{}{}", run.stdout, run.stderr);
}

#[test]
fn every_shipped_tree_has_a_scenario_that_passes() {
    let files = fs::read_dir(project("trees")).unwrap();
    let mut trees: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    trees.retain(|path| path.extension().is_some_and(|ending| ending == "xml"));
    assert!(!trees.is_empty());
    for tree in trees {
        let scenario = tree.with_extension("scenario.yaml");
        let [tree, scenario] = [&tree, &scenario].map(|path| path.to_str().unwrap());
        let run = Folder::new().btx(&["sim", tree, "--scenario", scenario, "--nav2"]);
        assert!(run.stdout.starts_with("as expected: "), "{tree}: {run:#?}");
        assert_eq!((run.code, &*run.stderr), (0, ""), "{tree}");
    }
}

#[test]
fn the_exit_status_is_the_verdict() {
    for (tree, code) in [
        ("<AlwaysSuccess/>", 0),
        ("<AlwaysFailure/>", 1),
        (r#"<AlwaysSuccess _skipIf="true"/>"#, 1),
        ("<Nothing/>", 2),
        (r#"<Script code="a := b"/>"#, 3),
    ] {
        let run = Folder::with_tree(tree).btx(&["sim", "tree.xml", "--format=json"]);
        assert_eq!(run.code, code, "{tree}");
        assert!(run.json().is_object());
    }
}

#[test]
fn a_scenario_that_expects_a_failure_or_a_fault_passes_on_it() {
    passes("<AlwaysFailure/>", "expect: {verdict: FAILURE}");
    passes(r#"<Script code="a := b"/>"#, "expect: {verdict: ERROR}");
    assert_eq!(sim("<AlwaysFailure/>", "expect: {time: 0}").code, 1);
}

#[test]
fn a_ros_leaf_that_is_not_scripted_succeeds_on_its_second_tick() {
    let result = result(&format!("<{SPIN}/>"), "# nothing yet\n");
    let trace = json!([
        {"status": "RUNNING", "events": ["RosAction:start"], "time": 0.0},
        {"status": "SUCCESS", "events": ["RosAction:success"], "time": 0.01},
    ]);
    assert_eq!(result["trace"], trace);
}

#[test]
fn a_leaf_takes_its_runs_in_turn_and_repeats_the_last() {
    passes(
        r#"<RetryUntilSuccessful num_attempts="4"><Dock/></RetryUntilSuccessful>"#,
        "
leaves:
  Dock: [{duration: 1min, outcome: FAILURE}, {duration: 505ms, outcome: failure}]
expect: {verdict: FAILURE, time: 61.515, counts: {Dock: 4, 'Dock:success': 0}}",
    );
}

#[test]
fn outputs_reach_their_keys_from_any_level_of_a_message() {
    passes(
        &format!(
            r#"<{SPIN} result="{{all}}" result.error_code="{{code}}" error="{{why}}"
                 result.total_elapsed_time.sec="{{seconds}}"/>"#
        ),
        "
leaves:
  RosAction:
    outcome: FAILURE
    reason: blocked
    outputs: {result.error_code: 703, result.total_elapsed_time: {sec: 2}}
expect:
  verdict: FAILURE
  blackboard: {code: 703, seconds: 2, why: blocked, all: {error_code: 703}, all.total_elapsed_time.sec: 2, all.other: null}",
    );
}

#[test]
fn feedback_is_written_while_the_leaf_runs() {
    passes(
        &format!(
            r#"<{SPIN} name="spin" feedback.angular_distance_traveled="{{turned}}" _while="turned &lt; 1"/>"#
        ),
        "
blackboard: {turned: 0}
leaves:
  spin:
    duration: 9
    feedback:
      - {after: 2, outputs: {feedback.angular_distance_traveled: 1.5}}
      - {after: 1, outputs: {feedback.angular_distance_traveled: 0.5}}
expect: {verdict: SKIPPED, halted: [{leaf: spin, at: 2.01}], counts: {'spin:feedback': 2}}",
    );
}

#[test]
fn a_named_leaf_is_scripted_by_its_own_ports() {
    let leaves = "
version: 1
leaves:
  Turn:
    action: nav2_msgs/action/Spin
    name: spin
    inputs: {angle: {type: double, default: 1.5}}
    outputs: {code: {type: int}}
    goal: {target_yaw: angle}
";
    let scenario = "
leaves: {Turn: {duration: 3, outputs: {code: 7.0}}}
expect: {time: 3, started: [{leaf: Turn, inputs: {angle: 1.5}}], blackboard: {code: 7}}";
    let run = Folder::with_tree(r#"<Turn code="{code}"/>"#)
        .file("l.yaml", leaves)
        .file("s.yaml", scenario)
        .btx(&["sim", "tree.xml", "--scenario=s.yaml", "--leaves=l.yaml"]);
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn the_narrowest_name_decides_what_a_leaf_does() {
    passes(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">
          <BehaviorTree ID="Main"><Sequence>
            <Go/><SubTree ID="Visit" name="one"/><SubTree ID="Visit" name="two"/>
          </Sequence></BehaviorTree>
          <BehaviorTree ID="Visit"><Go name="drive"/></BehaviorTree></root>"#,
        "
leaves: {two/drive: {duration: 100}, drive: {duration: 10}, Go: {duration: 1}}
expect: {time: 111, started: [Go, Visit/Go, two/drive]}",
    );
}

#[test]
fn a_timed_change_is_seen_at_its_time() {
    let tree = r#"<ReactiveSequence><ScriptCondition code="charge > 20"/><IsClear/><Drive/></ReactiveSequence>"#;
    let start = "tick_rate: 1\nblackboard: {charge: 90}\nleaves: {IsClear: true, Drive: RUNNING}";
    for (change, expect) in [
        (
            "blackboard: {charge: 19.5}",
            "verdict: FAILURE, halted: [Drive]",
        ),
        (
            "leaves: {IsClear: false}",
            "verdict: FAILURE, started: [Drive], order: ['IsClear:failure', 'Drive:halted']",
        ),
        ("leaves: {Drive: SUCCESS}", "verdict: SUCCESS, halted: []"),
        ("do: halt", "verdict: HALTED, halted: [Drive]"),
    ] {
        let rest = format!("changes: [{{at: 2.5, {change}}}]\nexpect: {{time: 2.5, {expect}}}");
        passes(tree, &format!("{start}\n{rest}"));
    }
}

#[test]
fn a_pause_stops_the_trees_clock_and_starts_its_leaves_again() {
    passes(
        r#"<Timeout msec="5000"><Drive/></Timeout>"#,
        "
leaves: {Drive: {duration: 3}}
changes: [{at: 60, do: resume}, {at: 1, do: pause}]
expect: {verdict: SUCCESS, time: 63, started: [Drive, {leaf: Drive, at: 60}], halted: [Drive]}",
    );
}

#[test]
fn given_ticks_time_follows_the_tick_rate_and_the_result_has_no_other_keys() {
    let result = result(r#"<Sleep msec="150"/>"#, "{ticks: 4, tick_rate: 10}");
    let turn = |status| json!({"status": status, "events": []});
    let trace = ["RUNNING", "RUNNING", "SUCCESS", "RUNNING"].map(turn);
    assert_eq!(result, json!({"trace": trace, "blackboard": {}}));
}

#[test]
fn a_fault_halts_what_runs() {
    passes(
        r#"<Parallel><Drive/><Delay delay_msec="500"><Script code="a := b"/></Delay></Parallel>"#,
        "leaves: {Drive: RUNNING}\nexpect: {verdict: ERROR, halted: [{leaf: Drive, at: 0.5}]}",
    );
}

#[test]
fn an_hour_passes() {
    passes(
        r#"<Sleep msec="3600000"/>"#,
        "expect: {verdict: SUCCESS, time: 1h}",
    );
}

#[test]
fn a_run_without_an_end_stops_at_a_stated_bound() {
    let endless = r#"<Repeat num_cycles="-1"><AlwaysSuccess/></Repeat>"#;
    for (scenario, bound) in [
        ("", "no verdict at 7200.000 s"),
        ("time_limit: 5", "no verdict at 5.000 s"),
        ("changes: [{at: 1, do: pause}]", "nothing resumes it"),
    ] {
        let run = sim(endless, scenario);
        assert!(run.code == 1 && run.stdout.contains(bound), "{run:#?}");
    }
    passes(endless, "time_limit: 5\nexpect: {verdict: RUNNING}");
    let timed = format!(r#"<Timeout msec="300">{endless}</Timeout>"#);
    passes(&timed, "expect: {verdict: FAILURE, time: 0.3}");
}

#[test]
fn a_signal_ends_the_run_with_its_timeline() {
    let busy = "<AlwaysSuccess/>".repeat(5000);
    let tree = format!("<ReactiveSequence>{busy}<Drive/></ReactiveSequence>");
    let folder = Folder::with_tree(&tree).file("s.yaml", "leaves: {Drive: RUNNING}");
    let btx = Process::spawn(
        "btx",
        &mut folder.command(&["sim", "tree.xml", "--scenario=s.yaml"]),
    );
    wait_until("btx to catch SIGINT", || {
        let status = fs::read_to_string(format!("/proc/{}/status", btx.pid())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));
        u64::from_str_radix(caught.unwrap().trim(), 16).unwrap() & 2 != 0
    });
    btx.signal(Signal::Int);
    assert_eq!(btx.wait(), 130);
    btx.wait_for_line("Drive  start");
}

#[test]
fn each_unmet_expectation_is_named_beside_the_timeline() {
    let tree = r#"<Sequence><Open force="2"/><Script code="n := 1"/><Close/></Sequence>"#;
    let leaves = "leaves: {Open: {duration: 2}, Close: SUCCESS}";
    for (expect, message) in [
        ("verdict: FAILURE", "the verdict is SUCCESS, not FAILURE"),
        ("time: {max: 1}", "ended at 2.000 s, not by 1 s"),
        ("started: [Close]", "start 1 is of `Open` at 0.000 s"),
        ("started: [Open]", "lacks start 2, of `Close`"),
        ("halted: [Open]", "there is no halt 1"),
        ("order: [Close, Open]", "does not follow"),
        ("order: [{leaf: Open, inputs: {force: 3}}]", "never happens"),
        ("order: [{leaf: Close, at: 1}]", "never happens"),
        ("counts: {Close: 0}", "is 1, not 0"),
        ("blackboard: {n: 2}", "`n` is 1, not 2"),
        ("blackboard: {n: null}", "`n` is 1, not unset"),
        ("blackboard: {m: 1}", "`m` is unset, not 1"),
    ] {
        let run = sim(tree, &format!("{leaves}\nexpect: {{{expect}}}"));
        assert_eq!(run.code, 1, "{expect}: {run:#?}");
        assert!(run.stdout.contains("2.000  Close  start"), "{run:#?}");
        assert!(run.stderr.contains(message), "{}", run.stderr);
        assert!(run.stderr.contains("s.yaml:2:"), "{}", run.stderr);
    }
}

#[test]
fn the_timeline_folds_what_repeats_on_every_tick() {
    let run = sim(
        "<ReactiveSequence><Blink/><Drive/></ReactiveSequence>",
        "leaves: {Blink: SUCCESS, Drive: {duration: 1}}",
    );
    let expected = "    0.000  Blink  start    (101 times, until 1.000)
    0.000  Blink  success  (101 times, until 1.000)
    0.000  Drive  start
    1.000  Drive  success
SUCCESS at 1.000 s
";
    assert_eq!(run.stdout, expected);
}

#[test]
fn a_mistake_is_refused_with_its_place_and_a_fix() {
    let tree = format!(
        r#"<Sequence name="all"><{SPIN} name="spin" result.error_code="{{code}}"/><Sleep msec="1"/>
           <RosSubscribe name="heard" topic_name="t" type="std_msgs/msg/Bool"/></Sequence>"#
    );
    for (scenario, place, fix) in [
        ("leafs: {}", "1:1", "`leaves`"),
        ("leaves:\n  spinn: SUCCESS", "2:3", "did you mean `spin`?"),
        ("leaves:\n  all: SUCCESS", "2:3", "has children"),
        ("leaves:\n  spin: SUCESS", "2:9", "did you mean `SUCCESS`?"),
        (
            "leaves:\n  spin: [FAILURE, {outcome: no}]",
            "2:29",
            "choose from",
        ),
        ("leaves:\n  spin: []", "2:9", "at least one"),
        (
            "leaves:\n  spin:\n    durtion: 1",
            "3:5",
            "did you mean `duration`?",
        ),
        ("leaves:\n  spin:\n    duration: 1,5", "3:15", "such as 1.5"),
        ("leaves:\n  spin:\n    duration: -1", "3:15", "such as 1.5"),
        (
            "leaves:\n  spin:\n    outputs: {result.eror_code: 1}",
            "3:15",
            "`result.error_code`?",
        ),
        (
            "leaves:\n  spin:\n    feedback: [{after: 1, outputs: {}}]",
            "3:24",
            "longer `duration`",
        ),
        ("leaves:\n  heard: {duration: 1}", "2:3", "is a condition"),
        ("blackboard: {cod: 1}", "1:14", "did you mean `code`?"),
        (
            "changes:\n  - {at: 1, do: hlat}",
            "2:17",
            "did you mean `halt`?",
        ),
        (
            "expect: {verdict: SUCCES}",
            "1:19",
            "did you mean `SUCCESS`?",
        ),
        ("expect: {order: ['spin:halt']}", "1:18", "`halted`"),
        (
            "expect: {started: [Sleep]}",
            "1:20",
            "list it under `leaves`",
        ),
        ("expect: {started: [heard]}", "1:20", "`heard:success`"),
        ("ticks: 2.5", "1:8", "whole number"),
        ("ticks: 1e9", "1:8", "limit of 5000000"),
        ("tick_rate: 0", "1:12", "hertz"),
        ("halt_after: [0]", "1:14", "the first tick is 1"),
        ("version: 2", "1:10", "version 1"),
        (
            "stubs: {A: {kind: action, returns: []}}",
            "1:9",
            "returns: [SUCCESS]",
        ),
        (
            "stubs: {A: {kind: condition, returns: [RUNNING]}}",
            "1:40",
            "kind: action",
        ),
    ] {
        let run = sim(&tree, scenario);
        let is_placed = run.stderr.contains(&format!("s.yaml:{place}\n"));
        let is_refused = run.code == 2 && is_placed && run.stderr.contains(fix);
        assert!(is_refused, "{scenario}\n{}", run.stderr);
    }
}

#[test]
fn a_scenario_reads_the_same_however_it_is_saved() {
    let tree = r#"<Sequence><Go name="café" n="{n}"/><Sleep msec="500"/></Sequence>"#;
    let clean =
        "ticks: 30\ntick_rate: 10\nleaves:\n  café:\n    duration: 2\n    outputs: {n: 1}\n";
    let expected = result(tree, clean);
    assert_eq!(expected["trace"][25]["status"], "SUCCESS");
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("# é\n---\n{}...\n", clean.replace('\n', "  # note\n\n")),
        clean.replace("30", "30.0").replace(": 2", ": 2000 ms"),
        clean
            .replace("30", "'30'")
            .replace("10", "\"10\"")
            .replace(": 2", ": '2.0'"),
        format!("{clean}changes:\nstubs:\nblackboard:\nhalt_after:\nexpect:"),
        r#"{"ticks":30,"tick_rate":1e1,"leaves":{"caf\u00e9":{"duration":2,"outputs":{"n":1}}}}"#
            .into(),
    ] {
        assert_eq!(result(tree, &saved), expected, "{saved}");
    }
}

#[test]
fn a_stub_may_shadow_a_built_in_node() {
    let stubs = "ticks: 1\nstubs: {Timeout: {kind: condition, returns: [FAILURE]}}";
    assert_eq!(
        result("<Timeout/>", stubs)["trace"][0]["events"],
        json!(["Timeout:tick"])
    );
}

#[track_caller]
fn navigate(scenario: &str) {
    let Some(tree) = shared("nav2/jazzy/trees/navigate_to_pose_w_replanning_and_recovery.xml")
    else {
        return;
    };
    let run = sim_with(&fs::read_to_string(tree).unwrap(), scenario, &["--nav2"]);
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn nav2s_default_tree_runs_without_a_scenario() {
    navigate("");
}

#[test]
fn nav2s_default_tree_replans_every_second_while_it_drives() {
    navigate(
        "
leaves:
  FollowPath: {duration: 9.5}
expect:
  verdict: SUCCESS
  halted: []
  counts: {ComputePathToPose: 10, FollowPath: 1}
  order: [{leaf: FollowPath, inputs: {controller_id: FollowPath}}]",
    );
}

#[test]
fn nav2s_default_tree_recovers_in_order_and_then_gives_up() {
    navigate(
        "
leaves:
  FollowPath: {duration: 0.2, outcome: FAILURE, outputs: {error_code_id: 105}}
expect:
  verdict: FAILURE
  order: [ClearLocalCostmap-Subtree, Spin, Wait, BackUp, ClearLocalCostmap-Subtree, Spin]
  counts: {FollowPath: 14, Spin: 2, Wait: 1, BackUp: 1}
  blackboard: {follow_path_error_code: 105}",
    );
}

#[test]
fn only_a_key_of_the_tree_can_be_expected_to_have_no_value() {
    let tree = r#"<AlwaysSuccess _onFailure="result := 1"/>"#;
    passes(tree, "expect: {blackboard: {result: null, result.x: null}}");
    let run = sim(tree, "expect: {blackboard: {reslt: null}}");
    assert_eq!(run.code, 2);
    assert!(run.stderr.contains("did you mean `result`?"), "{run:#?}");
}

#[test]
fn a_change_that_comes_after_the_end_is_a_warning() {
    let scenario = "changes:\n- {at: 5, do: halt}\n- {at: 0.5, do: resume}";
    let run = sim(r#"<Sleep msec="1000"/>"#, scenario);
    assert_eq!(run.code, 0);
    assert_eq!(run.stderr.matches("warning[unused-change]").count(), 1);
    assert!(run.stderr.contains("s.yaml:2:8"), "{run:#?}");
    assert_eq!(sim(r#"<Sleep msec="9000"/>"#, scenario).stderr, "");
}

#[test]
fn an_empty_list_of_starts_also_covers_a_users_action_that_runs_for_real() {
    let selector = r#"<PlannerSelector default_planner="A" selected_planner="{planner}"/>"#;
    let scenario = "node_sets: [nav2]\nexpect: {started: [], halted: []}";
    let run = sim(selector, scenario);
    assert!(
        run.code == 1 && run.stderr.contains("a start of PlannerSelector"),
        "{run:#?}"
    );
    assert!(!run.stderr.contains("a halt of"), "{run:#?}");
    passes(&selector.replace("/>", " _successIf='true'/>"), scenario);
    passes("<Log message='nothing to do'/>", scenario);
}
