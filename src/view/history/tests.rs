use std::time::Duration;

use serde_json::{Value as Json, json};

use super::History;
use crate::{
    Project, Registry,
    record::{Feed, Line, feed},
    runtime::{FirstTick, RunLoop, VirtualClock},
};

/// Runs trees on a clock that steps 10 ms a tick.
struct Watch {
    runner: RunLoop<VirtualClock, ()>,
    feed: Feed,
    history: History,
    now: Duration,
}

impl Watch {
    fn new(byte_limit: usize, body: &str) -> Self {
        let (tap, feed) = feed();
        let mut watch = Self {
            runner: RunLoop::new(VirtualClock::new(Duration::ZERO), ()),
            feed,
            history: History::new(byte_limit),
            now: Duration::ZERO,
        };
        watch.runner.add_observer(Box::new(tap));
        watch.start(body);
        watch
    }

    fn start(&mut self, body: &str) {
        let xml =
            format!(r#"<root BTCPP_format="4"><BehaviorTree ID="T">{body}</BehaviorTree></root>"#);
        let project = Project::parse("t.xml", &xml).unwrap();
        let tree = project.build(&Registry::new(), None).unwrap();
        self.runner.start(tree, FirstTick::AtOnce);
    }

    fn tick(&mut self, count: usize) {
        for _ in 0..count {
            self.runner.clock.now = self.now;
            self.runner.tick();
            self.now += Duration::from_millis(10);
        }
    }

    fn news(&mut self, place: &mut Option<u64>) -> Json {
        for update in self.feed.take().unwrap() {
            self.history.add(&Line::from(&update));
        }
        serde_json::from_str(&self.history.news(place)).unwrap()
    }
}

fn notes<'a>(list: &'a Json, kind: &'a str) -> impl Iterator<Item = &'a Json> {
    let all = list.as_array().unwrap().iter();
    all.filter(move |note| note["is"] == kind)
}

/// Each status note, as `2 RUNNING`.
fn statuses(list: &Json) -> Vec<String> {
    let shown = |note: &Json| format!("{} {}", note["node"], note["status"].as_str().unwrap());
    notes(list, "status").map(shown).collect()
}

const GUARDED: &str = r#"
    <ReactiveSequence>
      <Sequence><Script code="n += 1"/><ScriptCondition code="n &lt; 500"/></Sequence>
      <Sleep msec="100000000"/>
    </ReactiveSequence>"#;
const BLINKING: &str = r#"
    <Sequence>
      <Script code="once := 7"/>
      <Repeat num_cycles="-1"><Sleep msec="10"/></Repeat>
    </Sequence>"#;

#[test]
fn a_guard_is_one_row_until_its_answer_changes_and_its_parents_blame_it() {
    let mut watch = Watch::new(1 << 20, GUARDED);
    watch.runner.tree().unwrap().set("n", 0);
    watch.tick(500);
    let changes = &watch.news(&mut None)["changes"];
    let expected = "0 RUNNING, 2 SUCCESS, 3 SUCCESS, 1 SUCCESS, 4 RUNNING, \
                    3 FAILURE, 1 FAILURE, 4 HALTED, 0 FAILURE";
    assert_eq!(statuses(changes).join(", "), expected);
    assert_eq!(notes(changes, "status").last().unwrap()["cause"], 3);
    let written = notes(changes, "write").map(|note| note["value"].as_f64().unwrap());
    assert_eq!(Vec::from_iter(written), [0.0, 1.0, 500.0]);
}

#[test]
fn a_result_is_shown_anew_when_a_node_above_starts_again() {
    let pass = r#"<Sequence><AlwaysSuccess/><Sleep msec="10"/></Sequence>"#;
    let mut watch = Watch::new(
        1 << 20,
        &format!(r#"<Repeat num_cycles="3">{pass}</Repeat>"#),
    );
    watch.tick(10);
    let rows = statuses(&watch.news(&mut None)["changes"]);
    assert_eq!(rows.iter().filter(|row| *row == "2 SUCCESS").count(), 3);
}

#[test]
fn a_reader_that_falls_behind_is_told_and_gets_the_whole_state() {
    let mut watch = Watch::new(2000, BLINKING);
    let (mut quick, mut slow) = (None, None);
    assert_eq!(watch.news(&mut slow)["missed"], false);
    watch.news(&mut quick);
    for _ in 0..100 {
        watch.tick(1);
        assert_eq!(watch.news(&mut quick)["tree"], Json::Null);
    }
    let news = watch.news(&mut slow);
    assert_eq!(news["missed"], true);
    assert!(news.to_string().len() < 4000, "{news}");
    assert!(statuses(&news["earlier"]).contains(&"0 RUNNING".into()));
    let kept = notes(&news["earlier"], "write").next().unwrap();
    assert_eq!(kept["name"], "once");
    assert_eq!(watch.news(&mut slow), json!({"changes": []}));
}

#[test]
fn a_full_history_keeps_its_first_and_last_failure_and_counts_the_rest() {
    let body = r#"<Sequence>
        <Script code="n := 0"/><Repeat num_cycles="100"><Sleep msec="10"/></Repeat>
        <Repeat num_cycles="200"><ForceSuccess><Sequence>
          <Script code="n += 1"/><Sleep msec="10"/><AlwaysFailure/>
        </Sequence></ForceSuccess></Repeat>
        <Repeat num_cycles="300"><ForceSuccess>
          <ParallelAll><Parallel success_count="1"><Sleep msec="900"/><Sleep msec="10"/></Parallel></ParallelAll>
        </ForceSuccess></Repeat>
      </Sequence>"#;
    let all_of = |byte_limit| {
        let mut watch = Watch::new(byte_limit, body);
        watch.tick(2000);
        let news = watch.news(&mut None);
        assert!(news.to_string().len() < byte_limit + 5000);
        ["earlier", "changes"]
            .map(|part| news[part].as_array().unwrap().clone())
            .concat()
    };
    let (whole, short) = (all_of(1 << 30), all_of(20_000));
    let omitted = Vec::from_iter(short.iter().filter(|note| note["is"] == "omitted"));
    let is_kept = |note: &&Json| {
        let serial = note["serial"].as_u64();
        !omitted
            .iter()
            .any(|gap| (gap["first"].as_u64()..=gap["serial"].as_u64()).contains(&serial))
    };
    let incidents = |notes: &[Json], status: &str| {
        let of_kind = |note: &&Json| note["incident"] == true && note["status"] == status;
        Vec::from_iter(notes.iter().filter(of_kind).cloned())
    };
    for (status, total, count) in [("FAILURE", "failures", 200), ("HALTED", "halts", 300)] {
        let kept = incidents(&short, status).iter().filter(is_kept).count() as u64;
        let left_out: u64 = omitted.iter().map(|gap| gap[total].as_u64().unwrap()).sum();
        assert!(
            left_out > 0 && kept + left_out == count,
            "{kept} {left_out}"
        );
    }
    let failures = incidents(&whole, "FAILURE");
    for (failure, n) in [(&failures[0], 1.0), (&failures[199], 200.0)] {
        let at = short.iter().position(|note| note == failure).unwrap();
        assert!(is_kept(&failure));
        let written = short[..at]
            .iter()
            .rfind(|note| note["name"] == "n")
            .unwrap();
        assert_eq!(written["value"].as_f64(), Some(n));
    }
}

#[test]
fn lost_events_leave_a_gap_and_then_the_true_state() {
    let body = r#"<Sequence>
        <Repeat num_cycles="50000"><Sleep msec="10"/></Repeat>
        <Script code="late := 1"/><Sleep msec="100000000"/>
      </Sequence>"#;
    let mut watch = Watch::new(1 << 20, body);
    let mut place = None;
    watch.tick(110_000);
    watch.news(&mut place);
    watch.tick(1);
    let changes = &watch.news(&mut place)["changes"];
    assert_eq!(changes[0]["is"], "gap");
    assert_eq!(notes(changes, "write").next().unwrap()["name"], "late");
    assert_eq!(statuses(changes).last().unwrap(), "4 RUNNING");
}

#[test]
fn runs_of_one_tree_share_a_timeline_and_another_tree_begins_a_new_one() {
    let mut watch = Watch::new(1 << 20, "<AlwaysFailure/>");
    let mut place = None;
    watch.tick(1);
    watch.news(&mut place);
    watch.start("<AlwaysFailure/>");
    watch.tick(1);
    assert_eq!(statuses(&watch.news(&mut place)["changes"]), ["0 FAILURE"]);
    assert_eq!(notes(&watch.news(&mut None)["changes"], "end").count(), 2);

    watch.start("<AlwaysSuccess/>");
    watch.tick(1);
    let news = watch.news(&mut place);
    assert_eq!(news["tree"]["nodes"][0]["type"], "AlwaysSuccess");
    assert_eq!(news["missed"], false);
    assert_eq!(statuses(&news["changes"]), ["0 SUCCESS"]);
}
