//! Waits for a resource, counterexamples and reasons of several lines.

use std::fs;

use super::{FIVE_FAILURES, page_of, recorded, saved};
use crate::{folder::Folder, support::Browser};

fn drive_then_arm(uses: &str) -> String {
    let action = |name| {
        format!(r#"<RosAction name="{name}" action_name="{name}" type="a/action/B" {uses}/>"#)
    };
    let (drive, arm) = (action("drive"), action("arm"));
    format!(r#"<Fallback><Timeout msec="1000">{drive}</Timeout>{arm}</Fallback>"#)
}

#[test]
fn a_leaf_that_waits_for_a_resource_says_for_which() {
    let scenario = "leaves: {drive: {duration: 9, cancel_duration: 2}}";
    let folder = Folder::with_tree(&drive_then_arm(r#"_uses="motion""#));
    let Some(mut browser) = page_of(folder.file("scenario.yaml", scenario)) else {
        return;
    };
    browser.enter("#search", "arm");
    browser.click("#back");
    for _ in 0..10 {
        if !browser.text("#node").contains("WAITING") {
            browser.press(",");
        }
    }
    assert!(browser.text("#node .reason").contains("motion"));
    browser.wait_for_text("#heading", "looking back at 1.000");
}

#[test]
fn a_leaf_without_goals_stops_waiting_when_its_turn_comes() {
    let tree = r#"<Parallel><Sleep msec="1000" _uses="arm"/>
        <Sleep name="second" msec="60000" _uses="arm"/></Parallel>"#;
    let folder = Folder::with_tree(&format!(
        "<Parallel>{tree}<Sleep msec=\"2000\"/></Parallel>"
    ));
    let Some(mut browser) = page_of(folder.file("scenario.yaml", "time_limit: 3")) else {
        return;
    };
    browser.enter("#search", "second");
    browser.click("#back");
    for _ in 0..10 {
        if !browser.text("#heading").contains("looking back at 2.000") {
            browser.press(",");
        }
    }
    browser.wait_for_text("#heading", "looking back at 2.000");
    let panel = browser.text("#node");
    assert!(
        panel.contains("RUNNING") && !panel.contains("WAITING"),
        "{panel}"
    );
}

#[test]
fn a_counterexample_names_the_rule_that_it_breaks() {
    let rule = "active('drive') && active('arm')";
    let folder =
        Folder::with_tree(&drive_then_arm("")).file("r.yaml", format!("never: [\"{rule}\"]"));
    let verify = [
        "verify",
        "tree.xml",
        "--rules",
        "r.yaml",
        "--counterexample",
        "scenario.yaml",
    ];
    assert_eq!(folder.btx(&verify).code, 1);
    let folder = recorded(folder);
    let expected = format!("Not as expected: `{rule}` is true at");
    let log = folder.btx(&["log", "run.btlog"]).stdout;
    assert!(log.contains(&expected), "{log}");
    if let Some(mut browser) = Browser::open(&saved(&folder, &["run.btlog"])) {
        browser.wait_for_text("#notices", &expected);
        browser.wait_for_text("#heading", "looking back at 1.000");
        browser.wait_for_text("#node", "arm RUNNING");
        browser.wait_for_text(".row.current", rule);
    }
}

#[test]
fn a_page_opens_at_a_broken_rule_though_the_run_went_on() {
    let folder =
        Folder::with_tree(FIVE_FAILURES).file("scenario.yaml", "expect: {never: ['n == 2']}");
    if let Some(mut browser) = page_of(folder) {
        browser.wait_for_text("#heading", "looking back at 2.000");
        assert_eq!(browser.text("#blackboard .value"), "n2");
        browser.press("l");
        assert_eq!(browser.text("#blackboard .value"), "n5");
    }
}

#[test]
fn a_text_that_reads_like_a_broken_rule_is_none() {
    let scenario = "expect: {blackboard: {n: '` is true at 2 s'}}";
    let folder = Folder::with_tree(FIVE_FAILURES).file("scenario.yaml", scenario);
    if let Some(mut browser) = page_of(folder) {
        browser.wait_for_text("#notices", "is true at 2 s");
        assert!(!browser.text("#heading").contains("looking back at 2.000"));
    }
}

#[test]
fn a_traceback_keeps_its_lines() {
    let folder = recorded(Folder::with_tree(r#"<Script code="a := missing"/>"#));
    let lines = fs::read_to_string(folder.path("run.btlog.jsonl")).unwrap();
    let traceback = r#""reason":"Traceback:\n  File \"leaves.py\", line 3\nKeyError: "#;
    let folder = folder.file("run.btlog.jsonl", lines.replace(r#""reason":""#, traceback));
    let log = folder.btx(&["log", "run.btlog"]).stdout;
    assert!(
        log.contains("Traceback:\n      File \"leaves.py\", line 3\n    KeyError"),
        "{log}"
    );
    if let Some(mut browser) = Browser::open(&saved(&folder, &["run.btlog"])) {
        let shown = browser.evaluate("document.querySelector('#failure .reason').innerText");
        assert!(
            shown.as_str().unwrap().starts_with("Traceback:\n  File"),
            "{shown}"
        );
    }
}
