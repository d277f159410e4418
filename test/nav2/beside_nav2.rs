//! `bt_navigator` among Nav2's own servers, and compared with Nav2's own navigator.

use serde_json::{Value, json};

use crate::real::{Ending, Navigator, OUT_OF_REACH, RealNav2};
use crate::stack::NO_PATH;
use crate::support::{Signal, wait_until};

/// With its stock 20 ms, Nav2's navigator fails on a busy machine.
fn patient(navigator: Navigator) -> Option<RealNav2> {
    let parameters = json!({"default_server_timeout": 30_000, "wait_for_service_timeout": 30_000});
    RealNav2::with_parameters(navigator, parameters)
}

#[test]
fn every_stock_tree_drives_to_its_goal() {
    let Some(nav2) = RealNav2::start(Navigator::Ours) else {
        return;
    };
    let trees = nav2.stock_trees();
    assert_eq!(trees.len(), 10);
    for tree in trees {
        let (start, ending) = (nav2.position().0, nav2.drive_with(&tree));
        assert_eq!(
            (&*ending.status, ending.error_code),
            ("succeeded", 0),
            "{tree}"
        );
        assert!(nav2.position().0 > start + 0.7, "{tree}");
    }
}

#[test]
fn a_preemption_a_cancel_and_a_goal_out_of_reach_end_as_with_nav2s_navigator() {
    let story = |navigator| -> Option<[Ending; 3]> {
        let nav2 = patient(navigator)?;
        nav2.go_to((20.0, 0.0));
        nav2.reaction().unwrap();
        nav2.go_to((3.0, 1.0));
        let preempting = nav2.ending();
        assert!(nav2.position().1 > 0.7);
        nav2.go_to((20.0, 0.0));
        nav2.reaction().unwrap();
        nav2.cancel();
        let canceled = nav2.ending();
        nav2.wait_until_still();
        nav2.go_to(OUT_OF_REACH);
        Some([preempting, canceled, nav2.ending()])
    };
    let Some(ours) = story(Navigator::Ours) else {
        return;
    };
    let statuses = ours.each_ref().map(|ending| &*ending.status);
    assert_eq!(statuses, ["succeeded", "canceled", "aborted"]);
    assert_eq!(ours[2].error_code, NO_PATH);
    assert_eq!(Some(ours), story(Navigator::Nav2s));
}

#[test]
fn a_killed_planner_aborts_the_goal_and_stops_the_robot() {
    let Some(nav2) = RealNav2::start(Navigator::Ours) else {
        return;
    };
    nav2.go_to((20.0, 0.0));
    nav2.reaction().unwrap();
    nav2.planner.signal(Signal::Kill);
    assert_eq!(nav2.ending().status, "aborted");
    nav2.wait_until_still();
    assert!(nav2.position().0 < 19.0);
}

/// The changes that `/behavior_tree_log` shows for one run of `body`.
fn tree_log(navigator: Navigator, body: &str) -> Option<Vec<String>> {
    let nav2 = patient(navigator)?;
    let probe = nav2.graph.probe();
    let log = probe.subscribe("/behavior_tree_log", "nav2_msgs/msg/BehaviorTreeLog");
    let run = |body: &str| {
        nav2.go_with(nav2.graph.tree_file(body).to_str().unwrap(), &[(1.0, 0.0)]);
        nav2.ending();
    };
    let changes = || -> Vec<String> {
        let describe = |event: &Value| {
            let parts = ["node_name", "previous_status", "current_status"];
            parts.map(|part| event[part].as_str().unwrap()).join(" ")
        };
        let messages = log.messages();
        let events = (messages.iter()).flat_map(|it| it["event_log"].as_array().unwrap());
        events.map(describe).collect()
    };
    let mark = |name: &str| {
        wait_until("the log to show a mark", || {
            run(&format!(r#"<Sleep name="{name}" msec="50"/>"#));
            changes().iter().any(|change| change.starts_with(name))
        });
    };
    mark("mark 1");
    run(body);
    mark("mark 2");
    let mut changes = changes();
    changes.retain(|change| !change.starts_with("mark"));
    Some(changes)
}

#[test]
fn the_tree_log_differs_from_nav2s_only_as_listed() {
    let body = r#"<Sequence name="all">
        <RecoveryNode name="recover" number_of_retries="1">
          <PipelineSequence name="pipe">
            <RateController name="rate" hz="0.01">
              <ComputePathToPose name="plan" goal="{goal}" path="{path}" planner_id="GridBased"/>
            </RateController>
            <Wait name="wait" wait_duration="0.2"/>
          </PipelineSequence>
          <AlwaysSuccess name="unused"/>
        </RecoveryNode>
        <Fallback name="either"><GoalUpdated name="updated"/>
          <RoundRobin name="robin"><Wait name="rest" wait_duration="0.2"/><AlwaysSuccess/></RoundRobin>
        </Fallback>
        <Sleep name="last" msec="100"/>
      </Sequence>"#;
    let Some(ours) = tree_log(Navigator::Ours, body) else {
        return;
    };
    let theirs = tree_log(Navigator::Nav2s, body).unwrap();
    let history = |log: &[String], node: &str| -> Vec<String> {
        // Nav2 holds the last tick's changes back.
        let early = log.iter().take_while(|it| *it != "last IDLE RUNNING");
        let own = early.filter_map(|change| change.strip_prefix(node)?.strip_prefix(' '));
        own.map(str::to_owned).collect()
    };
    for node in [
        "all", "pipe", "rate", "plan", "wait", "either", "updated", "robin", "rest",
    ] {
        assert!(!history(&ours, node).is_empty(), "{node}");
        assert_eq!(history(&ours, node), history(&theirs, node), "{node}");
    }
    assert_eq!(
        history(&ours, "recover"),
        ["IDLE RUNNING", "RUNNING SUCCESS"]
    );
    assert_eq!(
        history(&theirs, "recover"),
        ["IDLE RUNNING", "RUNNING IDLE", "IDLE SUCCESS"]
    );
}
