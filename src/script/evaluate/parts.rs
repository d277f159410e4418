//! Reading and assigning the fields and items of a value.

use std::borrow::Cow;

use super::{Evaluation, Evaluator, arithmetic};
use crate::{
    script::{
        Variable,
        functions::time,
        kinds::Kinds,
        limits::{MAX_ITEMS, Size, too_large},
        syntax::{Assignment, Expr, ExprId, Part, Selector},
    },
    value::{FieldPath, PortValue, Step, Value},
};

/// Assigning text this short cannot make much of any value.
const SHORT_TEXT: usize = 256;

/// One step into a value.
enum Way<'a> {
    Field(Cow<'a, str>),
    Item(i64),
}

impl<'a> Way<'a> {
    /// A string names a field, which is how an object from JSON serves as a table.
    fn of(index: &'a Value) -> Result<Self, String> {
        match (index.as_str(), index.as_integer().map(i64::try_from)) {
            (Some(name), _) => Ok(Self::Field(name.into())),
            (_, Some(Ok(index))) => Ok(Self::Item(index)),
            _ => Err(format!("{} is no index", index.describe())),
        }
    }

    fn along(path: &'a FieldPath) -> impl Iterator<Item = Self> {
        path.steps().iter().map(|step| match step {
            Step::Field { name, .. } => Self::Field(Cow::Borrowed(name)),
            Step::Index(index) => Self::Item((*index).into()),
        })
    }

    fn into_owned(self) -> Way<'static> {
        match self {
            Self::Field(name) => Way::Field(name.into_owned().into()),
            Self::Item(index) => Way::Item(index),
        }
    }

    fn get(&self, whole: &Value) -> Option<Value> {
        match self {
            Self::Field(name) => whole.stored_field(name).cloned(),
            Self::Item(index) => {
                let items = whole.items()?;
                items.get(items.position(*index)?).map(Cow::into_owned)
            }
        }
    }

    fn explain_miss(&self, whole: &Value) -> String {
        match self {
            Self::Field(name) => whole.lacks_field(name),
            Self::Item(index) => whole.lacks_item(*index),
        }
    }
}

impl<'a> Evaluator<'a> {
    #[inline(never)]
    pub(super) fn part(&mut self, part: &Part) -> Evaluation {
        let whole = self.value(part.whole)?;
        let found = match &part.selector {
            Selector::Path(path) => {
                (path.get(&whole).map(Cow::into_owned)).ok_or_else(|| path.explain_miss(&whole))
            }
            Selector::Index(index) => Way::of(&self.index(*index, &whole)?)
                .and_then(|way| way.get(&whole).ok_or_else(|| way.explain_miss(&whole))),
        };
        found.map_err(|why| format!("`{}`: {why}", part.text))
    }

    fn index(&mut self, index: ExprId, whole: &Value) -> Evaluation {
        if let Value::Record(record) = whole {
            self.steps += record.values().len() / 16;
        }
        self.value(index)
    }

    pub(super) fn has(&mut self, id: ExprId) -> Result<bool, String> {
        self.find(id).map(|found| found.is_some())
    }

    /// Like [`Self::value`], but what is missing is no error.
    fn find(&mut self, id: ExprId) -> Result<Option<Value>, String> {
        let follow = |path: &FieldPath, whole: &Value| path.get(whole).map(Cow::into_owned);
        Ok(match &self.exprs[id as usize] {
            Expr::Variable(name) => self.environment.value(*name).cloned(),
            Expr::Field(name, path) => {
                (self.environment.value(*name)).and_then(|whole| follow(path, whole))
            }
            Expr::Part(part) => match (self.find(part.whole)?, &part.selector) {
                (None, _) => None,
                (Some(whole), Selector::Path(path)) => follow(path, &whole),
                (Some(whole), Selector::Index(index)) => {
                    Way::of(&self.index(*index, &whole)?)?.get(&whole)
                }
            },
            _ => Some(self.value(id)?),
        })
    }

    /// Gives the key a changed copy, so that whatever else held the value keeps it as it was.
    #[inline(never)]
    pub(super) fn assign_part(
        &mut self,
        how: Assignment,
        key: Variable,
        target: ExprId,
        source: ExprId,
    ) -> Evaluation {
        let mut ways = Vec::new();
        self.collect_ways(target, &mut ways)?;
        let new = self.value(source)?.into_plain();
        let may_grow = !new.is_number() && new.as_str().is_none_or(|text| text.len() > SHORT_TEXT);
        let changed = change(self.read(key)?, &ways, how, new).and_then(|(whole, part)| {
            if may_grow {
                Size::of(&whole)?;
            }
            Ok((whole, part))
        });
        let (whole, part) = changed.map_err(|why| match &self.exprs[target as usize] {
            Expr::Part(part) => format!("`{}`: {why}", part.text),
            Expr::Field(_, path) => format!("`{}`: {why}", self.spell(key, path)),
            _ => why,
        })?;
        self.environment.assign(key, whole, None)?;
        Ok(part)
    }

    fn collect_ways(&mut self, target: ExprId, ways: &mut Vec<Way<'a>>) -> Result<(), String> {
        match &self.exprs[target as usize] {
            Expr::Field(_, path) => ways.extend(Way::along(path)),
            Expr::Part(part) => {
                self.collect_ways(part.whole, ways)?;
                match &part.selector {
                    Selector::Path(path) => ways.extend(Way::along(path)),
                    Selector::Index(index) => {
                        ways.push(Way::of(&self.value(*index)?)?.into_owned())
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// The whole with its part changed, and that part.
fn change(
    whole: &Value,
    ways: &[Way],
    how: Assignment,
    new: Value,
) -> Result<(Value, Value), String> {
    let (mut wholes, mut held) = (Vec::with_capacity(ways.len()), Some(whole.clone()));
    // Whether the part belongs to a ROS message, whose fields and their types are fixed.
    let mut is_typed = false;
    for (taken, way) in ways.iter().enumerate() {
        let Some(whole) = held else { break };
        if let Value::Record(record) = &whole {
            is_typed = record.type_name().contains('/');
        }
        held = way.get(&whole);
        let is_new_field = how == Assignment::Replace
            && taken + 1 == ways.len()
            && !is_typed
            && matches!(
                (way, &whole),
                (Way::Field(Cow::Borrowed(_)), Value::Record(_))
            );
        if held.is_none() && !is_new_field {
            return Err(way.explain_miss(&whole));
        }
        wholes.push(whole);
    }
    let new = match (how, &held) {
        (Assignment::Update(operator), Some(held)) => arithmetic(operator, held, &new)?,
        _ => new,
    };
    let part = match held.as_ref().map(|held| (held, same_kind(held, &new))) {
        Some((_, Some(fitted))) => fitted,
        Some((held, None)) if is_typed => {
            let (held, new) = (held.describe(), new.describe());
            return Err(format!(
                "it holds {held} and keeps its type, so it cannot take {new}"
            ));
        }
        _ => new,
    };
    let mut outwards = wholes.iter().zip(ways).rev();
    let whole = outwards.try_fold(part.clone(), |part, (whole, way)| with(whole, way, part))?;
    Ok((whole, part))
}

fn with(whole: &Value, way: &Way, part: Value) -> Evaluation {
    match (whole, way, whole.items()) {
        (Value::Record(record), Way::Field(name), _) => Ok(record.with(name, part).into()),
        (_, Way::Item(_), Some(items)) if items.len() > MAX_ITEMS => Err(too_large()),
        (_, Way::Item(index), Some(items)) => {
            let mut list: Vec<_> = items.cloned().collect();
            if let Some(position) = items.position(*index) {
                list[position] = part;
            }
            Ok(Value::List(list.into()))
        }
        _ => Err(way.explain_miss(whole)),
    }
}

/// `new` as the type of value that `held` is.
fn same_kind(held: &Value, new: &Value) -> Option<Value> {
    match (held, new) {
        (Value::Real(_), _) => new.as_f64().map(Value::Real),
        (Value::Bool(_), _) => match new.as_integer()? {
            whole @ (0 | 1) => Some(Value::Bool(whole == 1)),
            _ => None,
        },
        (Value::Int(_) | Value::UInt(_), _) => {
            let whole = new.as_integer()?;
            let signed = i64::try_from(whole).map(Value::Int);
            signed.or(u64::try_from(whole).map(u64::into_value)).ok()
        }
        (Value::Record(held), Value::Record(record)) => {
            let fits = !record.type_name().contains('/')
                || held.layout().fields() == record.layout().fields();
            fits.then(|| new.clone())
        }
        (Value::Record(record), _) if record.type_name().contains('/') => time(held, new.as_f64()?),
        _ => (Kinds::of(held) == Kinds::of(new)).then(|| new.clone()),
    }
}
