//! The entries under `serve`: trees that are offered as actions and services of any type.

use std::{cell::Cell, path::PathBuf, sync::Arc, time::Duration};

use indexmap::IndexMap;

use super::{
    check::bad,
    definition::{Code, Field, FieldSource},
    fields,
    format::{self, Fields, Text},
};
use crate::{
    engine::Tree,
    ros::{
        MessageType,
        leaves::{LeafKind, Outgoing, Protocol, Setting},
        policy::Right,
        types::typed_path::TypedPath,
    },
    script::{Dialect, Environment, Script, Variable},
    source::{
        Diagnostic, Diagnostics, Location, Source, did_you_mean, printable,
        yaml::{self, Spanned},
    },
    value::Value,
};

/// The names that tell how the run ended, unless the tree has keys of the same names.
const SUCCEEDED: &str = "succeeded";
const REASON: &str = "reason";

/// One action or service, and the tree that does its work.
pub(crate) struct Served {
    /// The ROS name.
    pub name: String,
    pub tree_id: String,
    pub tree_at: Location,
    /// Whether a new goal replaces a running one.
    pub preempts: bool,
    /// None if no ROS is sourced.
    pub protocol: Option<Protocol>,
    kind: LeafKind,
    type_name: String,
    /// What the expressions read, each with its first place. A [`Variable`] is an index into it.
    names: Vec<(String, Location)>,
    feedback: Part,
    result: Part,
}

/// The fields of one message.
#[derive(Default)]
struct Part {
    fields: Vec<Field>,
    message_type: Option<&'static MessageType>,
    routes: Vec<Arc<TypedPath>>,
}

/// What leaf files serve. Of two entries with one name, the later wins.
pub(crate) fn served_in(
    files: impl IntoIterator<Item = PathBuf>,
) -> Result<Vec<Served>, Diagnostics> {
    let (mut served, mut problems) = (IndexMap::new(), Diagnostics::default());
    for file in files {
        let source = Source::read(&file)?;
        for (name, entry) in yaml::parse::<format::File>(&source)?.serve.0 {
            match Served::read(&source, &name, &entry) {
                Ok(entry) => drop(served.insert(name.value, entry)),
                Err(problem) => problems.push(problem),
            }
        }
    }
    match problems.has_errors() {
        true => Err(problems),
        false => Ok(served.into_values().collect()),
    }
}

impl Served {
    /// What a security policy has to allow for it.
    pub(crate) fn right(&self) -> (Right, String) {
        let is_action = self.kind == LeafKind::Action;
        (
            if is_action {
                Right::Execute
            } else {
                Right::Reply
            },
            self.name.clone(),
        )
    }

    fn read(source: &Arc<Source>, name: &Text, entry: &format::Served) -> Result<Self, Diagnostic> {
        let at = yaml::locate(source, name);
        let refuse = |problem: &str, help: &str| bad(problem.into()).at(at.clone()).help(help);
        (Setting::Name.check(&name.value.as_str().into()))
            .map_err(|why| refuse("this is not a ROS name", &why))?;
        let is_for_actions = entry.feedback.is_some() || entry.result.is_some() || entry.preempt;
        let (kind, type_name, result) = match (&entry.action, &entry.service) {
            (Some(action), None) if entry.response.is_none() => {
                (LeafKind::Action, action, &entry.result)
            }
            (None, Some(service)) if !is_for_actions => {
                (LeafKind::Service, service, &entry.response)
            }
            _ => {
                let help = "write `action:` with `feedback`, `result` and `preempt`, \
                            or `service:` with `response`";
                return Err(refuse("this is neither an action nor a service", help));
            }
        };
        let protocol = (kind.load(&type_name.value))
            .map_err(|why| Diagnostic::from(why).at(yaml::locate(source, type_name)))?;
        let mut names = Vec::new();
        let mut part = |part, written: &Option<_>| {
            let message_type = protocol.and_then(|protocol| protocol.part(part));
            Part::read(source, part, written.as_ref(), message_type, &mut names)
        };
        Ok(Self {
            feedback: part("feedback", &entry.feedback)?,
            result: part(kind.receives().unwrap_or_default(), result)?,
            name: name.value.clone(),
            tree_id: entry.tree.value.clone(),
            tree_at: yaml::locate(source, &entry.tree),
            preempts: entry.preempt,
            protocol,
            kind,
            type_name: type_name.value.clone(),
            names,
        })
    }

    /// Whether the two can share one server.
    pub fn has_endpoint_of(&self, other: &Self) -> bool {
        (&self.name, self.kind, &self.type_name) == (&other.name, other.kind, &other.type_name)
    }

    /// The key in which the tree finds what it is asked: `goal` or `request`.
    pub fn request_key(&self) -> &'static str {
        self.kind.sends().unwrap_or_default()
    }

    /// The keys of the tree that the expressions can read.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|(name, _)| name.as_str())
    }

    /// Refuses a name that could never have a value.
    pub fn check_keys(&self, tree: &Tree) -> Result<(), Diagnostic> {
        let known = || {
            let keys = tree.entries().map(|(key, _)| key);
            keys.chain([self.request_key(), SUCCEEDED, REASON])
        };
        let is_unknown = |(name, _): &&(String, _)| {
            let may_be_constant = self.protocol.is_none() && !name.contains(char::is_lowercase);
            !may_be_constant && self.constant(name).is_none() && known().all(|key| key != name)
        };
        self.names
            .iter()
            .find(is_unknown)
            .map_or(Ok(()), |(name, at)| {
                let problem = format!("the tree `{}` has no key `{name}`", self.tree_id);
                let problem = Diagnostic::error("unknown-name", problem).at(at.clone());
                Err(problem.help(did_you_mean(name, known())))
            })
    }

    /// The feedback, from the value of each of [`Self::keys`]. A field in error keeps its default.
    pub fn feedback(&self, keys: &[Option<Value>], now: Duration) -> Option<Filled> {
        let is_wanted = !self.feedback.fields.is_empty();
        is_wanted.then(|| self.feedback.fill(&mut self.scope(keys, None, now)))
    }

    /// The result or the response, as [`Self::feedback`]. There are no keys if no tree has run.
    pub fn result(&self, keys: &[Option<Value>], ending: (bool, &str), now: Duration) -> Filled {
        self.result.fill(&mut self.scope(keys, Some(ending), now))
    }

    fn constant(&self, name: &str) -> Option<Value> {
        let parts = ["result", "feedback", "goal", "response", "request"];
        (parts.iter()).find_map(|part| self.protocol?.part(part)?.constant(name))
    }

    fn scope(
        &self,
        keys: &[Option<Value>],
        ending: Option<(bool, &str)>,
        now: Duration,
    ) -> Keys<'_> {
        let value = |(position, name): (usize, &str)| {
            let key = keys.get(position).cloned().flatten();
            key.or_else(|| match name {
                SUCCEEDED => Some(Value::Bool(ending?.0)),
                REASON => Some(ending?.1.into()),
                _ => self.constant(name),
            })
        };
        Keys {
            names: &self.names,
            values: self.keys().enumerate().map(value).collect(),
            now,
            met_unset_key: Cell::new(false),
        }
    }
}

/// A message, and the first error of its expressions.
pub(crate) struct Filled {
    pub message: Value,
    pub error: Option<String>,
}

impl Part {
    fn read(
        source: &Arc<Source>,
        part: &str,
        written: Option<&Spanned<Fields>>,
        message_type: Option<&'static MessageType>,
        names: &mut Vec<(String, Location)>,
    ) -> Result<Self, Diagnostic> {
        let mut read = Self {
            message_type,
            ..Self::default()
        };
        let mut parse = |key: &str, text: &str, at| expression(key, text, at, names);
        let fields = written.map(|written| fields::read(source, part, written, &mut parse));
        for field in fields.into_iter().flatten() {
            let field = field?;
            if let Some(message_type) = message_type {
                let route = TypedPath::to_write(message_type, &field.path)
                    .map_err(|problem| problem.at(field.path_at.clone()))?;
                if let FieldSource::Constant(value, at) = &field.source {
                    route.conform(value).map_err(|why| {
                        let problem = format!("{} does not fit `{}`", value.describe(), field.path);
                        let problem = Diagnostic::error("bad-literal", problem).at(at.clone());
                        problem.help(why.to_string())
                    })?;
                }
                read.routes.push(route.into());
            }
            read.fields.push(field);
        }
        Ok(read)
    }

    fn fill(&self, keys: &mut Keys) -> Filled {
        let mut outgoing = Outgoing::new(self.message_type, self.routes.iter().cloned());
        let mut error = None;
        for (position, field) in self.fields.iter().enumerate().take(self.routes.len()) {
            let value = match &field.source {
                FieldSource::Constant(value, _) => Ok(Some(value.clone())),
                FieldSource::Code(code) => keys.evaluate(&code.script),
            };
            let set = |value: Option<_>| {
                (outgoing.set(position, value.as_ref())).map_err(|why| why.to_string())
            };
            if let Err(why) = value.and_then(set) {
                error.get_or_insert(format!("field `{}` ({}): {why}", field.path, field.path_at));
            }
        }
        Filled {
            // It may quote a client's text, and goes to the log.
            error: (error.or(outgoing.update().err().map(|why| why.to_string())))
                .map(|why| printable(&why).into()),
            message: outgoing.message().clone(),
        }
    }
}

fn expression(
    key: &str,
    text: &str,
    at: Location,
    names: &mut Vec<(String, Location)>,
) -> Result<Code, Diagnostic> {
    const MAX_NAMES: usize = 256;
    let mut resolve = |name: &str| {
        let name = name.trim_start_matches('@');
        let known = names
            .iter()
            .take(MAX_NAMES)
            .position(|(known, _)| known == name);
        Variable(known.unwrap_or_else(|| {
            names.push((name.into(), at.clone()));
            names.len() - 1
        }) as u32)
    };
    let script = Script::parse(text, Dialect::LeafFile, &mut resolve).map_err(|error| {
        let problem = Diagnostic::error("bad-script", error.message);
        problem
            .at(at.narrow_within(text, error.bytes))
            .help(error.help)
    })?;
    let first_write = script.writes().next();
    let problem = match first_write {
        Some(_) => format!("`{key}` cannot assign"),
        None if names.len() > MAX_NAMES => format!("the fields may use {MAX_NAMES} names"),
        None => {
            return Ok(Code {
                script,
                key: key.into(),
                at,
            });
        }
    };
    Err(bad(problem)
        .at(at)
        .help("work it out in the tree, and name its key here"))
}

/// The keys of a tree as they were at one moment.
struct Keys<'a> {
    names: &'a [(String, Location)],
    values: Vec<Option<Value>>,
    now: Duration,
    met_unset_key: Cell<bool>,
}

impl Keys<'_> {
    /// It has no value if it reads a key that has none, as after a run that ended early.
    fn evaluate(&mut self, script: &Script) -> Result<Option<Value>, String> {
        self.met_unset_key.set(false);
        match script.evaluate(self) {
            Err(_) if self.met_unset_key.get() => Ok(None),
            other => other.map(Some),
        }
    }
}

impl Environment for Keys<'_> {
    fn value(&self, variable: Variable) -> Option<&Value> {
        self.values[variable.0 as usize].as_ref()
    }

    /// The evaluator only asks for a name to put it in an error.
    fn name(&self, variable: Variable) -> &str {
        self.met_unset_key.set(self.value(variable).is_none());
        &self.names[variable.0 as usize].0
    }

    fn now(&self) -> f64 {
        self.now.as_secs_f64()
    }
}
