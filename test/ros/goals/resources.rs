//! Leaves that share a resource, by the servers' own account.

use super::*;
use crate::support::wait_within;

fn user(action: &str, order: impl std::fmt::Display) -> String {
    let leaf = work(order, &format!(r#"name="{action}" _uses="motion""#));
    leaf.replace(
        r#"action_name="work""#,
        &format!(r#"action_name="{action}""#),
    )
}

#[test]
fn in_a_thousand_random_halts_the_base_and_the_arm_never_move_together() {
    let graph = Graph::new();
    let mock = Mock::new(&graph)
        .offering("base", true)
        .offering("arm", true);
    let plans =
        json!([{"work": "never", "stop": [0, 0.004]}, {"admit": [0, 0.003], "work": [0, 0.02]}]);
    mock.draw_from(plans, 13);
    let folder = tempfile::tempdir().unwrap();
    let journal = folder.path().join("journal");
    mock.write_to(&journal);
    let lane = |action| {
        format!(
            r#"<KeepRunningUntilFailure><ForceSuccess><Sequence>
                 <Script code="order += 1; x := order * 0.618; {action}_ms := 1 + floor(12 * (x - floor(x)))"/>
                 <Timeout msec="{{{action}_ms}}">{}</Timeout>
               </Sequence></ForceSuccess></KeepRunningUntilFailure>"#,
            user(action, "{order}")
        )
    };
    let lanes = format!("<Parallel>{}{}</Parallel>", lane("base"), lane("arm"));
    let executor = run(
        &graph,
        &sequence(&[r#"<Script code="order := 0"/>"#, &lanes]),
    );
    wait_within(
        std::time::Duration::from_secs(300),
        "a thousand cancelled goals",
        || (mock.count("canceled") >= 1000).then_some(()),
    );
    executor.signal(crate::support::Signal::Int);
    executor.wait();

    let mut moving = None;
    for line in std::fs::read_to_string(journal).unwrap().lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        match line["event"].as_str().unwrap() {
            "received" => assert_eq!(moving.replace(line["order"].clone()), None, "{line}"),
            "succeeded" | "canceled" => assert_eq!(moving.take().as_ref(), Some(&line["order"])),
            _ => {}
        }
    }
    assert_eq!(moving, None);
}

#[test]
fn diagnostics_say_who_holds_a_name_also_after_its_leaf_was_halted() {
    let graph = Graph::new();
    let plans = json!([{"work": "never", "stop": "stopped"}, {}]);
    let mock = Mock::new(&graph)
        .with_plans(plans)
        .offering("base", false)
        .offering("arm", false);
    let probe = graph.probe();
    let health = Health::of(&probe);
    let body = format!(
        "<Parallel>{}{}</Parallel>",
        until("stop", &user("base", 1)),
        user("arm", 2)
    );
    let executor = run(&graph, &body);
    let wait_for = |words: &str| {
        health.wait_for(words, |it| {
            it["waiting_for_resources"]
                .as_str()
                .unwrap()
                .contains(words)
        });
    };
    mock.wait_for("started", 1);
    wait_for("waits for `motion`, which base (");
    set(&probe, "stop", true);
    wait_for("until the goal of base (");
    assert_eq!(mock.count("received"), 1);
    mock.open("stopped");
    assert_eq!(executor.wait(), 0);
}
