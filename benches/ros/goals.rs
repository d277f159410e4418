//! `bt_executor` at 10 Hz against the [server](crate::server), whose journal gives every time.
//!
//! Each client first sends one goal that does not count, since it waits for discovery.

use serde_json::json;

use crate::{
    bare,
    figures::{Row, median, private_megabytes, quantile},
    server::{self, ACTION, ALARMS, Entry, REPORT, UNTIL_CANCELLED},
    start_role,
    support::{Graph, Process},
};

pub const IN_A_ROW: usize = 2000;
const ALARM_COUNT: usize = 200;
const PERIOD_MS: f64 = 100.0;
/// The two sides take turns, and the median round counts.
const ROUNDS: usize = 5;

/// What one client did.
struct Round {
    /// Without the first goal. The last is the one that asked for the report.
    journal: Vec<Entry>,
    /// How often it had to ask for a result again.
    repeats: f64,
    megabytes: f64,
}

impl Round {
    fn of(start_client: impl FnOnce(&Graph) -> Process) -> Self {
        let graph = Graph::new();
        let server = start_role(&graph, server::ROLE);
        let client = start_client(&graph);
        let mut report = server.wait_for_event("the journal", |_| true);
        let mut journal: Vec<Entry> = serde_json::from_value(report["journal"].take()).unwrap();
        Self {
            journal: journal.split_off(1),
            repeats: report["repeats"].as_f64().unwrap(),
            megabytes: private_megabytes(&client),
        }
    }

    fn of_tree(body: &str) -> Self {
        Self::with_guardian(body, true)
    }

    fn with_guardian(body: &str, guardian: bool) -> Self {
        let first = goal(1);
        // Otherwise it could overtake a cancel, which the report would then lack.
        let last = goal(REPORT).replace("/>", r#" wait_for_cancels="true"/>"#);
        // The sleep keeps the tree, and so its memory.
        let tree = format!(r#"<Sequence>{first}{body}{last}<Sleep msec="60000"/></Sequence>"#);
        Self::of(|graph| {
            graph.executor(
                &tree,
                json!({"tick_rate": 1000.0 / PERIOD_MS, "guardian": guardian}),
            )
        })
    }

    /// From the sending of the first of its `count` goals to that of the one after them.
    fn milliseconds(&self, count: usize) -> f64 {
        assert_eq!(self.journal.len(), count + 1, "each goal is sent once");
        1e3 * (self.journal[count].sent - self.journal[0].sent)
    }

    /// From each result to the next goal.
    fn gaps_ms(&self) -> impl Iterator<Item = f64> {
        (self.journal.windows(2)).map(|pair| 1e3 * (pair[1].sent - pair[0].answered))
    }
}

pub fn goal(order: i32) -> String {
    let kind = "test_msgs/action/Fibonacci";
    format!(r#"<RosAction action_name="{ACTION}" type="{kind}" goal.order="{order}"/>"#)
}

pub fn in_a_row() {
    let tree = format!(r#"<Repeat num_cycles="{IN_A_ROW}">{}</Repeat>"#, goal(1));
    let bare_round = || Round::of(|graph| start_role(graph, bare::LOOP));
    let rounds = (0..ROUNDS).map(|_| (Round::of_tree(&tree), bare_round()));
    let sides: [Vec<Round>; 2] = rounds.collect::<(_, _)>().into();
    let both = |figure: fn(&Round) -> f64| sides.each_ref().map(|it| median(it.iter().map(figure)));

    let [ours, bare] = both(|round| round.milliseconds(IN_A_ROW));
    Row {
        what: "2,000 goals in a row at 10 Hz".into(),
        ours: format!("{ours:.0} ms"),
        reference: format!("{bare:.0} ms, a bare rclrs loop"),
        ratio: format!("{:.2}x", ours / bare),
        target: "at most 1.2x",
        met: Some(ours / bare <= 1.2),
    }
    .print();

    let turn = |guardian| Round::with_guardian(&tree, guardian).milliseconds(IN_A_ROW);
    let (with, without): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (turn(true), turn(false))).unzip();
    let (with, without) = (median(with), median(without));
    Row {
        what: "The same with and without the guardian".into(),
        ours: format!("{with:.0} ms"),
        reference: format!("{without:.0} ms without"),
        ratio: format!("{:.2}x", with / without),
        target: "at most 1.1x",
        met: Some(with / without <= 1.1),
    }
    .print();

    let [ours, bare] = both(|round| quantile(round.gaps_ms(), 0.99));
    Row {
        what: "From a result to the next goal, p99".into(),
        ours: format!("{ours:.2} ms"),
        reference: format!("a period of {PERIOD_MS} ms (the bare loop takes {bare:.2} ms)"),
        ratio: format!("{:.2}%", 100.0 * ours / PERIOD_MS),
        target: "under 1%",
        met: Some(ours < PERIOD_MS / 100.0),
    }
    .print();
}

pub fn guarded() {
    let (work, cycles) = (goal(UNTIL_CANCELLED), 1 + ALARM_COUNT);
    let round = Round::of_tree(&format!(
        r#"<Script code="alarms := 0; seen := 0"/>
        <Repeat num_cycles="{cycles}"><Fallback>
          <ReactiveSequence>
            <ForceSuccess>
              <RosSubscribe topic_name="{ALARMS}" type="test_msgs/msg/BasicTypes"
                qos.durability="transient_local" message.int32_value="{{alarms}}"/>
            </ForceSuccess>
            <ScriptCondition code="alarms == seen"/>
            {work}
          </ReactiveSequence>
          <Script code="seen = alarms"/>
        </Fallback></Repeat>"#
    ));
    // The first alarm may wait for the topic's discovery.
    let delay = |goal: &Entry| 1e3 * (goal.cancel_sent.unwrap() - goal.alarmed.unwrap());
    let delays = || round.journal[1..cycles].iter().map(delay);
    let (usual, worst) = (median(delays()), quantile(delays(), 1.0));
    Row {
        what: format!("From a guard's message to the cancel, worst of {ALARM_COUNT}"),
        ours: format!("{worst:.2} ms (median {usual:.2})"),
        reference: format!("a period of {PERIOD_MS} ms"),
        ratio: format!("{:.2}%", 100.0 * worst / PERIOD_MS),
        target: "at most a period",
        met: Some(worst <= PERIOD_MS),
    }
    .print();
}

pub fn at_once() {
    let mut sizes = [1, 100, 1000].map(|count| (count, Vec::new()));
    for _ in 0..ROUNDS {
        for (count, rounds) in &mut sizes {
            let leaves = goal(*count as i32).repeat(*count);
            rounds.push(Round::of_tree(&format!("<Parallel>{leaves}</Parallel>")));
        }
    }
    let [[_, base, _], few, many] = sizes.map(|(count, rounds)| {
        let typical = |figure: &dyn Fn(&Round) -> f64| median(rounds.iter().map(figure));
        [
            typical(&|round| round.milliseconds(count)),
            typical(&|round| round.megabytes),
            typical(&|round| round.repeats),
        ]
    });
    let describe = |count, [time, memory, repeats]: [f64; 3]| {
        let added = memory - base;
        format!("{count} goals: {time:.0} ms, +{added:.2} MB, {repeats} results asked for again")
    };
    let (time, memory) = (many[0] / few[0], (many[1] - base) / (few[1] - base));
    Row {
        what: "10 times the concurrent goals: time, memory".into(),
        ours: describe("1,000", many),
        reference: describe("100", few),
        ratio: format!("{time:.1}x, {memory:.1}x"),
        target: "at most 12x",
        met: Some(time.max(memory) <= 12.0),
    }
    .print();
}
