//! `btx sim` runs a ROS leaf's own mapping, and the goal machine.

use crate::folder::{Folder, Run};

const LEAVES: &str = "version: 1
leaves:
  IsClear:
    subscribe: std_msgs/msg/Bool
    name: estop
    success_if: '!message.data'
  Pick:
    action: nav2_msgs/action/Spin
    name: pick
    outputs: {code: int, turned: double}
    on_feedback: turned := feedback.angular_distance_traveled
    on_abort: code := result.error_code + 1000
";

fn sim(tree: &str, leaves: &str, scenario: &str) -> Run {
    let folder = Folder::with_tree(tree).file("l.yaml", leaves);
    let arguments = ["sim", "tree.xml", "--leaves=l.yaml", "--scenario=s.yaml"];
    folder.file("s.yaml", scenario).btx(&arguments)
}

#[track_caller]
fn passes(tree: &str, scenario: &str) {
    let run = sim(tree, LEAVES, scenario);
    assert!(run.stdout.starts_with("as expected"), "{run:#?}");
}

fn action(name: &str, more: &str) -> String {
    format!(r#"<RosAction name="{name}" action_name="{name}" type="a/action/B" {more}/>"#)
}

#[test]
fn a_message_goes_through_success_if_so_an_inverted_one_fails() {
    let scenario = "leaves: {IsClear: {message: {data: true}}}\nexpect: {verdict: FAILURE}";
    passes("<IsClear/>", scenario);
    let inverted = LEAVES.replace("'!message.data'", "message.data");
    assert_eq!(sim("<IsClear/>", &inverted, scenario).code, 1);
}

#[test]
fn feedback_and_a_result_go_through_the_leafs_scripts() {
    passes(
        r#"<Pick code="{code}" turned="{turned}"/>"#,
        "leaves:
          Pick:
            outcome: FAILURE
            duration: 2
            result: {error_code: 7}
            feedback: [{after: 1, message: {angular_distance_traveled: 0.5}}]
\nexpect: {verdict: FAILURE, time: 2, blackboard: {code: 1007, turned: 0.5}}",
    );
}

#[test]
fn a_response_reaches_the_keys_of_a_generic_leaf() {
    passes(
        r#"<RosService service_name="s" type="std_srvs/srv/Trigger" response.success="{ok}"/>"#,
        "leaves: {RosService: {response: {success: false}}}
expect: {verdict: SUCCESS, blackboard: {ok: false}}",
    );
}

#[test]
fn a_goal_that_waits_for_cancels_is_held_until_the_halted_one_has_ended() {
    let (drive, arm) = (
        action("drive", ""),
        action("arm", r#"wait_for_cancels="true""#),
    );
    let tree = format!(r#"<Fallback><Timeout msec="1000">{drive}</Timeout>{arm}</Fallback>"#);
    let scenario = |braking, expected| {
        format!(
            "leaves: {{drive: {{outcome: RUNNING, cancel_duration: {braking}}}, arm: {{duration: 3}}}}
expect: {expected}"
        )
    };
    passes(&tree, &scenario(0, "{verdict: SUCCESS, time: 4}"));
    passes(&tree, &scenario(2, "{verdict: SUCCESS, time: 6}"));
    passes(
        &tree,
        &scenario(60, "{verdict: FAILURE, time: {min: 6, max: 6.2}}"),
    );
}

#[test]
fn a_resumed_goal_waits_for_the_one_that_the_pause_cancelled() {
    passes(
        &action("drive", ""),
        "leaves: {drive: {duration: 5, cancel_duration: 3}}
changes: [{at: 1, do: pause}, {at: 2, do: resume}]
expect: {verdict: SUCCESS, time: 9, started: [drive, {leaf: drive, at: 4}]}",
    );
}

#[test]
fn a_message_that_the_leaf_cannot_receive_is_refused_with_the_right_key() {
    let run = sim(
        "<IsClear/>",
        LEAVES,
        "leaves: {IsClear: {result: {data: true}}}",
    );
    assert!(
        run.code == 2 && run.stderr.contains("write `message`"),
        "{run:#?}"
    );
}
