//! Each kind of node, and each way in which one goes wrong.

use super::*;

#[test]
fn a_threaded_action_and_a_coroutine_run_to_their_end() {
    let Some(cpp) = Cpp::get() else { return };
    let steps = r#"<Threaded done="{done}"/><Coroutine step="{step}"/>"#;
    let after = blackboard_after(cpp, steps, json!({}));
    assert_eq!(after, json!({"done": true, "step": 3}));
}

#[test]
fn a_halt_reaches_a_thread() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<Timeout msec="30"><Threaded msec="3600000"/></Timeout>"#;
    assert_says(&simulate(cpp, tree, json!({})), 1, &["thread was halted"]);
}

#[test]
fn a_pause_halts_a_leaf_and_the_next_tick_starts_it_again() {
    let Some(cpp) = Cpp::get() else { return };
    let changes = [(0.015, "pause"), (0.03, "resume"), (0.05, "halt")];
    let changes = changes.map(|(at, command)| json!({"at": at, "do": command}));
    let tree = "<HostedSequence><Slow msec='0'/><Misbehave/></HostedSequence>";
    let run = simulate(cpp, tree, json!({"changes": changes}));
    let words = run.stderr.lines().filter_map(|line| line.split(' ').next());
    let expected = ["thinking", "started", "halted", "started", "halted"];
    assert_eq!(words.take(5).collect::<Vec<_>>(), expected, "{run:#?}");
}

#[test]
fn a_decorator_may_halt_its_child_from_a_timer_thread() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<HostedTimeout msec="30"><Misbehave name="late"/></HostedTimeout>"#;
    assert_says(&simulate(cpp, tree, json!({})), 1, &["halted late"]);
}

#[test]
fn a_scenario_plays_a_hosted_leaf_without_creating_it() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<Sequence><Misbehave create="crash"/><Slow msec="0"/></Sequence>"#;
    let run = simulate(cpp, tree, json!({"leaves": {"Misbehave": "SUCCESS"}}));
    assert_says(&run, 0, &["thinking"]);
}

#[test]
fn a_leaf_that_uses_ros_is_played_and_never_run() {
    let Some(cpp) = Cpp::get() else { return };
    let plugin = cpp.file("libros_plugin.so");
    let folder = Folder::with_tree("<MoveRobot/>");
    let run = btx(cpp, &folder, &["sim", "tree.xml", "--plugin", &plugin]);
    assert_eq!((run.code, &*run.stderr), (0, ""));
}

#[test]
fn a_crash_or_an_exception_is_a_fault_that_names_the_node() {
    let Some(cpp) = Cpp::get() else { return };
    for (attribute, words) in [
        (r#"tick="crash""#, "SIGSEGV"),
        (r#"tick="exit""#, "exit status: 7"),
        (r#"tick="throw""#, "std::out_of_range: no such shelf"),
        (r#"tick="throw_int""#, "it threw int"),
        (r#"create="throw""#, "no such shelf"),
        (r#"create="crash""#, "SIGSEGV"),
        (r#"halt="throw""#, "no such shelf"),
        (r#"halt="crash""#, "SIGSEGV"),
    ] {
        let tree = format!(
            r#"<HostedInverter><Timeout msec="10">
            <Misbehave name="odd" {attribute}/></Timeout></HostedInverter>"#
        );
        assert_says(&simulate(cpp, &tree, json!({})), 3, &["\"odd\"", words]);
    }
}

#[test]
fn a_fault_below_a_hosted_control_names_the_child_and_halts_its_siblings() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<HostedParallel><Misbehave name="sibling"/>
        <Script name="sum" code="a := b + 1"/></HostedParallel>"#;
    let run = simulate(cpp, tree, json!({}));
    assert_says(&run, 3, &["\"sum\"", "halted sibling"]);
}

#[test]
fn a_node_that_reads_and_prints_cannot_disturb_the_channel_or_the_report() {
    let Some(cpp) = Cpp::get() else { return };
    let tree = r#"<Misbehave create="chatter" tick="succeed"/>"#;
    let run = simulate(cpp, tree, json!({}));
    assert_eq!((run.code, run.json().is_object()), (0, true));
    assert!(run.stderr.contains("x\0chatter"));
}
