//! What the names in a named leaf's scripts mean, and which script may use which.

use super::check::{Checker, bad};
use super::definition::{Code, EXECUTOR, Holds, Hook, Slot};
use super::scope;
use crate::engine::Direction;
use crate::ros::leaves::{Ending, LeafKind};
use crate::script::{Dialect, Script, Variable};
use crate::source::{Diagnostic, Location, did_you_mean, nearest};
use crate::value::{FieldPath, Step, Value, text};

/// Ports, memory, keys and constants together. Every node of the leaf has room for each.
const MAX_NAMES: usize = 256;

impl Checker<'_> {
    /// Gives a port or a piece of memory its name.
    pub(super) fn declare(&mut self, name: &str, holds: Holds) -> Result<(), Diagnostic> {
        // Other built-in names give way: they are only looked up if nothing is declared.
        let is_built_in = matches!(self.built_in(name), Some(Holds::Received | Holds::Fixed(_)));
        if is_built_in || self.find(name).is_some() {
            return Err(bad(format!(
                "`{name}` already means something else in this leaf's scripts"
            ))
            .help("choose another name; a port keeps its attribute if you add `as: other_name`"));
        }
        self.add(name, holds).map(drop)
    }

    /// Parses a script. Without a hook it is an expression for a field or a setting.
    pub(super) fn code(
        &mut self,
        key: &str,
        text: &str,
        at: Location,
        hook: Option<Hook>,
    ) -> Option<Code> {
        let parsed = self.parse(key, text, at, hook);
        parsed.map_err(|problem| self.push(problem)).ok()
    }

    /// As [`Self::code`], but the problem is the caller's to report.
    pub(super) fn parse(
        &mut self,
        key: &str,
        text: &str,
        at: Location,
        hook: Option<Hook>,
    ) -> Result<Code, Diagnostic> {
        let mut unknown = None;
        // As in a tree, where a `Time` field takes this word.
        let is_now = hook.is_none() && text == "now" && self.find(text).is_none();
        let text = if is_now { "now()" } else { text };
        let parsed = Script::parse(text, Dialect::LeafFile, &mut |name| {
            // Suggestions are costly, and one is enough.
            let slot = match unknown {
                None => self
                    .resolve(name, &at)
                    .map_err(|problem| unknown = Some(problem)),
                Some(_) => Err(()),
            };
            Variable(slot.unwrap_or_default() as u32)
        });
        let checked = match (parsed, unknown) {
            (Err(error), _) => Err(Diagnostic::error("bad-script", error.message)
                .at(at.narrow_within(text, error.bytes))
                .help(error.help)),
            (_, Some(problem)) => Err(problem),
            (Ok(script), None) => self.check_uses(key, &script, hook).map(|()| script),
        };
        let script = checked.map_err(|problem| problem.or_at(at.clone()))?;
        Ok(Code {
            script,
            key: key.into(),
            at,
        })
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.slots.iter().position(|slot| slot.name == name)
    }

    fn add(&mut self, name: &str, holds: Holds) -> Result<usize, Diagnostic> {
        if self.slots.len() >= MAX_NAMES {
            return Err(bad(format!(
                "a leaf may use {MAX_NAMES} names, its ports included"
            ))
            .help("pass a whole message through one port"));
        }
        self.slots.push(Slot {
            name: name.into(),
            holds,
        });
        Ok(self.slots.len() - 1)
    }

    fn built_in(&self, name: &str) -> Option<Holds> {
        Some(match name {
            "feedback" if self.role == Some(LeafKind::Action) => Holds::Received,
            _ if self.role.and_then(LeafKind::receives) == Some(name) => Holds::Received,
            "reason" => Holds::Reason,
            "default" => Holds::Defaults,
            "executor" => Holds::Executor,
            "none" => Holds::Fixed(scope::none()),
            _ if name.starts_with('@') => Holds::Key,
            _ => Holds::Fixed(Value::Bool(text::flag(name)?)),
        })
    }

    fn resolve(&mut self, name: &str, at: &Location) -> Result<usize, Diagnostic> {
        if let Some(slot) = self.find(name) {
            return Ok(slot);
        }
        let is_constant = self.role.is_some() && !name.contains(char::is_lowercase);
        let constant = is_constant.then(|| Holds::Constant(at.clone()));
        if let Some(holds) = self.built_in(name).or(constant) {
            return self.add(name, holds);
        }
        let received = self.role.and_then(LeafKind::receives);
        let known = self
            .slots
            .iter()
            .map(|slot| slot.name.as_str())
            .chain(received);
        let help = match nearest(
            name,
            known
                .chain(["feedback", "default", "executor", "none"])
                .filter(|known| *known != name),
        ) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!(
                "declare it under `inputs`, `outputs` or `memory`; if it is text, write \"'{name}'\""
            ),
        };
        Err(Diagnostic::error(
            "unknown-name",
            format!("`{name}` is not a port of this leaf"),
        )
        .help(help))
    }

    fn check_uses(&self, key: &str, script: &Script, hook: Option<Hook>) -> Result<(), Diagnostic> {
        let slot = |variable: Variable| &self.slots[variable.0 as usize];
        for Slot { name, holds } in script.writes().map(|write| slot(write.variable)) {
            if matches!(hook, None | Some(Hook::Verdict(_))) {
                return Err(bad(format!("`{key}` cannot assign to `{name}`"))
                    .help("compare with `==`, or assign in one of the `on_` scripts"));
            }
            if !is_output(holds) && !matches!(holds, Holds::Memory(_) | Holds::Key) {
                return Err(bad(format!("`{name}` cannot be assigned to"))
                    .help("only outputs, memory and @keys can"));
            }
        }
        if let Some(Slot { name, .. }) = script
            .reads()
            .map(slot)
            .find(|slot| !is_known_in(slot, hook))
        {
            return Err(bad(format!("`{name}` has no value in `{key}`"))
                .help("use it in a script that runs later, or keep it in `memory`"));
        }
        script
            .fields()
            .try_for_each(|(variable, path)| self.check_field(slot(variable), path))
    }

    fn check_field(&self, slot: &Slot, path: &FieldPath) -> Result<(), Diagnostic> {
        let outputs = self.slots.iter().filter(|slot| is_output(&slot.holds));
        let known: Vec<&str> = match slot.holds {
            Holds::Defaults => outputs.map(|slot| slot.name.as_str()).collect(),
            Holds::Executor => EXECUTOR.into(),
            _ => return Ok(()),
        };
        match path.steps().first() {
            Some(Step::Field { name, .. }) if known.contains(&&**name) => Ok(()),
            _ => Err(Diagnostic::error(
                "unknown-field",
                format!("`{}` has no field `{path}`", slot.name),
            )
            .help(did_you_mean(&path.to_string(), known))),
        }
    }
}

fn is_output(holds: &Holds) -> bool {
    matches!(holds, Holds::Port(port) if port.direction != Direction::Input)
}

fn is_known_in(slot: &Slot, hook: Option<Hook>) -> bool {
    let ending = match hook {
        Some(Hook::On(ending) | Hook::Verdict(ending)) => Some(ending),
        _ => None,
    };
    match &slot.holds {
        Holds::Received if slot.name == "feedback" => hook == Some(Hook::Feedback),
        Holds::Received => {
            matches!(
                ending,
                Some(Ending::Done | Ending::Aborted | Ending::Canceled)
            ) || matches!(hook, Some(Hook::Success | Hook::Failure))
        }
        Holds::Reason => hook == Some(Hook::Failure),
        Holds::Port(port) => port.direction != Direction::Output || hook.is_some(),
        _ => true,
    }
}
