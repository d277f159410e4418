//! The full rules of the language. Errors are sentences for the user.

mod calls;
mod parts;

use super::{
    Environment, Variable,
    limits::{ITEM_BYTES, MAX_STEPS, MAX_TEXT_BYTES, Size, text_too_long},
    syntax::{Arithmetic, Assignment, Bits, Comparison, Expr, ExprId, Prefix},
    text_as_number,
};
use crate::value::{FieldPath, PortValue, Value, text};

type Evaluation = Result<Value, String>;

/// Runs statements, and gives the last one's value.
pub(super) fn run(
    exprs: &[Expr],
    statements: &[ExprId],
    environment: &mut dyn Environment,
) -> Evaluation {
    Evaluator {
        exprs,
        environment,
        copied_from: None,
        items: Vec::new(),
        steps: 0,
    }
    .statements(statements)
}

/// The truth rule: an integer must be 0 or 1, and a real is true unless it is zero.
pub(super) fn truth(value: &Value) -> Result<bool, String> {
    match *value {
        Value::Real(real) => Ok(real != 0.0),
        Value::Bool(flag) => Ok(flag),
        Value::Int(int @ (0 | 1)) => Ok(int == 1),
        _ => Err(format!(
            "{} is neither true nor false; compare it with something",
            value.describe()
        )),
    }
}

fn real(value: &Value) -> Result<f64, String> {
    value.as_f64().ok_or_else(|| match value.is_number() {
        true => format!(
            "{} is too large to calculate with exactly",
            value.describe()
        ),
        false => format!("expected a number, found {}", value.describe()),
    })
}

fn flag(truth: bool) -> Value {
    Value::Real(truth.into())
}

struct Evaluator<'a> {
    exprs: &'a [Expr],
    environment: &'a mut dyn Environment,
    /// The variable that the latest value was read from, unchanged.
    copied_from: Option<Variable>,
    /// The item at hand in each call such as `filter` that is under way.
    items: Vec<Value>,
    steps: usize,
}

impl Evaluator<'_> {
    // Each arm is one call, which keeps the frame small: this function recurses.
    fn value(&mut self, id: ExprId) -> Evaluation {
        let exprs = self.exprs;
        self.steps += 1;
        let result = match &exprs[id as usize] {
            Expr::Variable(variable) => return self.copy(*variable),
            Expr::Assign(assignment, target, source) => {
                return self.assign(*assignment, *target, *source);
            }
            Expr::Choose(condition, then, otherwise) => {
                return self.choose(*condition, *then, *otherwise);
            }
            Expr::Statements(statements) => return self.statements(statements),
            Expr::Int(int) => Ok(Value::Int(*int)),
            Expr::Real(real) => Ok(Value::Real(*real)),
            Expr::Text(text) => Ok(Value::Text(text.clone())),
            Expr::Field(variable, path) => self.field(*variable, path),
            Expr::Prefix(operator, a) => self.value(*a).and_then(|a| prefix(*operator, &a)),
            Expr::Arithmetic(operator, a, b) => {
                self.both(*a, *b, &|a, b| arithmetic(*operator, a, b))
            }
            Expr::Concat(a, b) => self.both(*a, *b, &concat),
            Expr::Bits(operator, a, b) => self.both(*a, *b, &|a, b| bits(*operator, a, b)),
            Expr::Logic(operator, a, b) => self.both(*a, *b, &|a, b| {
                Ok(flag(operator.apply(truth(a)?, truth(b)?)))
            }),
            Expr::Compare(comparison, a, b) => self.chain(*a, &[(*comparison, *b)]),
            Expr::Chain(first, links) => self.chain(*first, links),
            Expr::Item(depth) => Ok(self.items[*depth as usize].clone()),
            Expr::Part(part) => self.part(part),
            Expr::List(items) => self.list(items),
            Expr::Call(call) => self.call(call),
            Expr::AssignPart(how, key, target, source) => {
                self.assign_part(*how, *key, *target, *source)
            }
            Expr::BadAssign => Err("only a key can be assigned to".into()),
        };
        self.copied_from = None;
        result
    }

    fn spend(&mut self, size: Size) {
        self.steps += size.bytes / ITEM_BYTES;
    }

    /// Counts the steps of going through a value, where that can happen again and again.
    #[inline]
    fn spend_on(&mut self, value: &Value) {
        if !self.items.is_empty() && !value.is_number() {
            self.steps += Size::of(value).map_or(MAX_STEPS, |size| size.bytes / ITEM_BYTES);
        }
    }

    fn spell(&self, variable: Variable, path: &FieldPath) -> String {
        let (name, path) = (self.environment.name(variable), path.to_string());
        let dot = if path.starts_with('[') { "" } else { "." };
        format!("{name}{dot}{path}")
    }

    fn read(&self, variable: Variable) -> Result<&Value, String> {
        self.environment.value(variable).ok_or_else(|| {
            format!(
                "`{}` is read before anything has written it",
                self.environment.name(variable)
            )
        })
    }

    fn copy(&mut self, variable: Variable) -> Evaluation {
        self.copied_from = Some(variable);
        self.read(variable).cloned()
    }

    fn field(&self, variable: Variable, path: &FieldPath) -> Evaluation {
        let root = self.read(variable)?;
        let field = path.get(root).ok_or_else(|| {
            format!(
                "`{}`: {}",
                self.spell(variable, path),
                path.explain_miss(root)
            )
        })?;
        Ok(field.into_owned())
    }

    /// Both sides always run, even for `&&` and `||`.
    fn both(
        &mut self,
        a: ExprId,
        b: ExprId,
        combine: &dyn Fn(&Value, &Value) -> Evaluation,
    ) -> Evaluation {
        combine(&self.value(a)?, &self.value(b)?).inspect(|result| self.spend_on(result))
    }

    fn statements(&mut self, statements: &[ExprId]) -> Evaluation {
        statements
            .iter()
            .try_fold(flag(false), |_, &statement| self.value(statement))
    }

    fn choose(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Evaluation {
        let holds = match self.value(condition)? {
            Value::Text(text) => !text.is_empty(),
            number => real(&number)? != 0.0,
        };
        self.value(if holds { then } else { otherwise })
    }

    fn chain(&mut self, first: ExprId, links: &[(Comparison, ExprId)]) -> Evaluation {
        let mut left = self.value(first)?;
        for &(comparison, next) in links {
            let right = self.value(next)?;
            self.spend_on(&left);
            self.spend_on(&right);
            if !self.compare(comparison, &left, &right)? {
                return Ok(flag(false));
            }
            left = right;
        }
        Ok(flag(true))
    }

    fn compare(&self, comparison: Comparison, a: &Value, b: &Value) -> Result<bool, String> {
        let number = |value: &Value| match value {
            Value::Text(text) => text_as_number(text, self.environment),
            other => real(other),
        };
        match (a, b) {
            (Value::Text(a), Value::Text(b)) => Ok(comparison.exactly(a, b)),
            _ if a.is_number() || b.is_number() => {
                Ok(comparison.of_numbers(number(a)?, number(b)?))
            }
            _ => comparison
                .of_wholes(a, b)
                .ok_or_else(|| format!("{} and {} have no order", a.describe(), b.describe())),
        }
    }

    fn assign(&mut self, assignment: Assignment, target: Variable, source: ExprId) -> Evaluation {
        if assignment == Assignment::Create {
            self.environment.create(target);
        } else if !self.environment.exists(target) {
            let name = self.environment.name(target);
            return Err(format!("`{name}` does not exist yet; create it with `:=`"));
        }
        let mut value = self.value(source)?;
        if let Assignment::Update(operator) = assignment {
            value = arithmetic(operator, self.read(target)?, &value)?;
        }
        self.environment.assign(target, value, self.copied_from)?;
        self.copy(target)
    }
}

fn prefix(operator: Prefix, operand: &Value) -> Evaluation {
    let number = real(operand)?;
    Ok(match operator {
        Prefix::Negate => Value::Real(-number),
        Prefix::Not => flag(number == 0.0),
        Prefix::Complement => Value::Real(!whole(&Value::Real(number.trunc()))? as f64),
    })
}

fn arithmetic(operator: Arithmetic, a: &Value, b: &Value) -> Evaluation {
    match (operator, a, b) {
        (Arithmetic::Add, Value::Text(_), Value::Text(_)) => concat(a, b),
        _ => Ok(Value::Real(operator.apply(real(a)?, real(b)?))),
    }
}

fn concat(a: &Value, b: &Value) -> Evaluation {
    match (text::of(a), text::of(b)) {
        (Some(a), Some(b)) if a.len() + b.len() <= MAX_TEXT_BYTES => {
            Ok([a, b].concat().into_value())
        }
        (Some(_), Some(_)) => Err(text_too_long()),
        _ => Err(format!("cannot join {} and {}", a.describe(), b.describe())),
    }
}

fn whole(value: &Value) -> Result<i64, String> {
    let whole = value.as_integer().and_then(|whole| whole.try_into().ok());
    whole.ok_or_else(|| {
        format!(
            "bit operators need whole numbers, found {}",
            value.describe()
        )
    })
}

fn bits(operator: Bits, a: &Value, b: &Value) -> Evaluation {
    real(a).and(real(b))?;
    let hint = |why| match operator {
        Bits::Xor => format!("{why}; for a power, write `pow(x, n)`"),
        _ => why,
    };
    let (a, b) = (whole(a).map_err(hint)?, whole(b).map_err(hint)?);
    let result = match operator {
        Bits::And => a & b,
        Bits::Or => a | b,
        Bits::Xor => a ^ b,
    };
    Ok(Value::Real(result as f64))
}
