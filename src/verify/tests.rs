//! The search against random simulation, and against every scenario of a small kind.

use std::{fmt::Write, sync::atomic::AtomicBool};

use proptest::{
    prelude::RngExt as _,
    test_runner::{RngAlgorithm, TestRng},
};

use super::{Answer, Limits, Proof, Report, RulesFile};
use crate::{
    engine::Registry,
    load::Project,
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
";

thread_local! {
    static REGISTRY: Registry = Registry::new().embedded_leaves("leaves.yaml", LEAVES, None).unwrap().clone();
}

struct Random {
    rng: TestRng,
    /// How many leaves there are, which are called `a0`, `a1` and so on.
    leaves: usize,
    has_timers: bool,
}

impl Random {
    fn new(seed: u32, has_timers: bool) -> Self {
        let seed = [seed.to_le_bytes(); 8].concat();
        Self {
            rng: TestRng::from_seed(RngAlgorithm::ChaCha, &seed),
            leaves: 0,
            has_timers,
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
        self.leaves += 1;
        format!(
            r#"<Act name="a{0}" server="a{0}" {more}/>"#,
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
            tag if ["Sequence", "Fallback", "Parallel"]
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
                writeln!(text, "    - {{outcome: {outcome}, duration: {duration}ms, cancel_duration: {cancel}ms}}").unwrap();
            }
        }
        text.push_str("changes:\n");
        for _ in 0..self.below(4) {
            let (at, stop) = (1 + self.below(250), self.one_of(&[false, true]));
            writeln!(text, "  - {{at: {at}ms, blackboard: {{stop: {stop}}}}}").unwrap();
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
        let case = Case::new(&mut Random::new(seed, false), 2, 2);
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
