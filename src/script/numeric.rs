//! A shortcut for the commonest scripts: plain arithmetic and tests on numbers.
//!
//! It has no effects until it is sure of its result. For anything else it gives NaN, and the
//! general evaluator starts over, so every rule and error message lives there alone.

use super::{
    Environment, Variable,
    syntax::{Assignment, Expr, ExprId, Prefix},
};
use crate::value::Value;

const UNSURE: f64 = f64::NAN;

/// Runs `statement` if it puts a number where there already is one.
#[inline]
pub(super) fn try_assignment(
    exprs: &[Expr],
    statement: ExprId,
    environment: &mut impl Environment,
) -> bool {
    let Expr::Assign(assignment, target, source) = exprs[statement as usize] else {
        return false;
    };
    let mut result = number(exprs, source, environment);
    if let Assignment::Update(operator) = assignment {
        result = operator.apply(variable(target, environment), result);
    }
    !result.is_nan() && environment.replace_number(target, result)
}

/// Other numbers than 0 and 1 are true or an error, depending on their kind.
#[inline(always)]
pub(super) fn try_truth(
    exprs: &[Expr],
    id: ExprId,
    environment: &impl Environment,
) -> Option<bool> {
    let result = number(exprs, id, environment);
    (result == 0.0 || result == 1.0).then_some(result == 1.0)
}

#[inline(always)]
fn variable(variable: Variable, environment: &impl Environment) -> f64 {
    environment
        .value(variable)
        .and_then(Value::as_f64)
        .unwrap_or(UNSURE)
}

#[inline(always)]
fn number(exprs: &[Expr], id: ExprId, environment: &impl Environment) -> f64 {
    match &exprs[id as usize] {
        Expr::Variable(name) => variable(*name, environment),
        Expr::Int(int) if *int <= crate::value::LARGEST_EXACT => *int as f64,
        Expr::Real(real) => *real,
        operation => operate(exprs, operation, environment),
    }
}

fn operate(exprs: &[Expr], operation: &Expr, environment: &impl Environment) -> f64 {
    match *operation {
        Expr::Arithmetic(operator, a, b) => {
            operator.apply(number(exprs, a, environment), number(exprs, b, environment))
        }
        Expr::Compare(comparison, a, b) => {
            let (a, b) = (number(exprs, a, environment), number(exprs, b, environment));
            if a.is_nan() || b.is_nan() {
                UNSURE
            } else {
                comparison.of_numbers(a, b).into()
            }
        }
        Expr::Logic(operator, a, b) => {
            match (
                try_truth(exprs, a, environment),
                try_truth(exprs, b, environment),
            ) {
                (Some(a), Some(b)) => operator.apply(a, b).into(),
                _ => UNSURE,
            }
        }
        _ => rarer_operation(exprs, operation, environment),
    }
}

#[inline(never)]
fn rarer_operation(exprs: &[Expr], operation: &Expr, environment: &impl Environment) -> f64 {
    match operation {
        Expr::Prefix(Prefix::Negate, a) => -number(exprs, *a, environment),
        Expr::Prefix(Prefix::Not, a) => {
            try_truth(exprs, *a, environment).map_or(UNSURE, |a| (!a).into())
        }
        Expr::Field(name, path) => {
            let field = environment.value(*name).and_then(|root| path.get(root));
            field.and_then(|field| field.as_f64()).unwrap_or(UNSURE)
        }
        _ => UNSURE,
    }
}
