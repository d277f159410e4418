//! The search against random simulation, and against every scenario of a small kind.

use std::{fmt::Write, sync::atomic::AtomicBool};

use proptest::{
    prelude::RngExt as _,
    test_runner::{RngAlgorithm, TestRng},
};

use super::{Answer, Limits, Proof, Report, RulesFile};
use crate::{
    engine::{Format, Registry},
    load::Project,
    nav2::{self, Distribution, Robot},
    sim::{Scenario, Simulation},
    source::Source,
};

const LEAVES: &str = "version: 1
leaves:
  Act:
    action: nowhere_msgs/action/Act
    name_port: server
    inputs: {server: string, wait_for_cancels: {type: bool, default: false}}
    wait_for_cancels: wait_for_cancels
  Go:
    action: nowhere_msgs/action/Act
    name_port: server
    inputs: {server: string}
  Tell:
    action: nowhere_msgs/action/Act
    name_port: server
    inputs: {server: string}
    outputs: {early: bool, late: bool}
    on_start: early := true
    on_feedback: early := feedback.flag
    on_result: late := result.flag
    on_abort: late := result.flag
    on_halt: late := false
";
/// Of Nav2's nodes, those that its trees with recoveries are made of.
const NAV2_NODES: [&str; 5] = [
    "PipelineSequence",
    "RecoveryNode",
    "RoundRobin",
    "RateController",
    "GoalUpdated",
];

thread_local! {
    static REGISTRY: Registry = {
        let (mut registry, mut all) = (Registry::new(), Registry::new());
        registry.embedded_leaves("leaves.yaml", LEAVES, None).unwrap();
        nav2::register(&mut all, &Robot::offline(), Distribution::Jazzy).unwrap();
        for id in NAV2_NODES {
            registry.add(all.get(id, Format::Four).unwrap().clone());
        }
        registry
    };
}

struct Random {
    rng: TestRng,
    /// How many leaves there are, which are called `a0`, `a1` and so on.
    leaves: usize,
    has_timers: bool,
    /// Without such a leaf, a search leaves out the cancels that no rule or resource asks about.
    may_wait_for_cancels: bool,
    /// Whether it also has nodes that remember what they saw, and Nav2's controls.
    has_memory: bool,
    /// Whether some leaves write `stop`.
    has_outputs: bool,
    /// Those that do, each with its output.
    writers: Vec<(usize, &'static str)>,
}

impl Random {
    fn new(seed: u32, has_timers: bool) -> Self {
        Self {
            rng: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 8].concat()),
            leaves: 0,
            has_timers,
            may_wait_for_cancels: seed.is_multiple_of(2),
            has_memory: seed.is_multiple_of(3),
            has_outputs: has_timers && seed % 5 < 2,
            writers: Vec::new(),
        }
    }

    fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn action(&mut self) -> String {
        let more = self.one_of(&[
            "",
            "",
            r#"_uses="m""#,
            r#"_uses="m;n""#,
            r#"wait_for_cancels="true""#,
        ]);
        let (id, more) = match self.may_wait_for_cancels {
            true => ("Act", more),
            false => ("Go", if more.contains("wait") { "" } else { more }),
        };
        self.leaves += 1;
        if self.has_outputs && self.below(2) == 0 {
            let (leaf, output) = (self.leaves - 1, self.one_of(&["early", "late"]));
            self.writers.push((leaf, output));
            return format!(r#"<Tell name="a{leaf}" server="a{leaf}" {output}="{{stop}}"/>"#);
        }
        format!(
            r#"<{id} name="a{0}" server="a{0}" {more}/>"#,
            self.leaves - 1
        )
    }

    fn node(&mut self, depth: usize, most_leaves: usize) -> String {
        let mut parents = vec![
            "Sequence",
            "Fallback",
            "ReactiveSequence",
            "ReactiveFallback",
            "Parallel success_count='1'",
            "ParallelAll",
            "Inverter",
            "ForceSuccess",
            "RetryUntilSuccessful num_attempts='2'",
            "guard",
        ];
        let mut leaves = vec![
            "<ScriptCondition code='stop'/>",
            "<ScriptCondition code='!stop'/>",
        ];
        if self.has_timers {
            parents.extend([
                "Timeout msec='70'",
                "Timeout msec='100'",
                "Delay delay_msec='30'",
                "KeepRunningUntilFailure",
            ]);
            leaves.extend(["<Sleep msec='40'/>", "<Sleep msec='100'/>"]);
        }
        if self.has_memory {
            parents.extend([
                "PipelineSequence",
                "RecoveryNode",
                "RoundRobin",
                "SkipUnlessUpdated entry='stop'",
                "WaitValueUpdate entry='stop'",
                "new goal",
            ]);
            parents.extend(self.has_timers.then_some("RateController hz='20'"));
            leaves.extend([
                "<WasEntryUpdated entry='stop'/>",
                "<GoalUpdated goal='{stop}'/>",
            ]);
        }
        if depth == 0 || self.below(6) == 0 {
            let is_action = self.leaves < most_leaves && (self.leaves == 0 || self.below(3) > 0);
            return if is_action {
                self.action()
            } else {
                self.one_of(&leaves).into()
            };
        }
        let (opening, first) = (self.one_of(&parents), self.node(depth - 1, most_leaves));
        match opening.split(' ').next().unwrap() {
            "guard" => format!(
                "<ReactiveSequence><ScriptCondition code='!stop'/>{first}</ReactiveSequence>"
            ),
            "new" => format!(
                "<ReactiveFallback><GoalUpdated goal='{{stop}}'/>{first}</ReactiveFallback>"
            ),
            tag if ["Sequence", "Fallback", "Parallel", "Recovery", "RoundRobin"]
                .iter()
                .any(|it| tag.contains(it)) =>
            {
                format!(
                    "<{opening}>{first}{}</{tag}>",
                    self.node(depth - 1, most_leaves)
                )
            }
            tag => format!("<{opening}>{first}</{tag}>"),
        }
    }

    fn term(&mut self) -> String {
        let query = self.one_of(&[
            "running",
            "active",
            "active",
            "started",
            "succeeded",
            "failed",
        ]);
        let (not, leaf) = (self.one_of(&["", "", "!"]), self.below(self.leaves));
        format!("{not}{query}('a{leaf}')")
    }

    fn rule(&mut self) -> String {
        let third = self.one_of(&["", "", " && stop", " && !stop"]);
        format!("{} && {}{third}", self.term(), self.term())
    }

    fn scenario(&mut self) -> String {
        let (rate, stop) = (
            self.one_of(&[7, 100, 300]),
            self.one_of(&[false, false, true]),
        );
        let mut text =
            format!("tick_rate: {rate}\ntime_limit: 0.4\nblackboard: {{stop: {stop}}}\nleaves:\n");
        for leaf in 0..self.leaves {
            writeln!(text, "  a{leaf}:").unwrap();
            for _ in 0..2 {
                let outcome = self.one_of(&["SUCCESS", "SUCCESS", "FAILURE", "RUNNING"]);
                let (duration, cancel) = (1 + self.below(120), self.one_of(&[0, 0, 15, 90]));
                let writes = self.writes(leaf, duration);
                writeln!(text, "    - {{outcome: {outcome}, duration: {duration}ms, cancel_duration: {cancel}ms, {writes}}}").unwrap();
            }
        }
        text.push_str("changes:\n");
        for _ in 0..self.below(4) {
            let (at, stop) = (1 + self.below(250), self.one_of(&[false, true]));
            writeln!(text, "  - {{at: {at}ms, blackboard: {{stop: {stop}}}}}").unwrap();
        }
        text
    }

    /// The keys of a run that make the leaf write when the real one could.
    fn writes(&mut self, leaf: usize, duration: usize) -> String {
        let Some(&(_, output)) = self.writers.iter().find(|(it, _)| *it == leaf) else {
            return String::new();
        };
        let [a, b] = [(); 2].map(|()| format!("{{{output}: {}}}", self.one_of(&[false, true])));
        match (output, self.below(2) * self.below(duration)) {
            ("early", after) => format!("feedback: [{{after: {after}ms, outputs: {a}}}]"),
            _ => format!("outputs: {a}, halt_outputs: {b}"),
        }
    }

    /// A run of just so many ticks, before each of which anything may happen.
    fn tick_by_tick(&mut self, ticks: usize) -> String {
        let mut text = "tick_at_changes: true\nchanges:\n".to_owned();
        for tick in 0..ticks {
            let (mut runs, mut canceled) = (String::new(), String::new());
            for leaf in 0..self.leaves {
                let outcome = self.one_of(&["RUNNING", "SUCCESS", "FAILURE"]);
                let cancel = self.one_of(&[0, 100]);
                write!(
                    runs,
                    "a{leaf}: {{outcome: {outcome}, cancel_duration: {cancel}}}, "
                )
                .unwrap();
                canceled.extend((self.below(3) == 0).then(|| format!("a{leaf}, ")));
            }
            let write = self.one_of(&["stop: false", "stop: true", ""][..2 + tick.min(1)]);
            let change =
                format!("blackboard: {{{write}}}, canceled: [{canceled}], leaves: {{{runs}}}");
            writeln!(text, "  - {{at: {}ms, {change}}}", 10 * tick).unwrap();
        }
        text
    }
}

struct Case {
    project: Project,
    registry: Registry,
    xml: String,
    rule: String,
}

impl Case {
    fn new(random: &mut Random, depth: usize, most_leaves: usize) -> Self {
        let body = random.node(depth, most_leaves);
        let xml = format!(
            r#"<root BTCPP_format="4"><BehaviorTree><Sequence><ScriptCondition code="stop || 1"/>{body}</Sequence></BehaviorTree></root>"#
        );
        let registry = REGISTRY.with(Registry::clone);
        Self {
            project: Project::parse("tree.xml", &xml).unwrap(),
            registry,
            xml,
            rule: random.rule(),
        }
    }

    fn verify(&self, world: &str) -> Report {
        let text = format!("{world}\nnever: [\"{}\"]", self.rule);
        let file = RulesFile::parse(Source::new("rules.yaml", text).unwrap()).unwrap();
        let limits = Limits {
            states: 5000,
            bytes: usize::MAX,
            interrupted: &AtomicBool::new(false),
            progress: &|_| {},
        };
        let proof = Proof {
            file: &file,
            project: &self.project,
            registry: &self.registry,
            tree_id: None,
            limits,
        };
        proof.run().unwrap()
    }

    fn is_broken_by(&self, scenario: &str) -> bool {
        let scenario = Scenario::parse(Source::new("scenario.yaml", scenario).unwrap()).unwrap();
        let simulation = Simulation::new(&scenario, &self.project, self.registry.clone(), None);
        let report = simulation.unwrap().run(Vec::new(), &AtomicBool::new(false));
        report.first_broken_rule().is_some()
    }

    fn expecting(&self, scenario: &str) -> String {
        format!("{scenario}\nexpect: {{never: [\"{}\"]}}", self.rule)
    }
}

#[test]
fn no_simulation_breaks_a_proved_rule_and_every_counterexample_replays() {
    let (a, b) = std::thread::scope(|scope| {
        let other_half = scope.spawn(|| compare_with_simulation(1000..2000));
        (compare_with_simulation(0..1000), other_half.join().unwrap())
    });
    let counts = [0, 1, 2].map(|answer| a[answer] + b[answer]);
    let [proved, broken, undecided] = counts;
    println!("{proved} proved, {broken} broken, {undecided} undecided");
    assert!(proved > 400 && broken > 400 && undecided < 20, "{counts:?}");
}

/// How many were proved, broken and undecided.
fn compare_with_simulation(seeds: std::ops::Range<u32>) -> [usize; 3] {
    let mut counts = [0; 3];
    for seed in seeds {
        let mut random = Random::new(seed, true);
        let case = Case::new(&mut random, 3, 3);
        let report = case.verify("any_time: {stop: [false, true]}");
        let about = format!("seed {seed}: {}\n{}\n{report}", case.xml, case.rule);
        match report.answer {
            Answer::Proved => {
                for _ in 0..8 {
                    let scenario = case.expecting(&random.scenario());
                    assert!(!case.is_broken_by(&scenario), "{about}\n{scenario}");
                }
            }
            Answer::Broken => assert!(
                case.is_broken_by(&report.counterexample.unwrap()),
                "{about}"
            ),
            _ => assert!(report.findings[0].contains("limit"), "{about}"),
        }
        counts[(report.answer as usize).min(2)] += 1;
    }
    counts
}

#[test]
fn no_run_breaks_a_rule_in_fewer_ticks_than_its_story_has() {
    const TICKS_IF_PROVED: usize = 6;
    let mut longer_stories = 0;
    for seed in 0..300 {
        let mut random = Random {
            has_memory: true,
            ..Random::new(seed, false)
        };
        let case = Case::new(&mut random, 3, 3);
        let report = case.verify("any_time: {stop: [false, true]}");
        let about = format!("seed {seed}: {}\n{}\n{report}", case.xml, case.rule);
        assert_ne!(report.answer, Answer::Undecided, "{about}");
        let story = report.counterexample.as_ref();
        let ticks = story.map_or(TICKS_IF_PROVED, |it| it.matches("\"at\":").count() - 1);
        longer_stories += usize::from(story.is_some() && ticks > 0);
        for _ in 0..10 * ticks.min(1) {
            let scenario = case.expecting(&random.tick_by_tick(ticks));
            assert!(!case.is_broken_by(&scenario), "{about}\n{scenario}");
        }
    }
    assert!(longer_stories > 40, "{longer_stories}");
}

/// With two leaves that each run once, these runs give every order of their ends and of their cancels.
#[test]
fn without_timers_the_answer_is_that_of_trying_every_scenario() {
    const RUNS: [&str; 5] = [
        "RUNNING",
        "SUCCESS, duration: 1",
        "SUCCESS, duration: 2",
        "FAILURE, duration: 1",
        "FAILURE, duration: 2",
    ];
    let runs = RUNS.map(|run| {
        [0.0, 0.5].map(|cancel| format!("{{outcome: {run}, cancel_duration: {cancel}}}"))
    });
    let (runs, mut counts) = (runs.as_flattened(), [0; 2]);
    for seed in 0..600 {
        let mut random = Random {
            has_memory: false,
            ..Random::new(seed, false)
        };
        let case = Case::new(&mut random, 2, 2);
        if ["Retry", "Reactive", "wait_for"]
            .iter()
            .any(|it| case.xml.contains(it))
            || !case.xml.contains("a1")
        {
            continue;
        }
        let mut pairs = runs.iter().flat_map(|a| runs.iter().map(move |b| (a, b)));
        let is_broken = pairs.any(|(a, b)| {
            let world = "tick_rate: 4\ntime_limit: 6\nblackboard: {stop: false}";
            case.is_broken_by(&case.expecting(&format!("{world}\nleaves: {{a0: {a}, a1: {b}}}")))
        });
        let report = case.verify("blackboard: {stop: false}");
        let expected = if is_broken {
            Answer::Broken
        } else {
            Answer::Proved
        };
        assert_eq!(
            report.answer, expected,
            "{}\n{}\n{report}",
            case.xml, case.rule
        );
        counts[usize::from(is_broken)] += 1;
    }
    assert!(counts.iter().all(|&count| count > 20), "{counts:?}");
}

#[test]
fn what_no_rule_can_tell_apart_is_searched_once() {
    let effort = |body: &str, rule: &str| {
        let xml = format!(r#"<root BTCPP_format="4"><BehaviorTree>{body}</BehaviorTree></root>"#);
        let (project, registry) = (
            Project::parse("tree.xml", &xml).unwrap(),
            REGISTRY.with(Registry::clone),
        );
        let case = Case {
            project,
            registry,
            xml,
            rule: format!("{rule} && false"),
        };
        let report = case.verify("any_time: {stop: [false, true]}");
        assert_eq!(report.answer, Answer::Proved, "{report}");
        (report.effort.states, report.effort.ticks)
    };
    let go = "<Go name='a0' server='a0' _skipIf='stop && false'/>";
    // For each value of `stop`: a tick that starts it, and one each that goes on, succeeds and fails.
    assert_eq!(effort(go, "running('a0')"), (3, 8));
    let halting = format!("<Fallback><Timeout msec='10'>{go}</Timeout><Go server='b'/></Fallback>");
    assert!(effort(&halting, "running('a0')").0 < effort(&halting, "active('a0')").0);
    // The goal that the guard saw is a part of the state for one tick, and is then forgotten.
    let guard = "<Inverter><GoalUpdated goal='{stop}'/></Inverter>";
    assert_eq!(
        effort(
            &format!("<Sequence>{guard}{go}</Sequence>"),
            "running('a0')"
        )
        .0,
        5
    );
}
