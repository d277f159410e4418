//! Proofs: a search of every run of a tree, on saved states of the real engine and goal machine.

mod assumptions;
mod cancels;
mod counterexample;
mod fairness;
mod intervals;
mod leaf_writes;
mod model;
mod report;
mod rules_file;
mod search;
mod situation;
mod table;
#[cfg(test)]
mod tests;
mod timers;
mod unknown_values;
mod zone;

use std::{sync::atomic::AtomicBool, time::Instant};

pub(crate) use {
    report::{Answer, Report},
    rules_file::{RuleKeys, RulesFile},
    search::{Effort, Limits},
};

use self::{
    counterexample::Path,
    fairness::Edge,
    model::{Doubt, Model},
    search::{End, Goals, Search},
    situation::Situations,
};
use crate::{
    engine::Registry,
    load::Project,
    sim::{Leaves, Scenario, Simulation},
    source::{Diagnostics, Source},
};

/// A tree, and the rules to prove of it.
pub(crate) struct Proof<'a> {
    pub file: &'a RulesFile,
    pub project: &'a Project,
    pub registry: &'a Registry,
    pub tree_id: Option<&'a str>,
    pub limits: Limits<'a>,
}

impl Proof<'_> {
    /// The error holds every problem in the tree, or else every one in the rules.
    pub fn run(&self) -> Result<Report, Diagnostics> {
        let began = Instant::now();
        let mut report = Report {
            answer: Answer::Proved,
            findings: Vec::new(),
            story: Vec::new(),
            assumed: Vec::new(),
            warnings: Diagnostics::default(),
            effort: Effort::default(),
            took: Default::default(),
            counterexample: None,
        };
        let outcome = self
            .model(&[])?
            .and_then(|mut model| self.decide(&mut model, &mut report));
        if let Err(Doubt { cause, help }) = outcome {
            // They come from a search that has turned out to miss some runs.
            report.warnings = Diagnostics::default();
            report.answer = Answer::Undecided;
            (report.findings, report.story) = (vec![cause], vec![format!("help: {help}")]);
        }
        report.took = began.elapsed();
        Ok(report)
    }

    fn simulation<'s>(&self, scenario: &'s Scenario) -> Result<Simulation<'s>, Diagnostics> {
        Simulation::new(scenario, self.project, self.registry.clone(), self.tree_id)
    }

    fn model(&self, also_free: &[String]) -> Result<Result<Model, Doubt>, Diagnostics> {
        let scenario = self.file.as_scenario(also_free)?;
        Model::new(self.file, self.simulation(&scenario)?)
    }

    fn search(&self, model: &mut Model, goals: Goals, report: &mut Report) -> (Search, End) {
        let (search, end) = Search::run(model, goals, self.limits);
        report.effort.states += search.effort.states;
        report.effort.ticks += search.effort.ticks;
        report.effort.bytes = report.effort.bytes.max(search.effort.bytes);
        if matches!(end, End::Interrupted) {
            report.answer = Answer::Interrupted;
            report.findings = vec!["a signal interrupted the search".into()];
        }
        (search, end)
    }

    fn decide(&self, model: &mut Model, report: &mut Report) -> Result<(), Doubt> {
        let keys = &self.file.keys;
        let goals = Goals {
            never: keys.never.len(),
            possible: keys.possible.len(),
            always_ends: self.file.asks_to_end(),
        };
        if (0..goals.never + goals.possible).any(|rule| model.rules.script(rule).calls_now()) {
            let cause = "a rule reads the time".into();
            return Err(Doubt {
                cause,
                help: "put a `Timeout` in the tree, and ask about its leaves",
            });
        }
        report.assumed = assumptions::list(self.file, model);
        let (search, end) = self.search(model, goals, report);
        match end {
            End::Complete => {}
            End::Interrupted => return Ok(()),
            End::Undecided(doubt) => return Err(doubt),
            End::Broken(rule, path) => {
                return self.tell_of_break(model, &search, Some(rule), &path, None, report);
            }
            End::Endless(lasso) => {
                let path = [&lasso.start[..], &lasso.cycle].concat();
                return self.tell_of_break(
                    model,
                    &search,
                    None,
                    &path,
                    Some(lasso.start.len()),
                    report,
                );
            }
        }
        report.warnings = assumptions::warnings(self.file, model, &search);
        let possible = keys.possible.iter().zip(&search.were_true[goals.never..]);
        let impossible = possible.filter(|(_, was_true)| !**was_true);
        let impossible: Vec<_> = impossible
            .map(|(rule, _)| format!("possible `{}`: no run makes it true", rule.value))
            .collect();
        // A second search may need all of the memory.
        let were_true = { search }.were_true;
        model.situations = Situations::new();
        self.check_unknown_values(model, goals, &were_true, report)?;
        match report.answer {
            Answer::Interrupted => {}
            _ if impossible.is_empty() => {
                report
                    .findings
                    .extend(keys.never.iter().map(|it| format!("never `{}`", it.value)));
                report.findings.extend(
                    keys.possible
                        .iter()
                        .map(|it| format!("possible `{}`", it.value)),
                );
                report
                    .findings
                    .extend(goals.always_ends.then(|| "always_ends".into()));
            }
            _ => (report.answer, report.findings) = (Answer::Broken, impossible),
        }
        Ok(())
    }

    /// The answer has to stay the same if the leaves that read undescribed outputs end either way.
    fn check_unknown_values(
        &self,
        model: &Model,
        goals: Goals,
        were_true: &[bool],
        report: &mut Report,
    ) -> Result<(), Doubt> {
        let rests_on_runs_alone =
            goals.never == 0 && !goals.always_ends && !were_true.contains(&false);
        if rests_on_runs_alone {
            return Ok(());
        }
        let readers = unknown_values::readers(model)?;
        let leaves = Leaves::of(&model.outline);
        let free: Vec<_> = readers
            .iter()
            .map(|(leaf, _)| leaves.narrowest_selector_of(*leaf))
            .collect();
        let Some((_, doubt)) = readers.into_iter().next() else {
            return Ok(());
        };
        let Ok(Ok(mut wider)) = self.model(&free) else {
            return Err(doubt);
        };
        report.assumed = assumptions::list(self.file, &wider);
        match self.search(&mut wider, goals, report) {
            (_, End::Interrupted) => Ok(()),
            (_, End::Undecided(other)) => Err(other),
            (search, End::Complete)
                if search.were_true.iter().zip(were_true).all(|(a, b)| a <= b) =>
            {
                report.warnings = assumptions::warnings(self.file, &wider, &search);
                Ok(())
            }
            _ => Err(doubt),
        }
    }

    /// Only a counterexample that `btx sim` replays is reported. Without a `rule` it never ends.
    fn tell_of_break(
        &self,
        model: &mut Model,
        search: &Search,
        rule: Option<usize>,
        path: &[Edge],
        cycle_from: Option<usize>,
        report: &mut Report,
    ) -> Result<(), Doubt> {
        let rule = rule.map(|rule| &*self.file.keys.never[rule].value);
        let finding = rule.map_or("always_ends".into(), |rule| format!("never `{rule}`"));
        let doubt = || Doubt {
            cause: format!("a run seems to break {finding}, but `btx sim` does not replay it"),
            help: "a goal may have waited past its `cancel_timeout`, or a node keeps more than it saves",
        };
        let steps = search.steps_along(path, model)?;
        let path = Path::new(model, steps).ok_or_else(doubt)?;
        let text = path.scenario(self.file, rule);
        let scenario = Source::new("counterexample", &*text).and_then(Scenario::parse);
        let scenario = scenario.map_err(|_| doubt())?;
        let simulation = self.simulation(&scenario).map_err(|_| doubt())?;
        let replay = simulation.run(Vec::new(), &AtomicBool::new(false));
        let is_same = match rule {
            Some(_) => replay.first_broken_rule() == Some(path.end()),
            None => replay.is_unfinished(),
        };
        if !is_same {
            return Err(doubt());
        }
        report.story = path.story(cycle_from);
        report.story.extend(rule.map(|_| {
            format!(
                "After the tick at {:.3} s, the rule's script is true.",
                path.end().as_secs_f64()
            )
        }));
        (report.answer, report.findings) = (Answer::Broken, vec![finding]);
        report.counterexample = Some(text);
        Ok(())
    }
}
