//! `btx replay` of what a running `bt_executor` has recorded.

use std::{thread::sleep, time::Duration};

use serde_json::json;

use crate::support::{
    Dice, Graph, Process, Signal, assert_all_replay, has_packages, project, seeds, wait_for,
};

#[test]
fn orders_in_an_unreliable_warehouse_replay_to_the_same_transitions() {
    if !has_packages(&["patrol_msgs", "warehouse_msgs", "tf2_msgs"]) {
        return;
    }
    let graph = Graph::new();
    let _robot = graph.python(
        "test/ros/replay/unreliable_picker.py",
        &[&seeds().start.to_string()],
    );
    let (folder, tree) = (
        graph.folder().join("runs"),
        project("examples/warehouse/warehouse.xml"),
    );
    let leaves = [project("examples/warehouse/leaves.yaml")];
    let parameters = json!({"tree_file": tree, "leaf_files": leaves, "record_dir": folder});
    let executor = Process::spawn(
        "bt_executor",
        &mut graph.node_command("bt_executor", &parameters),
    );
    let probe = graph.probe();
    for seed in seeds() {
        let mut dice = Dice(seed);
        let item = |_| {
            let sku = ["tape", "glue", "bolts"][dice.below(3) as usize];
            json!({"sku": sku, "x": dice.below(30) as f64 / 10.0, "y": dice.below(30) as f64 / 10.0})
        };
        let order = json!({"items": Vec::from_iter((0..1 + seed % 3).map(item))});
        let send = || {
            probe.send_goal(
                "pick_order",
                "warehouse_msgs/action/PickOrder",
                order.clone(),
            )
        };
        let goal = wait_for("an accepted order", || {
            Some(send()).filter(|it| it.accepted)
        });
        // Any of these is refused if the run has just ended.
        for _ in 0..12 {
            sleep(Duration::from_millis(dice.below(600)));
            match dice.below(40) {
                _ if goal.has_ended() => break,
                0 => _ = goal.cancel(),
                1 => _ = probe.trigger("/bt_executor/halt"),
                2..8 => {
                    let _ = probe.trigger("/bt_executor/pause");
                    sleep(Duration::from_millis(dice.below(200)));
                    let _ = probe.trigger("/bt_executor/resume");
                }
                8..14 => _ = probe.set_parameter("/bt_executor", "blackboard.charge", json!(0.1)),
                _ => {}
            }
        }
        goal.cancel();
        goal.outcome();
    }
    executor.signal(Signal::Int);
    executor.wait();
    assert_eq!(
        assert_all_replay(&folder, &tree),
        seeds().end - seeds().start
    );
}
