//! `btx replay` of what `bt_navigator` has recorded.

use std::{ops::Range, thread::sleep, time::Duration};

use serde_json::json;

use crate::{
    stack::*,
    support::{Dice, Signal, assert_all_replay, seeds},
};

#[test]
fn runs_of_the_default_tree_with_random_faults_replay_to_the_same_transitions() {
    navigate_and_replay(DEFAULT_TREE, seeds());
}

#[test]
fn so_do_those_of_decorators_that_read_tf_and_odometry() {
    navigate_and_replay("navigate_w_replanning_distance", 0..1);
    navigate_and_replay("navigate_w_replanning_speed", 1..2);
}

fn navigate_and_replay(tree: &str, seeds: Range<u64>) {
    let Some(stack) = Stack::new() else { return };
    let (folder, tree) = (stack.graph.folder().join("runs"), stack.tree(tree));
    let navigator = stack.navigator(json!({"record_dir": folder}));
    stack.set(json!({"time_scale": 3.0, "speed": 1.0}));
    for seed in seeds.clone() {
        let mut dice = Dice(seed);
        let place = |dice: &mut Dice| (dice.below(60) as f64 / 10.0, dice.below(60) as f64 / 10.0);
        stack.set(json!({"aborts": {}, "localized": true, "ack_delay": 0.0, "slow_to_stop": []}));
        stack.wait_until_heard();
        let mut goal = stack.go_with(&tree, place(&mut dice));
        for _ in 0..12 {
            sleep(Duration::from_millis(dice.below(400)));
            let times = 1 + dice.below(5) as usize;
            match dice.below(24) {
                _ if goal.has_ended() => break,
                0 => _ = goal.cancel(),
                1..4 => goal = stack.go_with(&tree, place(&mut dice)),
                4..10 => stack
                    .set(json!({"aborts": {CONTROLLER: vec![NO_PROGRESS; times], "spin": [701]}})),
                10..14 => stack.set(json!({"aborts": {PLANNER: vec![NO_PATH; times]}})),
                14..16 => stack.set(json!({"ack_delay": 0.2})),
                16 => stack.set(json!({"localized": false})),
                17 => stack.set(json!({"slow_to_stop": [CONTROLLER]})),
                18 => stack.set(json!({"overlooks": [CONTROLLER]})),
                19..21 => stack.skip_time(2.0),
                _ => {}
            }
        }
        stack.set(json!({"slow_to_stop": []}));
        goal.cancel();
        goal.outcome();
    }
    navigator.signal(Signal::Int);
    navigator.wait();
    // A goal that comes as another ends has a run of its own.
    assert!(assert_all_replay(&folder, tree.as_ref()) >= seeds.end - seeds.start);
}
