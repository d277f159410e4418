//! Where goals come from, which tree they get, and what they inherit.

use std::fs;

use serde_json::json;

use super::{assert_aborts, assert_succeeds, cancel};
use crate::stack::*;
use crate::support::{Cpp, Process, tree_xml};

const GOAL: Place = (1.0, 0.0);

#[test]
fn a_goal_in_another_frame_is_transformed() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let mut in_odom = pose((-9.0, 1.0));
    in_odom["header"]["frame_id"] = "odom".into();
    assert_succeeds(&stack.send(json!({"pose": in_odom})));
    stack.expect(&[&plan((1.0, 1.0)), &follow((1.0, 1.0))]);
}

#[test]
fn a_goal_is_aborted_if_the_robot_is_not_localized_once_tf_has_had_time_to_connect() {
    let Some(stack) = Stack::new() else { return };
    stack.set(json!({"localized": false}));
    let _navigator = stack.navigator(json!({}));
    assert_aborts(&stack.go_to(GOAL), "the robot's pose is not known");
    stack.expect_no_more();
}

#[test]
fn a_pose_on_goal_pose_is_a_goal_that_any_client_can_cancel() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    stack.hold(&[CONTROLLER]);
    let topic = (stack.probe).topic("/goal_pose", "geometry_msgs/msg/PoseStamped");
    topic.wait_for_subscriber();
    topic.publish(pose(GOAL));
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    let service = "/navigate_to_pose/_action/cancel_goal";
    let answer = (stack.probe).call(service, "action_msgs/srv/CancelGoal", json!({}));
    assert_eq!(answer["goals_canceling"].as_array().unwrap().len(), 1);
    stack.expect(&[STOP]);
}

#[test]
fn a_goal_inherits_the_blackboard_but_no_path_or_error_code() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let first = stack.own_tree(
        r#"<Sequence>
             <Script code="visits := 7"/>
             <ComputePathToPose goal="{goal}" path="{path}" planner_id="GridBased"/>
             <TruncatePath input_path="{path}" output_path="{short}" distance="0.25"/>
             <FollowPath path="{path}" controller_id="FollowPath"
                         error_code_id="{follow_path_error_code}"/>
           </Sequence>"#,
    );
    stack.set(json!({"aborts": {CONTROLLER: [NO_PROGRESS]}}));
    let result = assert_aborts(&stack.go_with(&first, GOAL), "FollowPath");
    assert_eq!(result["error_code"], NO_PROGRESS);
    stack.take_requests();

    let second = stack.own_tree(
        r#"<Sequence>
             <ScriptCondition code="visits == 7"/>
             <FollowPath path="{path}" controller_id="first"/>
             <FollowPath path="{short}" controller_id="second"/>
             <AlwaysFailure/>
           </Sequence>"#,
    );
    let goal = stack.go_with(&second, GOAL);
    assert_eq!(assert_aborts(&goal, "AlwaysFailure")["error_code"], 0);
    let empty_paths = ["follow_path first", "follow_path second"];
    assert_eq!(stack.take_requests(), empty_paths);
    let first_feedback = goal.wait_for_feedback("feedback", |_| true);
    assert_eq!(first_feedback["distance_remaining"], 0.0);
}

#[test]
fn leaves_in_subtrees_need_only_their_data_remapped() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let tree = stack.own_tree(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">
             <BehaviorTree ID="Main"><SubTree ID="Middle" to="{goal}" node="{node}"/></BehaviorTree>
             <BehaviorTree ID="Middle"><SubTree ID="Drive" target="{to}"/></BehaviorTree>
             <BehaviorTree ID="Drive"><Sequence>
               <ComputePathToPose goal="{target}" path="{path}" planner_id="GridBased"/>
               <FollowPath path="{path}" controller_id="FollowPath"/>
               <Wait wait_duration="5"/>
               <GoalReached goal="{target}"/>
             </Sequence></BehaviorTree>
           </root>"#,
    );
    assert_succeeds(&stack.go_with(&tree, GOAL));
    assert_eq!(stack.take_requests(), [&plan(GOAL), &follow(GOAL), WAIT]);
}

#[test]
fn an_edited_tree_is_read_again_only_with_always_reload_bt_xml() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let tree = stack.own_tree("<Spin/>");
    let run_after_writing = |body: &str| {
        fs::write(&tree, tree_xml(body)).unwrap();
        stack.go_with(&tree, GOAL)
    };
    assert_succeeds(&run_after_writing("<Spin/>"));
    assert_succeeds(&run_after_writing("<Wait wait_duration='5'/>"));
    assert_eq!(stack.take_requests(), [SPIN, SPIN]);

    let reload = (stack.probe).set_parameter(NAVIGATOR, "always_reload_bt_xml", json!(true));
    assert_eq!(reload, Ok(()));
    assert!(stack.transition("deactivate") && stack.transition("cleanup"));
    stack.bring_up();
    assert_succeeds(&run_after_writing("<Spin/>"));
    let broken = run_after_writing("\n<Spin spin_dist='far'/>");
    assert_aborts(&broken, &format!("{tree}:2:"));
    assert_succeeds(&run_after_writing("<Wait wait_duration='5'/>"));
    assert_eq!(stack.take_requests(), [SPIN, WAIT]);
}

#[test]
fn a_library_in_plugin_lib_names_runs_even_if_its_node_can_be_created_only_once() {
    let (Some(stack), Some(cpp)) = (Stack::new(), Cpp::get()) else {
        return;
    };
    let tree = stack.own_tree(
        r#"<Sequence><Misbehave create="once" tick="succeed"/>
        <Plan goal="{goal}" steps="3" path="{path}"/><FollowPath path="{path}"/></Sequence>"#,
    );
    let plugins = ["nav2_follow_path_action_bt_node", "nodes"];
    let parameters = json!({"plugin_lib_names": plugins, "default_nav_to_pose_bt_xml": tree});
    let libraries = format!(
        "{}:{}",
        cpp.file(""),
        std::env::var("LD_LIBRARY_PATH").unwrap()
    );
    let mut command = stack.navigator_command(parameters);
    command.env("PATH", cpp.search_path());
    let _navigator = Process::spawn("bt_navigator", command.env("LD_LIBRARY_PATH", libraries));
    stack.bring_up();
    for goal in [GOAL, (2.0, 0.0)] {
        assert_succeeds(&stack.go_to(goal));
        let followed = format!("{CONTROLLER} ({}, 0) ", goal.0);
        assert_eq!(stack.take_requests(), [followed]);
    }
}

#[test]
fn the_nodes_of_cpp_plugins_are_named_as_missing_until_a_leaf_file_declares_them() {
    let Some(stack) = Stack::new() else { return };
    let tree = stack.own_tree("<Sequence><Pirouette/><Honk/><Pirouette/></Sequence>");
    let plugins = ["nav2_spin_action_bt_node", "circus_bt_nodes"];
    let parameters = json!({"plugin_lib_names": plugins, "default_nav_to_pose_bt_xml": tree});
    let navigator = stack.start_navigator(parameters);
    assert!(stack.transition("configure"));
    navigator.wait_for_line("the C++ plugins circus_bt_nodes cannot be loaded");
    assert!(!stack.transition("activate"));
    assert_eq!(stack.state(), "inactive");
    let advice = navigator.wait_for_line("Missing node IDs: Honk, Pirouette.");
    assert!(advice.contains("leaf_files"), "{advice}");

    let manual = include_str!("../../../docs/nav2.md");
    let example = manual.split("```").find_map(|it| it.strip_prefix("yaml"));
    let leaves = stack.graph.file("leaves.yaml", example.unwrap());
    let declared = (stack.probe).set_parameter(NAVIGATOR, "leaf_files", json!([leaves]));
    assert_eq!(declared, Ok(()));
    assert!(stack.transition("cleanup"));
    stack.bring_up();
    assert_succeeds(&stack.go_to(GOAL));
    assert_eq!(stack.take_requests(), ["spin 6.28", "spin 6.28"]);
}

#[test]
fn a_fault_stops_the_robot_and_names_the_node_in_the_result() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let tree = stack.own_tree(
        r#"<Parallel>
             <Spin/>
             <Sequence><Wait wait_duration="5"/><Script name="sum" code="a := b + 1"/></Sequence>
           </Parallel>"#,
    );
    stack.hold(&["spin"]);
    assert_aborts(&stack.go_with(&tree, GOAL), r#"a fault in Script "sum""#);
    assert_eq!(stack.take_requests().last().unwrap(), "cancel spin");
    stack.assert_stands_at((0.0, 0.0));
    let missing = stack.go_with("no_such_tree.xml", GOAL);
    assert_aborts(&missing, "no_such_tree.xml");
    stack.hold(&[CONTROLLER]);
    let goal = stack.go_to(GOAL);
    stack.expect(&[&plan(GOAL), &follow(GOAL)]);
    cancel(&goal);
}

#[test]
fn a_selectors_choice_lasts_from_goal_to_goal() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({}));
    let latched = json!({"transient_local": true});
    let selector =
        (stack.probe).topic_with_qos("/planner_selector", "std_msgs/msg/String", latched);
    selector.wait_for_subscriber();
    selector.publish(json!({"data": "Smac"}));
    let planner_of_next_goal = || {
        assert_succeeds(&stack.go_to(GOAL));
        stack.take_requests().remove(0)
    };
    let chosen = plan(GOAL).replace("GridBased", "Smac");
    crate::support::wait_until("the choice", || planner_of_next_goal() == chosen);
    assert_eq!(planner_of_next_goal(), chosen);
}

#[test]
fn an_absent_server_fails_neither_the_bringup_nor_a_goal_that_does_not_need_it() {
    let Some(stack) = Stack::new() else { return };
    let tree = stack.own_tree("<Fallback><Spin/><Wait server_name='absent'/></Fallback>");
    let _navigator = stack.navigator(json!({"default_nav_to_pose_bt_xml": tree}));
    assert_succeeds(&stack.go_to(GOAL));
    stack.set(json!({"aborts": {"spin": [701]}}));
    assert_aborts(&stack.go_to(GOAL), "/absent");
}

#[test]
fn a_goal_that_outlasts_the_result_timeout_gets_its_result() {
    let Some(stack) = Stack::new() else { return };
    let _navigator = stack.navigator(json!({"action_server_result_timeout": 0}));
    assert_succeeds(&stack.go_to(GOAL));
}
