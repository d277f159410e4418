//! Disks that are slow, stalled or failing.

use super::*;

fn on_a_stalled_disk(graph: &Graph, tree: &Path, milliseconds: Option<&str>) -> Process {
    let mut command = command(graph, tree, json!({}));
    stall_the_disk(graph, &mut command);
    command.envs(milliseconds.map(|it| ("STALL_MS", it)));
    Process::spawn("bt_executor", &mut command)
}

#[test]
fn no_goal_leaves_before_the_disk_has_its_id() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "1"}, {"work": "2"}, {"work": "3"}]));
    let executor = on_a_stalled_disk(&graph, &three_steps(&graph), Some("200"));
    for order in 1..=3 {
        let id = uuid::Uuid::parse_str(mock.wait_for("started", order)["id"].as_str().unwrap());
        let id = rmp_serde::to_vec(&id.unwrap().into_bytes()).unwrap();
        let saved = std::fs::read(state_dir(&graph).join("run.state")).unwrap();
        assert!(saved.windows(id.len()).any(|it| it == id), "goal {order}");
        mock.open(&order.to_string());
    }
    assert_eq!(executor.wait(), 0);
}

#[test]
fn a_stalled_disk_is_reported_and_holds_up_no_tick_and_no_exit() {
    let graph = Graph::new();
    let (mock, probe) = (second_goal(&graph, json!({"work": "done"})), graph.probe());
    let executor = on_a_stalled_disk(&graph, &three_steps(&graph), None);
    let health = Health::of(&probe).wait_for("a problem", |it| it["state_dir_problem"] != "");
    assert!(
        health["message"]
            .as_str()
            .unwrap()
            .contains("a write has taken more than 2s")
    );
    assert_eq!(health["level"], 2);
    assert!(health["ticks"].as_str().unwrap().parse::<u32>().unwrap() > 2);
    mock.open("done");
    assert_eq!(executor.wait(), 0);
}

#[test]
fn a_run_that_went_on_after_its_disk_failed_is_never_resumed_unasked() {
    let graph = Graph::new();
    let mock = Mock::stock(
        &graph,
        json!([{"work": "1"}, {"work": "2"}, {"work": "never"}]),
    );
    let tree = three_steps(&graph);
    let executor = start(&graph, &tree, unguarded());
    let obstacle = state_dir(&graph).join("run.new");
    let fail = |count| {
        wait_until("a moment between writes", || {
            std::fs::create_dir(&obstacle).is_ok()
        });
        executor.wait_for_lines("the run is not being saved", count);
    };
    mock.wait_for("started", 1);
    fail(1);
    mock.open("1");
    mock.wait_for("started", 2);
    std::fs::remove_dir(&obstacle).unwrap();
    executor.wait_for_line("the run is being saved");
    fail(2);
    mock.open("2");
    mock.wait_for("started", 3);
    drop(executor);

    let executor = start(&graph, &tree, resuming());
    let line = executor.wait_for_line("had got further when its disk failed");
    assert!(
        line.contains("second") && line.contains("waits for ~/resume"),
        "{line}"
    );
}
