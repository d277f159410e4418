//! What an open page does when its link to the node is in trouble.

use serde_json::{Value, json};

use super::{
    page::{GUARDED, open, place_of},
    watched,
};
use crate::support::{Browser, Graph, Process, Signal};

fn guarded(is_shut: bool) -> Value {
    json!({"blackboard.shut": is_shut, "blackboard.wait": 9_000_000})
}

fn set_offline(browser: &mut Browser, is_offline: bool) {
    let conditions = json!({"offline": is_offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1});
    browser.call("Network.emulateNetworkConditions", conditions);
}

/// Zooms in, and goes back to the first failure.
fn take_a_place(browser: &mut Browser) -> Value {
    browser.wait_for_text("#heading", "FAILURE");
    browser.type_text("n++");
    browser.wait_for_text("#count", "1 of 1");
    place(browser)
}

fn place(browser: &mut Browser) -> Value {
    let (heading, node) = (browser.text("#heading"), browser.text("#node"));
    json!([heading, node, browser.evaluate("stage.camera")])
}

#[test]
fn a_stopped_node_is_not_called_live() {
    let graph = Graph::new();
    let Some((executor, mut browser)) = open(&graph, GUARDED, guarded(true)) else {
        return;
    };
    executor.signal(Signal::Stop);
    browser.wait_for_text("#link", "No answer");
    browser.wait_for_text("#notices", "Not live: the node last answered at");
    executor.signal(Signal::Cont);
    browser.wait_for_text("#link", "Live");
}

#[test]
fn on_a_phone_the_notice_of_a_lost_node_stays_on_the_screen() {
    let graph = Graph::new();
    let Some((executor, mut browser)) = open(&graph, GUARDED, guarded(true)) else {
        return;
    };
    browser.set_screen(390, 500, true);
    executor.signal(Signal::Kill);
    browser.wait_for_text("#notices", "Not live");
    browser.middle_of("#blackboard");
    let seen = "[scrollY > 300, document.elementFromPoint(195, 8).innerText.slice(0, 8)]";
    assert_eq!(browser.evaluate(seen), json!([true, "Not live"]));
}

#[test]
fn a_dropped_link_and_a_restart_keep_the_readers_place() {
    let graph = Graph::new();
    let (executor, address) = watched(&graph, GUARDED, guarded(false));
    let Some(mut browser) = Browser::open(&format!("http://{address}/")) else {
        return;
    };
    let before = take_a_place(&mut browser);
    set_offline(&mut browser, true);
    browser.wait_for_text("#link", "Reconnecting");
    graph.probe().trigger("/bt_executor/start").unwrap();
    set_offline(&mut browser, false);
    browser.wait_for_text("#count", "1 of 2");
    assert_eq!(place(&mut browser), before);

    executor.signal(Signal::Kill);
    executor.wait();
    let mut parameters = guarded(false);
    parameters["viewer_port"] = address.port().into();
    parameters["on_finish"] = "stay".into();
    parameters["tree_file"] = json!(graph.folder().join("tree0.xml"));
    let mut command = graph.node_command("bt_executor", &parameters);
    let _next = Process::spawn("bt_executor", &mut command);
    browser.wait_for_text("#count", "1 of 3");
    assert_eq!(place(&mut browser), before);
}

#[test]
fn another_tree_of_the_same_id_is_fitted() {
    let graph = Graph::new();
    let (executor, address) = watched(&graph, GUARDED, guarded(false));
    let Some(mut browser) = Browser::open(&format!("http://{address}/")) else {
        return;
    };
    take_a_place(&mut browser);
    browser.drag([800.0, 500.0], [100.0, 150.0]);
    executor.signal(Signal::Kill);
    executor.wait();
    let body = r#"<Sleep name="other" msec="9000000"/>"#;
    let _next = graph.executor(body, json!({"viewer_port": address.port()}));
    browser.wait_for_text("#node", "other RUNNING");
    let ([x, y], [middle, _]) = (
        place_of(&mut browser, "other", 0.5),
        browser.middle_of("#tree"),
    );
    assert!(
        (x - middle).abs() < 5.0 && (100.0..600.0).contains(&y),
        "{x} {y}"
    );
}

#[test]
fn ten_tabs_of_one_browser_all_follow_the_run() {
    let graph = Graph::new();
    let Some((_executor, mut browser)) = open(&graph, GUARDED, guarded(true)) else {
        return;
    };
    let url = browser.requests[0].clone();
    for _ in 1..10 {
        browser.open_tab(&url);
        browser.wait_for_text("#node", "long job RUNNING");
    }
    graph.probe().trigger("/bt_executor/halt").unwrap();
    for tab in 0..10 {
        browser.turn_to_tab(tab);
        browser.wait_for_text("#heading", "HALTED");
    }
}

#[test]
fn a_tick_or_a_halt_that_is_stuck_is_not_called_live() {
    let leaves = r#"
import asyncio, os, time
import bt_executor as bt

@bt.action
async def Hold(gate: str) -> None:
    def hold():
        while not os.path.exists(gate):
            time.sleep(0.01)
        os.remove(gate)
    hold()
    try:
        await asyncio.Event().wait()
    finally:
        hold()
"#;
    let graph = Graph::new();
    let (file, gate) = (graph.folder().join("hold.py"), graph.folder().join("gate"));
    std::fs::write(&file, leaves).unwrap();
    let body = format!(r#"<Hold gate="{}"/>"#, gate.display());
    let parameters = json!({"python_files": [file], "host_timeout": 3600});
    let (_executor, address) = watched(&graph, &body, parameters);
    let Some(mut browser) = Browser::open(&format!("http://{address}/")) else {
        return;
    };
    let mut see_it_through = || {
        browser.wait_for_text("#notices", "a tick has been running for");
        assert_eq!(browser.text("#link"), "Stuck");
        std::fs::write(&gate, "").unwrap();
        browser.wait_for_text("#link", "Live");
    };
    see_it_through();
    let client = graph.probe();
    std::thread::scope(|scope| {
        scope.spawn(|| client.trigger("/bt_executor/halt"));
        see_it_through();
    });
}

#[test]
fn a_run_without_its_clock_is_not_called_live() {
    let graph = Graph::new();
    let mut parameters = guarded(true);
    parameters["use_sim_time"] = true.into();
    let (_executor, address) = watched(&graph, GUARDED, parameters);
    if let Some(mut browser) = Browser::open(&format!("http://{address}/")) {
        browser.wait_for_text("#notices", "The tree stands still: use_sim_time is on");
    }
}
