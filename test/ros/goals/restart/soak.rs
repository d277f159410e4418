//! One long mission whose executor is killed again and again. `scripts/soak` runs the long form.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::goals::journal::Journal;

const LANES: usize = 4;
/// The steps' orders follow that of the goal which only a cancel ends.
const ENDLESS: usize = 1;

/// Each lane takes the next order, until `finish` is set. Another sends and halts endless goals.
fn mission() -> String {
    let lane = |lane| {
        let step = work(
            format!("{{sent{lane}}}"),
            &format!(r#"result.sequence.0="{{got{lane}}}""#),
        );
        // Only on a machine so busy that a goal is not acknowledged in time does a step fail.
        format!(
            r#"<Inverter><KeepRunningUntilFailure><Sequence>
                 {}<Script code="order += 1; sent{lane} := order"/>
                 <IfThenElse>{step}<Script code="wrong += got{lane} != sent{lane}"/>
                   <Log message="gave up {{sent{lane}}}"/></IfThenElse>
               </Sequence></KeepRunningUntilFailure></Inverter>"#,
            check("!finish")
        )
    };
    format!(
        r#"<Sequence><Script code="order := {ENDLESS}; wrong := 0; finish := false"/>
             <Parallel success_count="{LANES}">{}<KeepRunningUntilFailure><ForceSuccess>
               <Timeout msec="70">{}</Timeout>
             </ForceSuccess></KeepRunningUntilFailure></Parallel>
             <Log message="last order {{order}}"/>{}
           </Sequence>"#,
        String::from_iter((0..LANES).map(lane)),
        work(ENDLESS, ""),
        check("wrong == 0")
    )
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |it| it.parse().expect("a number"))
}

#[test]
fn kills_at_random_moments_leave_no_goal_running_and_no_step_done_twice() {
    let (kills, seed) = (setting("BT_SOAK_KILLS", 10), setting("BT_SOAK_SEED", 15));
    let mut dice = TestRng::from_seed(RngAlgorithm::XorShift, &u128::from(seed).to_le_bytes());
    (0..20).for_each(|_| _ = dice.random::<u64>());
    let graph = Graph::with_lease(Duration::from_secs(5));
    let (mock, path) = (
        Mock::unruly(&graph, json!([{"work": "never"}])),
        graph.folder().join("journal"),
    );
    mock.write_to(&path);
    let pool = json!([
        {},
        {"work": [0, 0.05], "admit": [0, 0.02], "deliver": [0, 0.02]},
        {"work": [0, 0.2], "stop": [0, 0.5]},
        {"work": [0, 0.6], "cancel": "refuse"},
    ]);
    mock.draw_from(pool, seed as usize);
    let tree = graph.tree_file(&mission());
    let parameters = json!({"on_restart": "resume", "goal_ack_timeout": 2, "cancel_timeout": 5});

    // A goal that was never sent keeps its guardian for the whole timeout.
    let (mut dying, mut log, mut early) = (VecDeque::new(), String::new(), 0);
    let mut bury = |executor: Process| {
        executor.wait();
        log += &(executor.output() + "\n");
    };
    for _ in 0..kills {
        let (before, executor) = (
            mock.count("succeeded"),
            start(&graph, &tree, parameters.clone()),
        );
        // Some kills come while it starts, or looks its goals up.
        let is_early = dice.random_ratio(1, 5);
        early += u32::from(is_early);
        if !is_early {
            wait_until("a few steps", || mock.count("succeeded") >= before + 3);
        }
        std::thread::sleep(Duration::from_micros(
            dice.random_range(0..if is_early { 400_000 } else { 60_000 }),
        ));
        assert!(executor.is_running());
        executor.kill();
        wait_until("its end", || !executor.is_running());
        // Either the guardian alone has to stop every goal, or the next executor races it.
        if dice.random() {
            mock.wait_until_idle();
        }
        dying.push_back(executor);
        if dying.len() > 8 {
            bury(dying.pop_front().unwrap());
        }
    }
    let (before, last) = (mock.count("succeeded"), start(&graph, &tree, parameters));
    wait_until("a few steps", || mock.count("succeeded") >= before + 3);
    set(&graph.probe(), "finish", true);
    assert_eq!(last.wait(), 0);
    dying.into_iter().chain([last]).for_each(bury);

    let numbers = |words: &'static str| {
        let rests = log
            .lines()
            .filter_map(move |line| Some(line.split_once(words)?.1));
        rests.map(|number| number.trim().parse::<f64>().unwrap() as i64)
    };
    let (journal, last) = (Journal::read(&path), numbers("last order ").next().unwrap());
    let given_up = BTreeSet::from_iter(numbers("gave up "));
    let is_missing = |order: &i64| !journal.succeeded.contains(order) && !given_up.contains(order);
    let missing = Vec::from_iter((ENDLESS as i64 + 1..=last).filter(is_missing));
    let count = |words| log.matches(words).count();
    println!(
        "{kills} kills, {early} of them at start-up; {journal}; {} left running; {} steps given up, {} missing; \
         sent again: {} that were cancelled, {} that were saved and never sent; {} stalls of the disk",
        mock.active().len(),
        given_up.len(),
        missing.len(),
        count("from before the restart was cancelled"),
        count("from before the restart is unknown"),
        count("is not being saved"),
    );
    assert_eq!(
        (journal.run_twice, mock.active(), missing),
        (0, vec![], vec![])
    );
}
