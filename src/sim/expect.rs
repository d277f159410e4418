//! Holds a run against what its scenario expects.

use super::{
    Report, Scenario,
    journal::Entry,
    scenario::{Expect, Happening, Step, When},
    select::Leaves,
    substitutions::Substitutions,
    timeline::brief,
};
use crate::{
    engine::{Kind, NodeId, NodeView, Outline},
    source::{
        Diagnostic, Diagnostics, did_you_mean,
        yaml::{Mistake, Spanned},
    },
    value::{FieldPath, Value, text},
};

/// A scenario's `expect`, with its names resolved.
pub struct Expectations<'a> {
    scenario: &'a Scenario,
    started: Vec<Pattern<'a>>,
    halted: Vec<Pattern<'a>>,
    order: Vec<Pattern<'a>>,
    counts: Vec<Pattern<'a>>,
}

#[derive(Default)]
pub struct Judgement {
    pub unmet: Diagnostics,
    /// When the first `never` rule was broken, and the words for that.
    pub first_broken: Option<(f64, String)>,
    /// Whether the scenario says which verdict is right.
    pub covers_verdict: bool,
}

/// The entries of the journal that one item of an expectation stands for.
struct Pattern<'a> {
    selector: &'a str,
    /// Sorted.
    leaves: Vec<NodeId>,
    step: Step,
    at: Option<When>,
    inputs: &'a [(Spanned<String>, Value)],
}

struct Resolver<'a, 't> {
    scenario: &'a Scenario,
    leaves: Leaves<'t>,
    substitutions: &'t Substitutions,
    problems: &'t mut Diagnostics,
}

impl<'a> Expectations<'a> {
    pub fn new(
        scenario: &'a Scenario,
        outline: &Outline,
        substitutions: &Substitutions,
        problems: &mut Diagnostics,
    ) -> Self {
        let mut resolver = Resolver {
            scenario,
            leaves: Leaves::of(outline),
            substitutions,
            problems,
        };
        let expect = scenario.keys.expect.as_ref();
        let mut all = |items: Option<&'a Vec<Spanned<Happening>>>, step| -> Vec<_> {
            let items = items.into_iter().flatten();
            let resolved = items.map(|item| resolver.happening(item, step));
            resolved.flatten().collect()
        };
        let list = |list: &'a Option<Spanned<_>>| list.as_ref().map(|list| &list.value);
        let started = all(expect.and_then(|all| list(&all.started)), Step::Start);
        let halted = all(expect.and_then(|all| list(&all.halted)), Step::Halted);
        let order = all(expect.map(|all| &all.order), Step::Start);
        let counts = expect.into_iter().flat_map(|all| &all.counts.0);
        let counts = counts.filter_map(|(word, _)| resolver.word(word, &word.value, Step::Start));
        Self {
            scenario,
            started,
            halted,
            order,
            counts: counts.collect(),
        }
    }

    pub fn judge(&self, report: &Report) -> Option<Judgement> {
        let expect = self.scenario.keys.expect.as_ref()?;
        let mut unmet = Diagnostics::default();
        unmet.extend(self.judge_ending(expect, report));
        unmet.extend(self.judge_list(&expect.started, &self.started, Step::Start, report));
        unmet.extend(self.judge_list(&expect.halted, &self.halted, Step::Halted, report));
        unmet.extend(self.judge_order(expect, report));
        unmet.extend(self.judge_counts(expect, report));
        let values = expect.blackboard.0.iter();
        unmet.extend(values.filter_map(|(key, value)| self.judge_value(key, value, report)));
        let (first_time, mut first_broken) = (report.first_broken_rule(), None);
        for (rule, broken) in expect.never.iter().zip(&report.broken_rules) {
            let Some((when, error)) = broken else {
                continue;
            };
            let time = when.as_secs_f64();
            let words = match error {
                None => format!("`{}` is true at {time:.3} s", rule.value),
                Some(why) => format!("`{}` goes wrong at {time:.3} s: {why}", rule.value),
            };
            if first_time == Some(*when) {
                first_broken.get_or_insert_with(|| (time, words.clone()));
            }
            unmet.push(self.unmet(rule, words));
        }
        unmet.sort();
        Some(Judgement {
            unmet,
            first_broken,
            covers_verdict: expect.verdict.is_some(),
        })
    }

    fn unmet<T>(&self, written: &Spanned<T>, message: String) -> Diagnostic {
        let place = self.scenario.locate(written).into_iter();
        place.fold(Diagnostic::error("unmet", message), Diagnostic::at)
    }

    fn judge_ending(&self, expect: &Expect, report: &Report) -> impl Iterator<Item = Diagnostic> {
        let verdict = expect.verdict.as_ref();
        let verdict = verdict.filter(|wanted| wanted.value != report.verdict);
        let verdict = verdict.map(|wanted| {
            let (name, found) = (wanted.value.name(), report.verdict.name());
            self.unmet(wanted, format!("the verdict is {found}, not {name}"))
        });
        let time = expect.time.as_ref();
        let time = time.filter(|wanted| !wanted.value.includes(report.time));
        let time = time.map(|wanted| {
            let (when, found) = (wanted.value, report.time.as_secs_f64());
            self.unmet(wanted, format!("the run ended at {found:.3} s, not {when}"))
        });
        verdict.into_iter().chain(time)
    }

    /// The first place where all of one kind of step differs from a list.
    fn judge_list(
        &self,
        list: &Option<Spanned<Vec<Spanned<Happening>>>>,
        patterns: &[Pattern],
        step: Step,
        report: &Report,
    ) -> Option<Diagnostic> {
        let list = list.as_ref()?;
        let noun = if step == Step::Start { "start" } else { "halt" };
        let is_of_kind = |entry: &&Entry| entry.step().is_some_and(|(_, found)| found == step);
        let mut found = report.entries.iter().filter(is_of_kind);
        for (before, (written, pattern)) in list.value.iter().zip(patterns).enumerate() {
            let message = match found.next() {
                Some(entry) if pattern.matches(entry) => continue,
                Some(entry) => format!("{noun} {} is of {}", before + 1, report.describe(entry)),
                None => format!("there is no {noun} {}", before + 1),
            };
            let wanted = pattern.describe();
            return Some(self.unmet(written, format!("{message}; expected {wanted}")));
        }
        let unscripted = report
            .unscripted
            .iter()
            .find(|it| it.1 == step && patterns.is_empty());
        let extra = match (found.next(), unscripted) {
            (Some(entry), _) => report.describe(entry),
            (None, Some(&(leaf, _, time))) => {
                let (leaf, time) = (report.outline.node(leaf), time.as_secs_f64());
                let message =
                    format!("there is a {noun} of {leaf} at {time:.3} s, which runs for real");
                let help = "to allow it, expect `counts` of 0 for the other leaves instead";
                return Some(self.unmet(list, message).help(help));
            }
            (None, None) => return None,
        };
        let message = format!("this list lacks {noun} {}, of {extra}", patterns.len() + 1);
        Some(self.unmet(list, message))
    }

    fn judge_order(&self, expect: &Expect, report: &Report) -> Option<Diagnostic> {
        let mut entries = report.entries.iter();
        let mut wanted = expect.order.iter().zip(&self.order);
        let (written, missed) =
            wanted.find(|(_, pattern)| !entries.any(|entry| pattern.matches(entry)))?;
        let why = match report.entries.iter().any(|entry| missed.matches(entry)) {
            true => "does not follow what is listed before it",
            false => "never happens",
        };
        let (step, what) = (missed.step.name(), missed.describe());
        Some(self.unmet(written, format!("the event `{step}` of {what} {why}")))
    }

    fn judge_counts(&self, expect: &Expect, report: &Report) -> impl Iterator<Item = Diagnostic> {
        let wanted = expect.counts.0.iter().zip(&self.counts);
        wanted.filter_map(|((written, count), pattern)| {
            let entries = report.entries.iter();
            let found = entries.filter(|entry| pattern.matches(entry)).count() as u64;
            let (leaf, step, count) = (pattern.selector, pattern.step.name(), count.0);
            let message = format!("the count of `{leaf}:{step}` is {found}, not {count}");
            (found != count).then(|| self.unmet(written, message))
        })
    }

    fn judge_value(
        &self,
        key: &Spanned<String>,
        wanted: &Option<Value>,
        report: &Report,
    ) -> Option<Diagnostic> {
        let (name, values) = (key.value.trim_start_matches('@'), &report.blackboard);
        let found = look_up(name, |name| values.get(name));
        let shown = |value: &Option<Value>| value.as_ref().map_or("unset".into(), brief);
        let message = format!("`{name}` is {}, not {}", shown(&found), shown(wanted));
        match (&found, wanted) {
            (None, None) => None,
            (Some(found), Some(wanted)) if agrees(found, wanted) => None,
            (None, _) => Some(
                self.unmet(key, message)
                    .help(did_you_mean(name, values.keys())),
            ),
            _ => Some(self.unmet(key, message)),
        }
    }
}

impl<'a> Resolver<'a, '_> {
    fn happening(&mut self, item: &'a Spanned<Happening>, usual: Step) -> Option<Pattern<'a>> {
        let happening = &item.value;
        let pattern = self.word(item, &happening.leaf, happening.event.unwrap_or(usual))?;
        Some(Pattern {
            at: happening.at,
            inputs: &happening.inputs.0,
            ..pattern
        })
    }

    /// Reads `leaf` or `leaf:event`.
    fn word<T>(&mut self, place: &Spanned<T>, word: &'a str, usual: Step) -> Option<Pattern<'a>> {
        if self.problems.is_full() {
            return None;
        }
        let report = |Mistake { message, help }| {
            self.problems
                .push(self.scenario.problem(place, message, help));
        };
        resolve(word, usual, &self.leaves, |leaf| {
            let mut stubs = self.scenario.keys.stubs.0.iter();
            self.substitutions.replaces(leaf.id)
                || stubs.any(|(id, _)| id.value == leaf.manifest().id)
        })
        .map_err(report)
        .ok()
    }
}

fn resolve<'a>(
    word: &'a str,
    usual: Step,
    leaves: &Leaves,
    is_scripted: impl Fn(NodeView) -> bool,
) -> Result<Pattern<'a>, Mistake> {
    let (selector, step) = match word.rsplit_once(':') {
        Some((selector, step)) if leaves.select(word).is_empty() => {
            (selector, Step::named(step.trim())?)
        }
        _ => (word, usual),
    };
    let picked = leaves.select(selector);
    let picked = || picked.iter().map(|(leaf, _)| *leaf);
    let (message, help) = if picked().next().is_none() {
        ("is no leaf of the tree", leaves.suggest(selector))
    } else if !picked().any(&is_scripted) {
        let help = "list it under `leaves`, or expect what it writes to the blackboard";
        ("is not scripted, so it has no events", help.into())
    } else if matches!(step, Step::Start | Step::Halted)
        && picked().all(|leaf| leaf.manifest().kind == Kind::Condition)
    {
        let help = format!("expect `{selector}:success` or `{selector}:failure` under `order`");
        ("is a condition, which neither starts nor is halted", help)
    } else {
        return Ok(Pattern {
            selector,
            leaves: picked().map(|leaf| leaf.id).collect(),
            step,
            at: None,
            inputs: &[],
        });
    };
    let message = format!("`{selector}` {message}");
    Err(Mistake { message, help })
}

impl Pattern<'_> {
    fn matches(&self, entry: &Entry) -> bool {
        let is_mine = |(leaf, step)| step == self.step && self.leaves.binary_search(&leaf).is_ok();
        entry.step().is_some_and(is_mine)
            && self.at.is_none_or(|when| when.includes(entry.time))
            && self.inputs.iter().all(|(name, wanted)| {
                look_up(&name.value, |name| entry.values.as_ref()?.get(name))
                    .is_some_and(|found| agrees(&found, wanted))
            })
    }

    fn describe(&self) -> String {
        let mut words = vec![format!("`{}`", self.selector)];
        words.extend(self.at.map(|when| when.to_string()));
        words.extend(self.inputs.first().map(|_| "with".into()));
        let inputs = self.inputs.iter();
        words.extend(inputs.map(|(name, value)| format!("{}={}", name.value, brief(value))));
        words.join(" ")
    }
}

/// Where the key may end in a key with a field path, longest first.
pub fn key_ends(path: &str) -> impl Iterator<Item = usize> {
    let cuts = path.rmatch_indices(['.', '[']).map(|(cut, _)| cut);
    std::iter::once(path.len()).chain(cuts)
}

/// The value of a name, or of a name followed by a field path.
fn look_up<'a>(path: &str, value_of: impl Fn(&str) -> Option<&'a Value>) -> Option<Value> {
    let mut cuts = key_ends(path);
    let (root, rest) = cuts.find_map(|cut| Some((value_of(&path[..cut])?, &path[cut..])))?;
    Some(FieldPath::parse(rest)?.get(root)?.into_owned())
}

/// Numbers agree as they do in scripts, also with text that spells them, since a tree's literals
/// are text. A message agrees on the fields that are wanted.
fn agrees(found: &Value, wanted: &Value) -> bool {
    let number = |value: &Value| match value.as_str() {
        Some(word) => text::whole_real(word).or(text::flag(word).map(f64::from)),
        None => value.as_f64(),
    };
    match (found, wanted) {
        _ if found == wanted => true,
        (Value::Record(found), Value::Record(wanted)) => wanted
            .iter()
            .all(|(name, wanted)| found.get(name).is_some_and(|found| agrees(found, wanted))),
        (Value::List(found), Value::List(wanted)) => {
            let mut pairs = found.iter().zip(wanted.iter());
            found.len() == wanted.len() && pairs.all(|(found, wanted)| agrees(found, wanted))
        }
        (_, Value::Text(_)) => false,
        _ => number(found)
            .zip(number(wanted))
            .is_some_and(|(found, wanted)| (found - wanted).abs() <= text::TOLERANCE),
    }
}
