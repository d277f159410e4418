//! How a run with a `state_dir` goes on after its executor has been killed or stopped.

mod disk;
mod refusals;
mod soak;

use std::path::{Path, PathBuf};
use std::process::Command;

use super::*;
use crate::support::{Signal, has_packages, wait_until};

fn state_dir(graph: &Graph) -> PathBuf {
    graph.folder().join("kept/run")
}

fn command(graph: &Graph, tree: &Path, mut parameters: Value) -> Command {
    parameters["tree_file"] = json!(tree);
    parameters["state_dir"] = json!(state_dir(graph));
    graph.node_command("bt_executor", &patient(parameters))
}

fn start(graph: &Graph, tree: &Path, parameters: Value) -> Process {
    Process::spawn("bt_executor", &mut command(graph, tree, parameters))
}

fn resuming() -> Value {
    json!({"on_restart": "resume"})
}

/// Runs the tree until the goal with this order has started, and kills the executor.
fn kill_at(order: i32, graph: &Graph, mock: &Mock, tree: &Path, parameters: Value) -> Process {
    let executor = start(graph, tree, parameters);
    mock.wait_for("started", order);
    executor.kill();
    wait_until("its end", || !executor.is_running());
    executor
}

fn unguarded() -> Value {
    json!({"guardian": false})
}

/// A probe that has never known another executor, whose services would linger for a lease.
fn call(graph: &Graph, service: &str) {
    graph.probe().trigger(&format!("{NODE}/{service}")).unwrap();
}

fn orders(mock: &Mock, event: &str) -> Vec<i64> {
    let events = mock.process.events(|it| it["event"] == event);
    events.iter().flat_map(|it| it["order"].as_i64()).collect()
}

fn is_kept(graph: &Graph) -> bool {
    state_dir(graph).join("run.state").exists()
}

/// The goals 1, 2 and 3. It succeeds only with the second's result, and if its script ran once.
fn three_steps(graph: &Graph) -> PathBuf {
    graph.tree_file(&sequence(&[
        r#"<Script code="runs := 0"/>"#,
        &work(1, ""),
        r#"<Script code="runs += 1"/>"#,
        &work(2, r#"name="second" result.sequence.0="{got}""#),
        &work(3, ""),
        &check("runs == 1 && got == 2"),
    ]))
}

fn second_goal(graph: &Graph, plan: Value) -> Mock {
    Mock::stock(graph, json!([{}, plan, {}]))
}

#[test]
fn a_killed_run_says_where_it_stands_waits_and_then_sends_only_the_cancelled_goal_again() {
    let graph = Graph::new();
    let (mock, tree) = (
        second_goal(&graph, json!({"work": "done"})),
        three_steps(&graph),
    );
    kill_at(2, &graph, &mock, &tree, json!({})).wait();
    mock.wait_for("canceled", 2);

    let (executor, probe) = (start(&graph, &tree, json!({})), graph.probe());
    let health = Health::of(&probe);
    let is_old = |it: &Value| {
        it["kept_run_age_s"]
            .as_str()
            .unwrap()
            .parse()
            .is_ok_and(|s: u32| s > 1)
    };
    let waiting = health.wait_for("an age", is_old);
    assert_eq!(
        (&waiting["state"], &waiting["level"]),
        (&json!("paused"), &json!(1))
    );
    for key in ["kept_run_place", "message"] {
        let text = waiting[key].as_str().unwrap();
        assert!(text.contains(r#"RosAction "second" ("#), "{text}");
    }
    executor.wait_for_line("from before the restart was cancelled");
    assert_eq!(orders(&mock, "received"), [1, 2]);

    probe.trigger("/bt_executor/resume").unwrap();
    health.wait_until("kept_run_place", "");
    mock.open("done");
    assert_eq!(executor.wait(), 0);
    assert_eq!(orders(&mock, "received"), [1, 2, 2, 3]);
    assert_eq!(std::fs::read_dir(state_dir(&graph)).unwrap().count(), 0);
}

#[test]
fn a_halted_goal_that_is_still_stopping_keeps_its_resource_after_a_restart() {
    let graph = Graph::new();
    let plans = json!([{"work": "never", "stop": "still"}, {}, {"work": "never"}]);
    let (mock, probe) = (Mock::stock(&graph, plans), graph.probe());
    let (first, second) = (work(1, r#"_uses="base""#), work(2, r#"_uses="base""#));
    // The third goal is sent only once the halt is on the disk.
    let both = format!(
        r#"<Parallel success_count="1">{second}{}</Parallel>"#,
        work(3, "")
    );
    let tree = graph.tree_file(&sequence(&[&until("stop", &first), &both]));
    let killed = start(&graph, &tree, unguarded());
    mock.wait_for("started", 1);
    set(&probe, "stop", true);
    mock.wait_for("started", 3);
    killed.kill();
    wait_until("its end", || !killed.is_running());

    let (executor, probe) = (start(&graph, &tree, resuming()), graph.probe());
    Health::of(&probe).wait_for("a wait", |it| {
        let waits = it["waiting_for_resources"].as_str().unwrap_or_default();
        waits.contains("until the goal of")
    });
    assert_eq!(orders(&mock, "received"), [1, 3]);
    mock.open("still");
    assert_eq!(executor.wait(), 0);
    assert_eq!(orders(&mock, "received"), [1, 3, 2]);
}

#[test]
fn a_goal_that_ended_meanwhile_gives_its_result() {
    for (outcome, status, received) in [("succeeded", 0, &[1, 2, 3][..]), ("aborted", 1, &[1, 2])] {
        let graph = Graph::new();
        let mock = second_goal(&graph, json!({"work": "done", "outcome": outcome}));
        let tree = three_steps(&graph);
        kill_at(2, &graph, &mock, &tree, unguarded());
        mock.open("done");
        mock.wait_for(outcome, 2);
        let executor = start(&graph, &tree, json!({}));
        call(&graph, "resume");
        assert_eq!(executor.wait(), status);
        assert_eq!(orders(&mock, "received"), received);
    }
}

#[test]
fn a_goal_that_still_runs_is_adopted_and_guarded() {
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{"work": "never", "feedback_rate": 20}, {}]));
    let leaf = work(1, r#"feedback.sequence.0="{seen}""#);
    let body = format!(
        r#"<Sequence><Script code="seen := 0"/><Parallel>{leaf}<Sequence>
             <WaitUntil>{}</WaitUntil><Script code="seen := 0"/><WaitUntil>{}</WaitUntil>{}
           </Sequence></Parallel></Sequence>"#,
        check("go"),
        check("seen == 1"),
        work(2, "")
    );
    let tree = graph.tree_file(&body);
    kill_at(
        1,
        &graph,
        &mock,
        &tree,
        json!({"guardian": false, "blackboard.go": false}),
    );
    let executor = start(&graph, &tree, resuming());
    executor.wait_for_line("goes on");
    set(&graph.probe(), "go", true);
    mock.wait_for("succeeded", 2);
    assert_eq!(
        (orders(&mock, "received"), mock.count("cancel")),
        (vec![1, 2], 0)
    );
    executor.kill();
    mock.wait_for("canceled", 1);
    executor.wait();
}

#[test]
fn a_goal_that_still_runs_is_cancelled_if_the_run_has_to_wait() {
    let graph = Graph::new();
    let (mock, tree) = (
        second_goal(&graph, json!({"work": "never"})),
        three_steps(&graph),
    );
    kill_at(2, &graph, &mock, &tree, unguarded());
    let _executor = start(&graph, &tree, json!({}));
    mock.wait_for("canceled", 2);
    call(&graph, "resume");
    mock.wait_for_nth(2, "started", 2);
}

#[test]
fn a_goal_that_the_guardian_is_still_cancelling_ends_before_the_next_is_sent() {
    let graph = Graph::new();
    let mock = Mock::unruly(
        &graph,
        json!([{}, {"work": "never", "stop": "stopped"}, {}]),
    );
    let tree = three_steps(&graph);
    let killed = kill_at(2, &graph, &mock, &tree, json!({}));
    mock.wait_for("cancel", 2);
    let (asked, executor) = (mock.count("asked"), start(&graph, &tree, resuming()));
    wait_until("the look-up", || mock.count("asked") > asked + 1);
    mock.plan(2, json!({}));
    mock.open("stopped");
    assert_eq!(mock.wait_for_nth(2, "started", 2)["beside"], 0);
    assert_eq!(executor.wait(), 0);
    killed.wait();
}

#[test]
fn a_goal_that_its_restarted_server_does_not_know_is_sent_again() {
    let graph = Graph::new();
    let (mock, tree) = (
        second_goal(&graph, json!({"work": "never"})),
        three_steps(&graph),
    );
    kill_at(2, &graph, &mock, &tree, unguarded());
    drop(mock);
    let executor = start(
        &graph,
        &tree,
        json!({"on_restart": "resume", "goal_ack_timeout": 3}),
    );
    executor.wait_for_line("goes on");
    let mock = second_goal(&graph, json!({}));
    executor.wait_for_line("from before the restart is unknown to its server");
    assert_eq!(executor.wait(), 0);
    assert_eq!(orders(&mock, "received"), [2, 3]);
}

#[test]
fn a_signal_keeps_the_run_and_a_success_that_beats_the_cancel_outlasts_a_reboot() {
    let graph = Graph::new();
    let mock = second_goal(&graph, json!({"work": "done", "cancel": "refuse"}));
    let tree = three_steps(&graph);
    let executor = start(&graph, &tree, json!({}));
    mock.wait_for("started", 2);
    executor.signal(Signal::Term);
    mock.wait_for("cancel", 2);
    mock.open("done");
    assert_eq!(executor.wait(), 130);
    assert_eq!(orders(&mock, "received"), [1, 2]);

    drop(mock);
    let mock = second_goal(&graph, json!({}));
    assert_eq!(start(&graph, &tree, resuming()).wait(), 0);
    assert_eq!(orders(&mock, "received"), [3]);
}

#[test]
fn timers_go_on_with_what_they_had_left() {
    let graph = Graph::new();
    let tree = graph.tree_file(
        r#"<Parallel success_count="1"><Sleep msec="3000"/>
             <Sequence><Sleep msec="2000"/><Log message="two seconds"/><Sleep msec="9000000"/></Sequence>
           </Parallel>"#,
    );
    let executor = start(&graph, &tree, json!({}));
    executor.wait_for_line("two seconds");
    executor.signal(Signal::Int);
    if executor.wait() == 0 {
        return eprintln!("skipped: the signal took more than a second");
    }
    let recordings = graph.folder().join("recordings");
    let parameters = json!({"on_restart": "resume", "record_dir": recordings});
    assert_eq!(start(&graph, &tree, parameters).wait(), 0);
    let files = std::fs::read_dir(recordings)
        .unwrap()
        .map(|it| it.unwrap().path());
    let file = files
        .filter(|it| it.extension().unwrap() == "btlog")
        .last()
        .unwrap();
    let btx = |command| {
        let mut btx = Command::new(crate::support::binary("btx"));
        let output = btx.arg(command).arg(&file).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(btx("replay").contains("went on from a saved state"));
    let log = btx("log");
    let time_of = |word: &str| {
        let row = log.lines().find(|row| row.contains(word)).expect(&log);
        row.split_whitespace()
            .next()
            .unwrap()
            .parse::<f64>()
            .expect(&log)
    };
    assert!((2.0..3.0).contains(&time_of("restored")), "{log}");
    assert!(time_of("halted") >= 3.0, "{log}");
}

#[test]
fn an_operators_pause_outlasts_a_restart_and_a_halt_ends_the_run_for_good() {
    let graph = Graph::new();
    let tree = graph.tree_file(IDLE);
    let executor = start(&graph, &tree, json!({}));
    call(&graph, "pause");
    drop(executor);
    let executor = start(&graph, &tree, resuming());
    executor.wait_for_line("waits for ~/resume");
    call(&graph, "halt");
    assert!(!is_kept(&graph));
    call(&graph, "start");
    wait_until("the new run to be saved", || is_kept(&graph));
}

#[test]
fn a_fault_keeps_the_run_only_if_it_ends_the_process() {
    for (on_finish, keeps) in [("exit", true), ("stay", false)] {
        let graph = Graph::new();
        let _mock = Mock::stock(&graph, json!([{}]));
        let tree = graph.tree_file(&sequence(&[&work(1, ""), &check("missing")]));
        let executor = start(&graph, &tree, json!({"on_finish": on_finish}));
        executor.wait_for_line("ended with a fault");
        if !keeps {
            executor.signal(Signal::Int);
        }
        executor.wait();
        assert_eq!(is_kept(&graph), keeps);
    }
}

#[test]
fn a_python_leaf_is_named_at_load_and_starts_again_and_the_one_before_it_does_not() {
    let graph = Graph::new();
    let leaves = "import asyncio
import bt_executor as bt

@bt.function
def Count() -> int:
    print('counting', flush=True)
    return 7

@bt.action
async def Linger(number: int) -> None:
    print('lingering with', number, flush=True)
    await asyncio.sleep(3600)
";
    let parameters =
        json!({"python_files": [graph.file("leaves.py", leaves)], "on_restart": "resume"});
    let tree =
        graph.tree_file(r#"<Sequence><Count result="{n}"/><Linger number="{n}"/></Sequence>"#);
    let executor = start(&graph, &tree, parameters.clone());
    let warning = executor.wait_for_line("cannot be saved");
    assert!(
        warning.contains("Count (") && warning.contains("Linger ("),
        "{warning}"
    );
    executor.wait_for_line("lingering with 7");
    wait_until("a save", || is_kept(&graph));
    drop(executor);
    let executor = start(&graph, &tree, parameters);
    executor.wait_for_line("lingering with 7");
    assert!(!executor.output().contains("counting"));
}

#[test]
fn a_clients_run_goes_on_without_the_client_and_is_not_repeated() {
    if !has_packages(&["btcpp_ros2_interfaces"]) {
        return;
    }
    let graph = Graph::new();
    let mock = Mock::stock(&graph, json!([{}, {"work": "done"}]));
    let asked = sequence(&[&work(1, ""), &work(2, ""), &check("payload == 'urgent'")]);
    let xml = format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main"><BehaviorTree ID="Main">{}</BehaviorTree>
           <BehaviorTree ID="Asked">{asked}</BehaviorTree></root>"#,
        work(9, "")
    );
    let tree = graph.file("trees.xml", xml);
    let (executor, probe) = (
        start(&graph, &tree, json!({"autostart": false})),
        graph.probe(),
    );
    let goal = json!({"target_tree": "Asked", "payload": "urgent"});
    let goal = probe.send_goal("/bt_execution", EXECUTE_TREE, goal);
    mock.wait_for("started", 2);
    executor.signal(Signal::Term);
    assert_eq!(goal.outcome().status, crate::support::GoalStatus::Aborted);
    assert_eq!(executor.wait(), 130);

    mock.open("done");
    let executor = start(
        &graph,
        &tree,
        json!({"on_restart": "resume", "on_finish": "repeat"}),
    );
    executor.wait_for_line(r#""Asked" ended with SUCCESS"#);
    Health::of(&probe).wait_until("state", "idle");
    assert_eq!(orders(&mock, "received"), [1, 2, 2]);
}
