//! A page says what it lacks.

use std::fs;

use serde_json::json;

use super::{FIVE_FAILURES, recorded, saved};
use crate::{folder::Folder, support::Browser};

fn lines_of(folder: &Folder) -> Vec<String> {
    let text = fs::read_to_string(folder.path("run.btlog.jsonl")).unwrap();
    text.split_inclusive('\n').map(Into::into).collect()
}

#[test]
fn a_recording_that_is_less_than_the_whole_run_says_so() {
    let folder = recorded(Folder::with_tree(FIVE_FAILURES));
    let Some(mut browser) = Browser::open(&saved(&folder, &["run.btlog"])) else {
        return;
    };
    assert_eq!(browser.text("#notices"), "");

    let lines = lines_of(&folder);
    let late = lines[2].replace(r#""time":0.0,"lost":0"#, r#""time":60.0,"lost":1234"#);
    let folder = folder
        .file("cut", lines[..6].concat() + &lines[6][..20])
        .file("late", lines[..2].concat() + &late);
    browser.load(&saved(&folder, &["cut"]));
    browser.wait_for_text("#notices", "cut is cut off or damaged");
    browser.wait_for_text("#notices", "No ending is recorded");
    browser.wait_for_text("#heading", "NO ENDING");

    browser.load(&saved(&folder, &["late"]));
    browser.wait_for_text("#notices", "before 60.000 s is in earlier parts");
    browser.wait_for_text("#notices", "1,234 events came too fast");
    browser.load(&saved(&folder, &["late", "cut"]));
    browser.wait_for_text("#notices", "s to 60.000 s");

    fs::remove_file(folder.path("run.btlog.jsonl")).unwrap();
    browser.load(&saved(&folder, &["run.btlog"]));
    browser.wait_for_text("#notices", "a .btlog alone has no reasons");
    browser.wait_for_text("#failure", "enough The reason is not in this recording");
    browser.wait_for_text("#blackboard", "not in this recording");
}

#[test]
fn a_run_too_long_for_a_page_keeps_its_failures_and_says_what_it_left_out() {
    let folder = recorded(Folder::with_tree(FIVE_FAILURES));
    let mut lines = lines_of(&folder);
    // Between two failures, 40 MB of rows and values.
    let filler = (0..40).map(|at| {
        let value = at.to_string() + &"x".repeat(1_000_000);
        let write = json!({"event": "write", "key": 9, "scope": 0, "name": "big", "value": value});
        let (from, to) = [("IDLE", "RUNNING"), ("RUNNING", "SUCCESS")][at % 2];
        let status = json!({"event": "status", "node": 1, "from": from, "to": to});
        json!({"type": "tick", "time": 1.5, "events": [write, status]}).to_string() + "\n"
    });
    let place = lines.iter().position(|line| line.contains(r#""time":2."#));
    let place = place.unwrap();
    lines.splice(place..place, filler);
    let folder = folder.file("long", lines.concat());
    let Some(mut browser) = Browser::open(&saved(&folder, &["long"])) else {
        return;
    };
    let notice = browser.text("#notices");
    let span = "rows between 0.000 s and 1.500 s, with 0 failures and 0 halts";
    assert!(
        notice.starts_with("Left out") && notice.contains(span),
        "{notice}"
    );
    browser.press("n");
    assert_eq!(browser.text("#count"), "1 of 5");
    assert_eq!(browser.text("#blackboard .value"), "n1");
}

#[test]
fn a_cut_value_says_how_much_is_missing() {
    let tree = format!(r#"<Script code="note := '{}'"/>"#, "x".repeat(1030));
    let folder = recorded(Folder::with_tree(&tree));
    if let Some(mut browser) = Browser::open(&saved(&folder, &["run.btlog"])) {
        assert_eq!(browser.text("#blackboard mark"), "… 6 more bytes not kept");
    }
}

#[test]
fn a_goal_that_has_not_ended_with_its_run_is_named() {
    let tree = r#"<Timeout msec="1000"><RosAction name="drive" action_name="drive" type="a/action/B"/></Timeout>"#;
    for (seconds, is_left) in [(2, false), (900, true)] {
        let scenario = format!("leaves: {{drive: {{duration: 9000, cancel_duration: {seconds}}}}}");
        let folder = recorded(Folder::with_tree(tree).file("scenario.yaml", scenario));
        let log = folder.btx(&["log", "run.btlog"]).stdout;
        let last = log.lines().last().unwrap();
        let is_named = last.contains("May still be running") && last.contains(r#""drive""#);
        assert_eq!(is_named, is_left, "{log}");
        let report = folder.btx(&["log", "run.btlog", "--format=json"]).json();
        assert_eq!(report["stopping"][0]["node"] == 1, is_left);
        if let Some(mut browser) = Browser::open(&saved(&folder, &["run.btlog"])) {
            let notices = browser.text("#notices");
            assert_eq!(
                notices.contains("May still be running: 1 goal of drive"),
                is_left,
                "{notices}"
            );
        }
    }
}

#[test]
fn a_restored_run_is_not_called_a_later_part() {
    let folder = recorded(Folder::with_tree(FIVE_FAILURES));
    let lines = lines_of(&folder);
    let sync = lines[2].replace(r#""time":0.0"#, r#""time":60.0"#);
    let restored = json!({"type": "restored", "time": 60.0, "saved_unix_us": 1, "waits": false});
    let folder = folder.file("kept", format!("{}{sync}{restored}\n", lines[..2].concat()));
    let words = "went on from a saved state at 60.000 s";
    let log = folder.btx(&["log", "kept"]).stdout;
    assert!(log.contains(words), "{log}");
    if let Some(mut browser) = Browser::open(&saved(&folder, &["kept"])) {
        browser.wait_for_text("#notices", words);
        assert!(!browser.text("#notices").contains("earlier parts"));
    }
}
