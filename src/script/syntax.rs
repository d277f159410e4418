//! The parsed form of a script, and what its operators do to two reals.

use super::{Variable, functions::Function};
use crate::value::{FieldPath, Value, text::TOLERANCE};

/// An index into a script's expressions.
pub(super) type ExprId = u32;

#[derive(Debug)]
pub(super) enum Expr {
    Int(i64),
    Real(f64),
    Text(std::sync::Arc<str>),
    Variable(Variable),
    Field(Variable, FieldPath),
    Prefix(Prefix, ExprId),
    Arithmetic(Arithmetic, ExprId, ExprId),
    Concat(ExprId, ExprId),
    Bits(Bits, ExprId, ExprId),
    Logic(Logic, ExprId, ExprId),
    Compare(Comparison, ExprId, ExprId),
    /// `a < b < c`.
    Chain(ExprId, Box<[(Comparison, ExprId)]>),
    Choose(ExprId, ExprId, ExprId),
    Assign(Assignment, Variable, ExprId),
    /// An assignment to something that is not a name. It only fails when it is run.
    BadAssign,
    Call(Function, Box<[ExprId]>),
    Statements(Box<[ExprId]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Prefix {
    Negate,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Arithmetic {
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bits {
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Logic {
    And,
    Or,
}

impl Logic {
    #[inline]
    pub fn apply(self, a: bool, b: bool) -> bool {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
}

impl Comparison {
    #[inline]
    pub fn of_numbers(self, a: f64, b: f64) -> bool {
        match self {
            Self::Equal => (a - b).abs() <= TOLERANCE,
            Self::NotEqual => !Self::Equal.of_numbers(a, b),
            _ => self.exactly(&a, &b),
        }
    }

    #[inline]
    pub fn exactly<T: PartialOrd + ?Sized>(self, a: &T, b: &T) -> bool {
        match self {
            Self::Equal => a == b,
            Self::NotEqual => a != b,
            Self::Less => a < b,
            Self::Greater => a > b,
            Self::LessOrEqual => a <= b,
            Self::GreaterOrEqual => a >= b,
        }
    }

    /// Messages and lists can only be told apart, not ordered.
    pub fn of_wholes(self, a: &Value, b: &Value) -> Option<bool> {
        matches!(self, Self::Equal | Self::NotEqual).then(|| (a == b) == (self == Self::Equal))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Assignment {
    /// `:=`
    Create,
    /// `=`
    Replace,
    /// `+=` and its kin.
    Update(Arithmetic),
}
