//! The parsed form of a script, and what its operators do to two reals.

use super::{Variable, functions::Function, kinds::Kinds};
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
    /// The item at hand in a call such as `filter`, counted from the outermost such call.
    Item(u32),
    Part(Box<Part>),
    List(Box<[ExprId]>),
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
    /// Assigns to a [`Expr::Field`] or [`Expr::Part`] of the variable.
    AssignPart(Assignment, Variable, ExprId, ExprId),
    /// An assignment to something that is not a name. It only fails when it is run.
    BadAssign,
    Call(Box<Call>),
    Statements(Box<[ExprId]>),
}

/// A field or an item of any value. [`Expr::Field`] is the common case of it.
#[derive(Debug)]
pub(super) struct Part {
    pub whole: ExprId,
    pub selector: Selector,
    /// As it is written, for errors.
    pub text: Box<str>,
}

#[derive(Debug)]
pub(super) enum Selector {
    Path(FieldPath),
    Index(ExprId),
}

#[derive(Debug)]
pub(super) struct Call {
    pub function: &'static Function,
    pub arguments: Box<[ExprId]>,
    /// As it is written, for errors.
    pub text: Box<str>,
}

impl Call {
    pub fn error(&self, why: String) -> String {
        format!("`{}`: {why}", self.text)
    }
}

/// What an expression's value can be, as far as that is known without running it.
pub(super) fn kinds_of(exprs: &[Expr], id: ExprId) -> Kinds {
    match &exprs[id as usize] {
        Expr::Arithmetic(Arithmetic::Add, a, b) => {
            let may_be_text = |&id| kinds_of(exprs, id).overlaps(Kinds::TEXT);
            match may_be_text(a) && may_be_text(b) {
                true => Kinds::NUMBER.or(Kinds::TEXT),
                false => Kinds::NUMBER,
            }
        }
        Expr::Int(_)
        | Expr::Real(_)
        | Expr::Prefix(..)
        | Expr::Arithmetic(..)
        | Expr::Bits(..)
        | Expr::Logic(..)
        | Expr::Compare(..)
        | Expr::Chain(..) => Kinds::NUMBER,
        Expr::Text(_) | Expr::Concat(..) => Kinds::TEXT,
        Expr::List(_) => Kinds::LIST,
        Expr::Call(call) => call.function.gives,
        Expr::Choose(_, a, b) => kinds_of(exprs, *a).or(kinds_of(exprs, *b)),
        _ => Kinds::ANY,
    }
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
