//! What a named leaf's scripts can write, and when.

use super::definition::{Code, Definition, Holds, Hook};
use crate::ros::leaves::{Effects, Ending, Stage, Writing};
use crate::script::Variable;

impl Definition {
    pub(super) fn effects(&self) -> Effects {
        let mut writings = Vec::new();
        for (hook, code) in &self.hooks {
            let is_reason =
                (code.script.reads()).any(|it| matches!(self.slot(it).holds, Holds::Reason));
            for written in code.script.writes().map(|it| it.variable) {
                let slot = self.slot(written);
                let output = match &slot.holds {
                    Holds::Port(port) => &port.name,
                    Holds::Key => &slot.name,
                    _ => continue,
                };
                writings.extend(self.stages(*hook).iter().map(|&stage| Writing {
                    output: output.as_str().into(),
                    stage,
                    is_sure: stage == Stage::Success && self.every_success_writes(written),
                    is_reason,
                }));
            }
        }
        Effects {
            writings,
            heeds_feedback: self.hook(Hook::Feedback).is_some_and(|it| self.heeds(it)),
            may_succeed_unanswered: self.hook(Hook::Verdict(Ending::Unanswered)).is_some(),
        }
    }

    fn stages(&self, hook: Hook) -> &'static [Stage] {
        const EITHER: &[Stage] = &[Stage::Success, Stage::Failure];
        match hook {
            Hook::Start => &[Stage::Start],
            Hook::Feedback => &[Stage::Feedback],
            Hook::Halt => &[Stage::Halt],
            Hook::On(Ending::Canceled) => EITHER,
            Hook::On(ending) if self.hook(Hook::Verdict(ending)).is_some() => EITHER,
            Hook::On(Ending::Done) | Hook::Success => &[Stage::Success],
            Hook::On(_) | Hook::Failure => &[Stage::Failure],
            Hook::Verdict(_) => &[],
        }
    }

    /// A goal that the tree cancels is left aside.
    fn every_success_writes(&self, variable: Variable) -> bool {
        let writes = |hook| (self.hook(hook)).is_some_and(|it| it.script.always_writes(variable));
        let mut despite = self.hooks.iter().filter_map(|(hook, _)| match hook {
            Hook::Verdict(ending) => Some(Hook::On(*ending)),
            _ => None,
        });
        writes(Hook::Success) || (writes(Hook::On(Ending::Done)) && despite.all(writes))
    }

    /// Whether another script reads what this one leaves in the leaf's memory or ports.
    fn heeds(&self, code: &Code) -> bool {
        let written = code.script.writes().map(|it| it.variable);
        let mut kept = written.filter(|&it| !matches!(self.slot(it).holds, Holds::Key));
        kept.any(|variable| {
            let mut others = self.scripts().filter(|other| !std::ptr::eq(*other, code));
            others.any(|other| other.script.reads().any(|read| read == variable))
        })
    }
}
