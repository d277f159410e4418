//! The ordinary ends of a goal.

use bt_executor::ros::RosAction;
use bt_executor::{Cx, In, Out, Stop, ports};
use ros_env::test_msgs::action::{Fibonacci, Fibonacci_Feedback, Fibonacci_Goal, Fibonacci_Result};
use serde_json::json;

use super::*;
use crate::support::has_packages;

#[test]
fn a_success_puts_the_result_on_the_blackboard_before_the_parent_sees_it() {
    let graph = Graph::new();
    let _mock = Mock::stock(&graph, json!([{"result": {"sequence": [3, 5]}}]));
    let leaf = work(
        1,
        r#"result="{all}" result.sequence.1="{last}" error="{why}""#,
    );
    let is_right = check("all.sequence[0] == 3 && last == 5 && why == ''");
    assert_eq!(run(&graph, &sequence(&[&leaf, &is_right])).wait(), 0);
}

#[test]
fn an_abort_fails_the_leaf_with_its_result_and_reason() {
    let graph = Graph::new();
    let _mock = Mock::stock(&graph, json!([{"outcome": "aborted"}]));
    let leaf = work(1, r#"name="sum" result.sequence.0="{code}" error="{why}""#);
    let is_right = check("code == 1 && why == '/work aborted the goal'");
    let body = sequence(&["<Inverter>", &leaf, "</Inverter>", &is_right]);
    let executor = run(&graph, &body);
    assert_eq!(executor.wait(), 0);
    assert!(executor.wait_for_line("aborted the goal").contains("sum"));
}

#[test]
fn a_rejection_fails_the_leaf() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"reject": true}]));
    let executor = run(&graph, &work(1, ""));
    assert_fails(&executor, "/work rejected the goal");
    assert_eq!((executor.wait(), mock.count("received")), (1, 1));
}

#[test]
fn feedback_reaches_a_guard_while_the_goal_runs() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never", "feedback_rate": 50}]));
    let body = format!(
        r#"<Sequence><Script code="count := 0"/><ReactiveFallback>{}{}</ReactiveFallback></Sequence>"#,
        check("count >= 5"),
        work(1, r#"feedback.sequence.1="{count}""#)
    );
    assert_eq!(run(&graph, &body).wait(), 0);
    mock.wait_for("canceled", 1);
}

#[test]
fn a_result_wakes_the_tree_and_without_wake_ups_the_period_finds_it() {
    let graph = Graph::new();
    let _mock = Mock::stock(&graph, json!([]));
    let body = format!(r#"<Repeat num_cycles="20">{}</Repeat>"#, work(1, ""));
    // At this rate the test's patience would end before the second periodic tick.
    for parameters in [json!({"tick_rate": 0.01}), json!({"wake_on_events": false})] {
        assert_eq!(graph.executor(&body, patient(parameters)).wait(), 0);
    }
}

#[test]
fn one_binary_drives_two_action_types_that_it_was_not_compiled_with() {
    if !has_packages(&["patrol_msgs"]) {
        return;
    }
    let graph = Graph::new();
    let mock = Mock::new(&graph);
    mock.offer("drive", "patrol_msgs/action/Drive", false);
    mock.plan(0, json!({"result": {"distance_driven": 0.5}}));
    let docker = Mock::new(&graph);
    docker.offer("dock", "patrol_msgs/action/Dock", false);
    docker.plan(0, json!({"result": {"percentage": 0.75}}));
    let body = sequence(&[
        r#"<RosAction action_name="drive" type="patrol_msgs/action/Drive" goal.place="café"
            goal.x="2" result.distance_driven="{far}"/>"#,
        r#"<RosAction action_name="dock" type="patrol_msgs/action/Dock" goal.percentage="{far}"
            result.percentage="{charge}"/>"#,
        &check("charge == 0.75"),
    ]);
    assert_eq!(run(&graph, &body).wait(), 0);
    assert_eq!(
        mock.wait_for("received", 0)["goal"],
        json!({"place": "café", "x": 2.0, "y": 0.0})
    );
    assert_eq!(docker.wait_for("received", 0)["goal"]["percentage"], 0.5);
}

#[test]
fn one_name_with_two_types_is_refused_at_load() {
    let graph = Graph::new();
    let other = r#"<RosAction action_name="/work" type="test_msgs/action/NestedMessage"/>"#;
    let executor = run(&graph, &sequence(&[&work(1, ""), other]));
    assert_eq!(executor.wait(), 2);
    executor.wait_for_line("/work is already in use as a test_msgs/action/Fibonacci");
}

ports! {
    struct CountPorts {
        order: In<i32>,
        progress: Out<i32>,
        outcome: Out<String>,
    }
}

struct Count;

impl RosAction for Count {
    type Action = Fibonacci;
    type Ports = CountPorts;

    fn goal(&mut self, ports: &CountPorts, cx: &mut Cx) -> Result<Fibonacci_Goal, Stop> {
        let order = cx.get(ports.order)?;
        Ok(Fibonacci_Goal { order })
    }

    fn on_feedback(
        &mut self,
        feedback: Fibonacci_Feedback,
        ports: &CountPorts,
        cx: &mut Cx,
    ) -> Result<(), Stop> {
        cx.set(ports.progress, feedback.sequence[0]);
        Ok(())
    }

    fn on_result(
        &mut self,
        result: Fibonacci_Result,
        ports: &CountPorts,
        cx: &mut Cx,
    ) -> Result<(), Stop> {
        if result.sequence.is_empty() {
            return bt_executor::fail("nothing was counted");
        }
        cx.set(ports.outcome, format!("got {:?}", result.sequence));
        Ok(())
    }

    fn on_failure(&mut self, result: Option<Fibonacci_Result>, ports: &CountPorts, cx: &mut Cx) {
        let sequence = result.map(|result| result.sequence);
        cx.set(ports.outcome, format!("failed with {sequence:?}"));
    }

    fn on_halted(&mut self, ports: &CountPorts, cx: &mut Cx) {
        cx.set(ports.outcome, "halted".into());
    }
}

#[test]
fn a_typed_leaf_sees_results_failures_feedback_and_halts_and_can_resend() {
    be_custom_executor(|nodes, ros| _ = nodes.ros_action("Count", ros, "work", || Count));
    let graph = Graph::new();
    let talking = json!({"work": "never", "feedback_rate": 50, "preempt": 0});
    let empty = json!({"result": {"sequence": []}});
    let plans = json!([{}, {"outcome": "aborted"}, {"reject": true}, empty, talking, talking]);
    let mock = Mock::stock(&graph, plans);
    let failing = |order| {
        format!(r#"<Inverter><Count order="{order}" outcome="{{it}}" error="{{why}}"/></Inverter>"#)
    };
    let body = sequence(&[
        r#"<Count order="1" outcome="{it}"/>"#,
        &check("it == 'got [1]'"),
        &failing(2),
        &check("it == 'failed with Some([2])' && why == '/work aborted the goal'"),
        &failing(3),
        &check("it == 'failed with None'"),
        &failing(4),
        &check("why == 'nothing was counted'"),
        r#"<Script code="seen := 0"/>
        <ReactiveFallback>
            <ScriptCondition code="next := seen == 0 ? 5 : 6; seen == 6"/>
            <Count order="{next}" resend="true" progress="{seen}" outcome="{it}"/>
        </ReactiveFallback>"#,
        &check("it == 'halted'"),
    ]);
    assert_eq!(run_custom(&graph, &body).wait(), 0);
    mock.wait_for("aborted", 5);
    mock.wait_for("canceled", 6);
    assert_eq!(mock.count("received"), 6);
}
