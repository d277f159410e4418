//! A shortcut for the commonest scripts: plain arithmetic and tests on numbers.
//!
//! They are compiled to steps on an accumulator. A statement has no effect until its result is
//! sure. For anything else the shortcut gives up and the general evaluator takes over, so every
//! rule and error message lives there alone.

use super::{
    Environment, Variable,
    syntax::{Arithmetic, Assignment, Comparison, Expr, ExprId, Logic, Prefix},
};
use crate::value::{LARGEST_EXACT, Value};

/// How many results can wait for their operator.
const DEPTH: usize = 4;

/// Either one expression with no effect, or a script's first assignments.
#[derive(Debug)]
pub(super) struct Shortcut(Box<[Step]>);

#[derive(Clone, Copy, Debug)]
struct Step {
    operation: Operation,
    operand: Operand,
    /// What it means depends on `operand`.
    argument: u32,
}

/// Flat, so that a step costs one jump.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    /// Puts the accumulator aside, and takes the operand.
    Load,
    Add,
    Subtract,
    Multiply,
    Divide,
    Equal,
    NotEqual,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    And,
    Or,
    /// Assigns the accumulator to the variable in `argument`.
    Store,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operand {
    /// The bits of an `f32`.
    Small,
    Variable,
    /// A field, or a constant that needs more than an `f32`.
    Expr,
    /// The accumulator, while what was put aside takes its place.
    Accumulator,
}

impl Shortcut {
    pub fn new(exprs: &[Expr], statements: &[ExprId]) -> Self {
        let mut compiler = Compiler {
            exprs,
            steps: Vec::with_capacity(exprs.len() + statements.len()),
        };
        let mut sure = 0;
        for &statement in statements {
            let compiled = match exprs[statement as usize] {
                Expr::Assign(how, target, source) => compiler.assignment(how, target, source),
                _ if statements.len() == 1 => compiler.load(statement, 0),
                _ => None,
            };
            match compiled {
                Some(()) => sure = compiler.steps.len(),
                None => break,
            }
        }
        Self(compiler.steps[..sure].into())
    }

    /// Runs the leading assignments for as long as it can, and tells how many those were.
    #[inline(always)]
    pub fn assign(&self, exprs: &[Expr], environment: &mut impl Environment) -> usize {
        let mut stored = 0;
        self.run(exprs, environment, &mut stored);
        stored
    }

    /// Whether the script is true, if it is a plain test.
    #[inline(always)]
    pub fn truth(&self, exprs: &[Expr], environment: &mut impl Environment) -> Option<bool> {
        if self.0.last()?.operation == Operation::Store {
            return None;
        }
        truth(self.run(exprs, environment, &mut 0)?)
    }

    #[inline(always)]
    fn run(
        &self,
        exprs: &[Expr],
        environment: &mut impl Environment,
        stored: &mut usize,
    ) -> Option<f64> {
        let (mut a, mut aside, mut depth) = (0.0, [0.0; DEPTH], 0_usize);
        for step in &self.0 {
            let b = if step.operand == Operand::Variable {
                match environment.value(Variable(step.argument))? {
                    Value::Real(real) => *real,
                    other => other.as_f64()?,
                }
            } else if step.operand == Operand::Small {
                f32::from_bits(step.argument).into()
            } else if step.operand == Operand::Accumulator {
                depth = depth.wrapping_sub(1);
                std::mem::replace(&mut a, aside[depth % DEPTH])
            } else {
                rare_operand(exprs.get(step.argument as usize)?, environment)?
            };
            a = match step.operation {
                Operation::Load => {
                    aside[depth % DEPTH] = a;
                    depth = depth.wrapping_add(1);
                    b
                }
                Operation::Add => a + b,
                Operation::Subtract => a - b,
                Operation::Multiply => a * b,
                Operation::Divide => a / b,
                Operation::Equal => Comparison::Equal.of_numbers(a, b).into(),
                Operation::NotEqual => Comparison::NotEqual.of_numbers(a, b).into(),
                Operation::Less => (a < b).into(),
                Operation::Greater => (a > b).into(),
                Operation::LessOrEqual => (a <= b).into(),
                Operation::GreaterOrEqual => (a >= b).into(),
                Operation::And => (truth(a)? & truth(b)?).into(),
                Operation::Or => (truth(a)? | truth(b)?).into(),
                Operation::Store => {
                    if a.is_nan() || !environment.replace_number(Variable(step.argument), a) {
                        return None;
                    }
                    *stored += 1;
                    a
                }
            };
        }
        Some(a)
    }
}

/// Other numbers than 0 and 1 are true or an error, depending on their kind.
#[inline(always)]
fn truth(number: f64) -> Option<bool> {
    (number == 0.0 || number == 1.0).then_some(number == 1.0)
}

#[cold]
fn rare_operand(expr: &Expr, environment: &impl Environment) -> Option<f64> {
    match expr {
        Expr::Field(name, path) => path.get(environment.value(*name)?)?.as_f64(),
        other => constant(other),
    }
}

fn constant(expr: &Expr) -> Option<f64> {
    match *expr {
        Expr::Int(int) if int <= LARGEST_EXACT => Some(int as f64),
        Expr::Real(real) => Some(real),
        _ => None,
    }
}

/// Each method gives `None` for what the shortcut cannot do.
struct Compiler<'a> {
    exprs: &'a [Expr],
    steps: Vec<Step>,
}

impl Compiler<'_> {
    fn assignment(&mut self, how: Assignment, target: Variable, source: ExprId) -> Option<()> {
        if let Assignment::Update(operator) = how {
            self.push(Operation::Load, (Operand::Variable, target.0))?;
            self.apply(operator.into(), source, 0)?;
        } else {
            self.load(source, 0)?;
        }
        self.push(Operation::Store, (Operand::Small, target.0))
    }

    /// Gets a value into the accumulator, while `waiting` results are put aside.
    fn load(&mut self, id: ExprId, waiting: usize) -> Option<()> {
        let (operation, left, right) = match self.exprs[id as usize] {
            Expr::Arithmetic(operator, left, right) => (operator.into(), left, right),
            Expr::Compare(comparison, left, right) => (comparison.into(), left, right),
            Expr::Logic(Logic::And, left, right) => (Operation::And, left, right),
            Expr::Logic(Logic::Or, left, right) => (Operation::Or, left, right),
            Expr::Prefix(Prefix::Negate, operand) => {
                self.load(operand, waiting)?;
                return self.push(Operation::Multiply, small(-1.0));
            }
            Expr::Prefix(Prefix::Not, operand) => {
                // `Or` makes sure of 0 or 1, for which `Less` is exact.
                self.load(operand, waiting)?;
                self.push(Operation::Or, small(0.0))?;
                return self.push(Operation::Less, small(1.0));
            }
            _ => return self.push(Operation::Load, self.operand(id)?),
        };
        self.load(left, waiting)?;
        self.apply(operation, right, waiting)
    }

    fn apply(&mut self, operation: Operation, right: ExprId, waiting: usize) -> Option<()> {
        if let Some(operand) = self.operand(right) {
            return self.push(operation, operand);
        }
        self.load(right, Some(waiting + 1).filter(|&count| count <= DEPTH)?)?;
        self.push(operation, (Operand::Accumulator, 0))
    }

    fn operand(&self, id: ExprId) -> Option<(Operand, u32)> {
        match &self.exprs[id as usize] {
            Expr::Variable(variable) => Some((Operand::Variable, variable.0)),
            Expr::Field(..) => Some((Operand::Expr, id)),
            other => constant(other).map(|number| match f64::from(number as f32) == number {
                true => small(number as f32),
                false => (Operand::Expr, id),
            }),
        }
    }

    fn push(&mut self, operation: Operation, (operand, argument): (Operand, u32)) -> Option<()> {
        self.steps.push(Step {
            operation,
            operand,
            argument,
        });
        Some(())
    }
}

fn small(number: f32) -> (Operand, u32) {
    (Operand::Small, number.to_bits())
}

impl From<Arithmetic> for Operation {
    fn from(operator: Arithmetic) -> Self {
        match operator {
            Arithmetic::Add => Self::Add,
            Arithmetic::Subtract => Self::Subtract,
            Arithmetic::Multiply => Self::Multiply,
            Arithmetic::Divide => Self::Divide,
        }
    }
}

impl From<Comparison> for Operation {
    fn from(comparison: Comparison) -> Self {
        match comparison {
            Comparison::Equal => Self::Equal,
            Comparison::NotEqual => Self::NotEqual,
            Comparison::Less => Self::Less,
            Comparison::Greater => Self::Greater,
            Comparison::LessOrEqual => Self::LessOrEqual,
            Comparison::GreaterOrEqual => Self::GreaterOrEqual,
        }
    }
}
