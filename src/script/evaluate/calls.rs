//! Calls of functions, and lists that are written out.

use std::borrow::Cow;

use super::{Evaluation, Evaluator, flag, real, truth};
use crate::{
    script::{
        functions::{Body, Each, MAX_ARGUMENTS},
        kinds::Kinds,
        limits::{ITEM_BYTES, MAX_ITEMS, MAX_STEPS, Size, too_large},
        syntax::{Call, ExprId},
    },
    value::{Items, Value},
};

impl Evaluator<'_> {
    #[inline(never)]
    pub(super) fn list(&mut self, items: &[ExprId]) -> Evaluation {
        let mut size = Size { bytes: ITEM_BYTES };
        let mut list = Vec::with_capacity(items.len());
        for &item in items {
            let item = self.value(item)?.into_plain();
            size.add(&item, 1)?;
            list.push(item);
        }
        self.spend(size);
        Ok(Value::List(list.into()))
    }

    #[inline(never)]
    pub(super) fn call(&mut self, call: &Call) -> Evaluation {
        match call.function.body {
            Body::Has => Ok(flag(self.has(call.arguments[0])?)),
            Body::Now => Ok(Value::Real(self.environment.now())),
            Body::Each(each) => self.each(each, call),
            Body::Format(_) => {
                let values = (0..call.arguments.len()).map(|at| self.argument(call, at));
                let values = values.collect::<Result<Vec<_>, _>>()?;
                self.apply(call, &values)
            }
            _ => {
                let mut values = [const { Value::Int(0) }; MAX_ARGUMENTS];
                let values = &mut values[..call.arguments.len()];
                for (position, value) in values.iter_mut().enumerate() {
                    *value = self.argument(call, position)?;
                }
                self.apply(call, values)
            }
        }
    }

    fn argument(&mut self, call: &Call, position: usize) -> Evaluation {
        let value = self.value(call.arguments[position])?;
        match call.function.takes(position).overlaps(Kinds::of(&value)) {
            true => Ok(value),
            false => Err(call.error(call.function.refuses(position, value.describe()))),
        }
    }

    #[inline(never)]
    fn apply(&mut self, call: &Call, values: &[Value]) -> Evaluation {
        let result = match call.function.body {
            Body::Numbers(apply) => of_numbers(apply, values),
            Body::Quick(apply) => apply(values),
            Body::Linear(apply) | Body::Format(apply) => apply(values).inspect(|result| {
                (values.iter().chain([result])).for_each(|value| self.spend_on(value));
            }),
            Body::Has | Body::Now | Body::Each(_) => Err("it takes no values".into()),
        };
        result.map_err(|why| call.error(why))
    }

    /// The parser has left the item's name out of the arguments.
    #[inline(never)]
    fn each(&mut self, each: Each, call: &Call) -> Evaluation {
        let list = self.argument(call, 0)?;
        let items = list.items().unwrap_or(Items::Values(&[]));
        let mut size = Size { bytes: ITEM_BYTES };
        // The items that are kept, the values, or the ranks.
        let mut found = Vec::new();
        for item in items.cloned() {
            let (item, value) = self.value_for(item, call)?;
            let checked = match each {
                _ if found.len() == MAX_ITEMS => Err(too_large()),
                Each::Filter => truth(&value).map(|is_kept| found.extend(is_kept.then_some(item))),
                Each::Map | Each::SortBy => size.add(&value, 1).map(|()| found.push(value)),
            };
            checked.map_err(|why| call.error(why))?;
        }
        self.spend(size);
        match each {
            Each::Filter | Each::Map => Ok(Value::List(found.into())),
            Each::SortBy => sorted(items, &found).map_err(|why| call.error(why)),
        }
    }

    /// The item again, and the value of the call's expression for it.
    fn value_for(&mut self, item: Value, call: &Call) -> Result<(Value, Value), String> {
        if self.steps > MAX_STEPS {
            return Err(call.error(format!("a script may not take more than {MAX_STEPS} steps")));
        }
        self.items.push(item);
        let value = self.value(call.arguments[1])?.into_plain();
        Ok((self.items.pop().unwrap_or(Value::Int(0)), value))
    }
}

fn of_numbers(apply: fn([f64; MAX_ARGUMENTS]) -> f64, values: &[Value]) -> Evaluation {
    let mut numbers = [0.0; MAX_ARGUMENTS];
    for (number, value) in numbers.iter_mut().zip(values) {
        *number = real(value)?;
    }
    let result = apply(numbers);
    if result.is_nan() && !numbers.iter().any(|number| number.is_nan()) {
        let given: Vec<_> = values.iter().map(Value::to_string).collect();
        return Err(format!("it has no value for {}", given.join(", ")));
    }
    Ok(Value::Real(result))
}

#[inline(never)]
fn sorted(items: Items, ranks: &[Value]) -> Evaluation {
    /// With the position as the last word, equal ranks keep their order.
    fn order<'a, K: Ord>(
        ranks: &'a [Value],
        key: impl Fn(&'a Value) -> Option<K>,
    ) -> Result<Vec<usize>, String> {
        let keyed = ranks.iter().enumerate().map(|(position, rank)| {
            let why = || {
                let rank = rank.describe();
                format!("the ranks must be all numbers or all strings; item {position} has {rank}")
            };
            Ok((key(rank).ok_or_else(why)?, position))
        });
        let mut keyed = keyed.collect::<Result<Vec<_>, String>>()?;
        keyed.sort_unstable();
        Ok(keyed.into_iter().map(|(_, position)| position).collect())
    }
    let order = match ranks.first() {
        Some(Value::Text(_)) => order(ranks, Value::as_str),
        _ => order(ranks, |rank| {
            // Adding zero turns -0 into 0. These bits are then in the order of the numbers.
            let bits = (rank.as_f64().filter(|rank| !rank.is_nan())? + 0.0).to_bits() as i64;
            Some(if bits < 0 { bits ^ i64::MAX } else { bits })
        }),
    }?;
    let sorted = order.into_iter().filter_map(|position| items.get(position));
    Ok(Value::List(sorted.map(Cow::into_owned).collect()))
}
