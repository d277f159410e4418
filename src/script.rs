//! BehaviorTree.CPP's script language, extended with functions, lists and messages.
//!
//! Names are resolved while parsing, so running a script looks nothing up.

mod evaluate;
mod functions;
mod kinds;
mod lexer;
mod limits;
mod numeric;
mod parser;
mod syntax;

use std::ops::Range;

use crate::value::Value;
use functions::Body;
pub(crate) use functions::{FUNCTIONS, Function, Piece, pieces, write_value};
pub(crate) use kinds::Kinds;
pub(crate) use lexer::find_power;
use numeric::Shortcut;
use syntax::{Assignment, Expr, ExprId, Prefix, kinds_of};

/// How deep brackets and operators may nest. It bounds the stack that parsing and running need.
pub(crate) const MAX_NESTING: usize = 200;

/// A resolved name. What the number means is up to the [`Environment`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variable(pub u32);

/// Which grammar is accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// As in tree files, where `f (x)` is two statements.
    Tree,
    /// As in leaf files, where `f (x)` is a call.
    LeafFile,
    /// As `Tree`, with functions of the environment's own that take one written string. A call of
    /// one is a variable, which is resolved by a name such as `running('drive')`.
    WithQueries(&'static [&'static str]),
}

impl Dialect {
    fn queries(self) -> &'static [&'static str] {
        match self {
            Self::WithQueries(names) => names,
            Self::Tree | Self::LeafFile => &[],
        }
    }
}

/// Where a script's variables live. One that is only read needs just the first three methods.
pub(crate) trait Environment {
    fn value(&self, variable: Variable) -> Option<&Value>;

    fn name(&self, variable: Variable) -> &str;

    /// What `now()` gives.
    fn now(&self) -> f64;

    /// Whether it can be assigned to with `=`, even if it has no value yet.
    fn exists(&self, _variable: Variable) -> bool {
        true
    }

    /// The number that a registered enum name stands for.
    fn enum_value(&self, _name: &str) -> Option<f64> {
        None
    }

    fn create(&mut self, _variable: Variable) {}

    /// Stores by the assignment rules. `copied_from` is where an unchanged value was read.
    fn assign(
        &mut self,
        variable: Variable,
        _value: Value,
        _copied_from: Option<Variable>,
    ) -> Result<(), String> {
        Err(format!("`{}` cannot be assigned to", self.name(variable)))
    }

    /// The common case of [`Self::assign`]: replaces a number by one of the same kind.
    /// Returns false, having done nothing, in any other case.
    fn replace_number(&mut self, _variable: Variable, _number: f64) -> bool {
        false
    }
}

/// Why a script does not parse.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SyntaxError {
    pub bytes: Range<usize>,
    pub message: String,
    pub help: String,
}

/// One assignment of a script.
pub(crate) struct Write {
    pub variable: Variable,
    pub creates: bool,
    /// What it can store. None if it only changes what the variable holds.
    pub kinds: Kinds,
}

/// A parsed script: one or more statements.
#[derive(Debug)]
pub(crate) struct Script {
    /// Operands come before their operator, and the whole script comes last.
    exprs: Box<[Expr]>,
    shortcut: Shortcut,
}

impl Script {
    /// Parses `text`, calling `resolve` for every name in it.
    pub fn parse(
        text: &str,
        dialect: Dialect,
        resolve: &mut dyn FnMut(&str) -> Variable,
    ) -> Result<Self, SyntaxError> {
        let exprs = parser::parse(text, dialect, resolve)?;
        let shortcut = Shortcut::new(&exprs, statements(&exprs, &(exprs.len() as ExprId - 1)));
        Ok(Self { exprs, shortcut })
    }

    /// Runs it for its effects.
    #[inline(always)]
    pub fn run(&self, environment: &mut impl Environment) -> Result<(), String> {
        let done = self.shortcut.assign(&self.exprs, environment);
        match statements(&self.exprs, &self.root()).get(done..) {
            None | Some([]) => Ok(()),
            Some(rest) => self.run_in_full(rest, environment),
        }
    }

    /// Runs it, and tells whether its last value is true.
    #[inline(always)]
    pub fn test(&self, environment: &mut impl Environment) -> Result<bool, String> {
        match self.shortcut.truth(&self.exprs, environment) {
            Some(truth) => Ok(truth),
            None => self.test_in_full(environment),
        }
    }

    #[inline(never)]
    fn run_in_full(
        &self,
        statements: &[ExprId],
        environment: &mut dyn Environment,
    ) -> Result<(), String> {
        evaluate::run(&self.exprs, statements, environment).map(drop)
    }

    #[inline(never)]
    fn test_in_full(&self, environment: &mut dyn Environment) -> Result<bool, String> {
        evaluate::truth(&self.evaluate(environment)?)
    }

    /// [`Self::test`] where some keys have no value. A part that cannot be worked out is unknown,
    /// which leaves the whole unknown unless the other side of an `&&` or `||` decides it.
    pub(crate) fn test_partly(&self, environment: &mut dyn Environment) -> Option<bool> {
        self.partial_truth(self.root(), environment)
    }

    fn partial_truth(&self, id: ExprId, environment: &mut dyn Environment) -> Option<bool> {
        match self.exprs[id as usize] {
            Expr::Logic(logic, left, right) => {
                let decisive = Some(matches!(logic, syntax::Logic::Or));
                let sides = [left, right].map(|side| self.partial_truth(side, environment));
                match sides.contains(&decisive) {
                    true => decisive,
                    false => sides[0].and(sides[1]),
                }
            }
            Expr::Prefix(Prefix::Not, operand) => {
                self.partial_truth(operand, environment).map(|it| !it)
            }
            _ => evaluate::truth(&evaluate::run(&self.exprs, &[id], environment).ok()?).ok(),
        }
    }

    /// Runs it, and gives its last value.
    pub fn evaluate(&self, environment: &mut dyn Environment) -> Result<Value, String> {
        evaluate::run(&self.exprs, &[self.root()], environment).map(Value::into_plain)
    }

    /// The variables that it reads.
    pub fn reads(&self) -> impl Iterator<Item = Variable> {
        self.exprs.iter().filter_map(|expr| match *expr {
            Expr::Variable(variable) | Expr::Field(variable, _) => Some(variable),
            Expr::Assign(Assignment::Update(_), variable, _) => Some(variable),
            _ => None,
        })
    }

    /// Its assignments.
    pub fn writes(&self) -> impl Iterator<Item = Write> {
        self.exprs.iter().filter_map(|expr| {
            let (variable, creates, kinds) = match *expr {
                Expr::Assign(Assignment::Update(_), variable, _)
                | Expr::AssignPart(_, variable, ..) => (variable, false, Kinds::NONE),
                Expr::Assign(how, variable, source) => (
                    variable,
                    how == Assignment::Create,
                    kinds_of(&self.exprs, source),
                ),
                _ => return None,
            };
            Some(Write {
                variable,
                creates,
                kinds,
            })
        })
    }

    /// Whether one of its statements is an assignment to the variable.
    pub fn always_writes(&self, variable: Variable) -> bool {
        let assigns = |&id: &ExprId| match self.exprs[id as usize] {
            Expr::Assign(_, target, _) => target == variable,
            _ => false,
        };
        statements(&self.exprs, &self.root()).iter().any(assigns)
    }

    /// Whether its value can depend on the time.
    pub fn calls_now(&self) -> bool {
        (self.exprs.iter())
            .any(|expr| matches!(expr, Expr::Call(call) if matches!(call.function.body, Body::Now)))
    }

    /// The variables that are passed whole to a function, each with its position there.
    pub fn arguments(&self) -> impl Iterator<Item = (Variable, &'static Function, usize)> {
        let calls = self.exprs.iter().filter_map(|expr| match expr {
            Expr::Call(call) => Some(call),
            _ => None,
        });
        calls.flat_map(|call| {
            let arguments = call.arguments.iter().enumerate();
            arguments.filter_map(|(position, &id)| match self.exprs[id as usize] {
                Expr::Variable(variable) => Some((variable, call.function, position)),
                _ => None,
            })
        })
    }

    /// Whether its truth comes from an assignment with `=`, where `==` would be usual.
    pub fn tests_an_assignment(&self) -> bool {
        let last = statements(&self.exprs, &self.root()).last().copied();
        let mut tested = Vec::from_iter(last);
        while let Some(id) = tested.pop() {
            match self.exprs[id as usize] {
                // `a && b = 1` assigns to `a && b`.
                Expr::Assign(Assignment::Replace, ..)
                | Expr::AssignPart(Assignment::Replace, ..)
                | Expr::BadAssign => return true,
                Expr::Logic(_, left, right) => tested.extend([left, right]),
                Expr::Prefix(Prefix::Not, operand) | Expr::Choose(operand, ..) => {
                    tested.push(operand);
                }
                _ => {}
            }
        }
        false
    }

    /// The paths that it reads from a variable. An empty one stands for all of it.
    #[cfg(feature = "ros")]
    pub fn paths_read(&self, of: Variable) -> impl Iterator<Item = &[crate::value::Step]> {
        self.exprs.iter().filter_map(move |expr| match expr {
            Expr::Field(variable, path) if *variable == of => Some(path.steps()),
            Expr::Variable(variable) if *variable == of => Some(&[]),
            _ => None,
        })
    }

    /// The fields that it reads, each with the variable that it starts from.
    pub fn fields(&self) -> impl Iterator<Item = (Variable, &crate::value::FieldPath)> {
        self.exprs.iter().filter_map(|expr| match expr {
            Expr::Field(variable, path) => Some((*variable, path)),
            _ => None,
        })
    }

    #[inline]
    fn root(&self) -> ExprId {
        self.exprs.len() as ExprId - 1
    }
}

#[inline]
fn statements<'a>(exprs: &'a [Expr], root: &'a ExprId) -> &'a [ExprId] {
    match exprs.last() {
        Some(Expr::Statements(statements)) => statements,
        _ => std::slice::from_ref(root),
    }
}

/// A string as a comparison with a number sees it.
pub(crate) fn text_as_number(text: &str, environment: &dyn Environment) -> Result<f64, String> {
    match text {
        "true" => Some(1.0),
        "false" => Some(0.0),
        _ => environment
            .enum_value(text)
            .or_else(|| crate::value::text::real_prefix(text)),
    }
    .ok_or_else(|| format!("{} is not a number", Value::from(text).describe()))
}

#[cfg(test)]
mod tests;
