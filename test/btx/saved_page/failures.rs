//! Failures and halts: each is there, with the values of its moment.

use super::{FIVE_FAILURES, page_of, recorded, saved};
use crate::{folder::Folder, support::Browser};

#[test]
fn failures_are_counted_and_stepped_through_in_both_directions() {
    let Some(mut browser) = page_of(Folder::with_tree(FIVE_FAILURES)) else {
        return;
    };
    assert_eq!(browser.text("#count"), "5");
    for (key, place) in "ppppppnn".chars().zip([5, 4, 3, 2, 1, 1, 2, 3]) {
        browser.press(&key.to_string());
        assert_eq!(browser.text("#count"), format!("{place} of 5"));
        assert_eq!(browser.text("#blackboard .value"), format!("n{place}"));
        assert!(browser.text("#node").contains("enough FAILURE"));
    }
    browser.click("#list");
    assert_eq!(browser.text("#transitions").matches("enough").count(), 5);
    browser.click(".row");
    assert_eq!(browser.text("#count"), "1 of 5");
    browser.enter("#search", "rest");
    assert_eq!(browser.text("#count"), "0 found");
}

#[test]
fn a_past_failure_shows_the_ports_of_its_moment() {
    let tree = r#"<Sequence>
        <Script code="charge := 12"/>
        <ForceSuccess><ScriptCondition name="charged" code="charge > 20"/></ForceSuccess>
        <Sleep msec="1000"/><Script code="charge := 95"/>
      </Sequence>"#;
    let Some(mut browser) = page_of(Folder::with_tree(tree)) else {
        return;
    };
    browser.enter("#search", "charged");
    let panel = browser.text("#node");
    let ports = "PORTS AT 0.000 S codecharge > 20 charge12 since changed: charge = 95";
    assert!(panel.contains(ports), "{panel}");
    assert_eq!(browser.text("#blackboard .value"), "charge95");
    browser.click("#node .spread button");
    assert_eq!(browser.text("#blackboard .value"), "charge12");
}

#[test]
fn every_view_blames_the_failure_that_decided_and_not_a_later_one_that_was_absorbed() {
    let mut browser = None::<Browser>;
    let absorbed = r#"<Sequence><Sleep msec="50"/>
        <Fallback><AlwaysFailure name="absorbed"/><AlwaysSuccess/></Fallback></Sequence>"#;
    let catcher_fails = r#"<AlwaysFailure name="catcher"/>"#;
    for (control, later) in [
        ("TryCatch", absorbed),
        ("ParallelAll", absorbed),
        ("TryCatch", catcher_fails),
    ] {
        let tree = format!(
            r#"<{control}><ScriptCondition name="culprit" code="false"/>{later}</{control}>"#
        );
        let folder = Folder::with_tree(&tree);
        let sim = folder
            .btx(&["sim", "tree.xml", "--record", "run.btlog"])
            .stdout;
        assert!(sim.contains(r#"in ScriptCondition "culprit""#), "{sim}");
        let log = folder.btx(&["log", "run.btlog"]).stdout;
        assert!(log.contains(r#"Cause: ScriptCondition "culprit""#), "{log}");
        assert!(
            log.contains(&format!(
                r#"{control} (tree.xml:1), because of ScriptCondition "culprit""#
            )),
            "{log}"
        );
        let url = saved(&folder, &["run.btlog"]);
        match &mut browser {
            Some(browser) => browser.load(&url),
            None => browser = Browser::open(&url),
        }
        if let Some(browser) = &mut browser {
            assert_eq!(
                browser.text("#failure .path"),
                format!("{control} › culprit")
            );
            browser.wait_for_text(
                "#transitions",
                &format!("{control} culprit: its script is false"),
            );
        }
    }
}

#[test]
fn a_halt_names_its_guard_with_what_that_read_and_its_goal_is_followed_to_the_end() {
    let tree = r#"<Sequence><ReactiveFallback>
          <ScriptCondition name="low" code="charge &lt; limit"/>
          <RosAction name="drive" action_name="drive" type="patrol_msgs/action/Drive"/>
        </ReactiveFallback><Script code="charge := 100"/></Sequence>"#;
    let scenario = "blackboard: {charge: 50, limit: 20}
leaves: {drive: {duration: 9, cancel_duration: 2}}
changes: [{at: 1, blackboard: {charge: 12}}]";
    let Some(mut browser) = page_of(Folder::with_tree(tree).file("scenario.yaml", scenario)) else {
        return;
    };
    assert_eq!(browser.text("#count"), "0");
    browser.evaluate("$('kind').focus()");
    browser.press("ArrowDown");
    browser.click("#next-failure");
    assert_eq!(browser.text("#count"), "1 of 1");
    browser.wait_for_text("#node", "HALTED BY low, with charge = 12, limit = 20");
    browser.wait_for_text("#node", "canceled at 3.0");
}

#[test]
fn a_guard_that_fails_many_times_in_a_row_says_how_often() {
    let tree = r#"<RetryUntilSuccessful num_attempts="7">
        <Sequence><ScriptCondition name="ready" code="false"/></Sequence>
      </RetryUntilSuccessful>"#;
    let Some(mut browser) = page_of(Folder::with_tree(tree)) else {
        return;
    };
    browser.wait_for_text("#failure", "7 times in a row");
    browser.wait_for_text("#transitions", "FAILURE ready 7 times, until");
}

#[test]
fn things_that_look_alike_are_told_apart() {
    let tree = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><Sequence>
          <Script code="a := 1; b := '1'; c := 'x   y'"/><SubTree ID="Visit"/><SubTree ID="Visit"/>
          <Sleep name="rest" msec="10" _skipIf="a == 1"/>
        </Sequence></BehaviorTree>
        <BehaviorTree ID="Visit"><Script code="here := true"/></BehaviorTree></root>"#;
    let Some(mut browser) = page_of(Folder::with_tree(tree)) else {
        return;
    };
    browser.wait_for_text("#blackboard", r#"a1 b"1" c"x y" Visit #1 here"#);
    browser.wait_for_text("#transitions", "SUCCESS Visit #2");
    browser.wait_for_text("#transitions", "SKIPPED rest");
    let shown = browser.evaluate("$('blackboard').innerText");
    assert!(shown.as_str().unwrap().contains("x   y"), "{shown}");
}

/// `x` is 0, and 1 from half a second on.
fn with_change(tree: &str) -> Folder {
    let scenario = "{time_limit: 2, blackboard: {x: 0}, changes: [{at: 0.5, blackboard: {x: 1}}]}";
    recorded(Folder::with_tree(tree).file("scenario.yaml", scenario))
}

const DRIVE: &str = r#"<Sleep name="drive" msec="9000"/>"#;

#[test]
fn a_halt_shows_what_its_guard_read_whatever_was_written_since() {
    let guarded = |guard: &str| format!("<ReactiveSequence>{guard}{DRIVE}</ReactiveSequence>");
    let chosen = |then: &str| {
        format!(
            r#"<ReactiveFallback><Sequence><ScriptCondition code="x == 1"/>{then}</Sequence>{DRIVE}</ReactiveFallback>"#
        )
    };
    let resets = r#"<Sleep msec="9000" _onHalted="x := 0"/>"#;
    for tree in [
        guarded(r#"<ScriptCondition code="x == 0" _onFailure="x := 0"/>"#),
        format!(
            r#"<Sequence><Script code="n := 0"/>{}</Sequence>"#,
            guarded(r#"<ScriptCondition code="x == 0" _post="x := n"/>"#)
        ),
        guarded(r#"<Sequence _onFailure="x := 0"><ScriptCondition code="x == 0"/></Sequence>"#),
        guarded(r#"<AlwaysSuccess _failureIf="x == 1" _onFailure="x := 0"/>"#),
        chosen(r#"<Script code="x := 0"/>"#),
        chosen(r#"<SetBlackboard output_key="x" value="0"/>"#),
        chosen(r#"<UnsetBlackboard key="x"/>"#),
        format!(r#"<Parallel _while="x == 0">{resets}{DRIVE}</Parallel>"#),
    ] {
        let log = with_change(&tree).btx(&["log", "run.btlog"]).stdout;
        let halt = log
            .lines()
            .find(|it| it.contains(r#"halted   Sleep "drive""#));
        assert!(
            halt.is_some_and(|it| it.ends_with(" with x = 1")),
            "{tree}\n{log}"
        );
    }
}

#[test]
fn a_failure_that_was_absorbed_is_counted_but_is_not_the_last_failure() {
    let danger =
        |value: u8| format!(r#"<Sequence><ScriptCondition code="x == {value}"/></Sequence>"#);
    let mut browser = None::<Browser>;
    for tree in [
        format!("<ReactiveFallback>{}{DRIVE}</ReactiveFallback>", danger(1)),
        format!("<ReactiveFallback>{}{DRIVE}</ReactiveFallback>", danger(2)),
        format!(
            r#"<Fallback><Timeout msec="100">{DRIVE}</Timeout><Script code="x := 2"/></Fallback>"#
        ),
        format!(
            "<ReactiveSequence><ForceSuccess>{}</ForceSuccess>{DRIVE}</ReactiveSequence>",
            danger(0)
        ),
    ] {
        let folder = with_change(&tree);
        let url = saved(&folder, &["run.btlog"]);
        match &mut browser {
            Some(browser) => browser.load(&url),
            None => browser = Browser::open(&url),
        }
        let Some(browser) = &mut browser else { return };
        assert_eq!(browser.text("#failure"), "", "{tree}");
        browser.press("p");
        assert_eq!(browser.text("#count"), "1 of 1", "{tree}");
        browser.wait_for_text("#failure", "LAST FAILURE");
    }
}

#[test]
fn an_inverter_names_its_child_and_the_ending_has_the_values_of_the_failure() {
    let guard =
        r#"<Inverter><ScriptCondition name="estop" code="x == 1" _post="x := 0"/></Inverter>"#;
    let plain = guard.replace(r#" _post="x := 0""#, "");
    for guard in [guard, &plain] {
        let folder = with_change(&format!(
            "<ReactiveSequence>{guard}{DRIVE}</ReactiveSequence>"
        ));
        let log = folder.btx(&["log", "run.btlog"]).stdout;
        assert!(
            log.contains("Reason: its child \"estop\" succeeded\n  Values: x = 1\n"),
            "{log}"
        );
        if let Some(mut browser) = Browser::open(&saved(&folder, &["run.btlog"])) {
            browser.wait_for_text("#failure", r#"its child "estop" succeeded x = 1"#);
        }
    }
}
