//! The one table of functions, which the parser, the evaluator and the reference all read.

mod json;
mod lists;
mod robots;
mod template;

use std::fmt;

pub(super) use robots::time;
pub(super) use template::count_places;
pub(crate) use template::{Piece, pieces, write_value};

use super::kinds::Kinds;
use crate::value::Value;

/// No function but `format` takes more.
pub(super) const MAX_ARGUMENTS: usize = 3;

#[derive(Debug)]
pub(crate) struct Function {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    pub gives: Kinds,
    pub about: &'static str,
    pub(super) body: Body,
}

/// Its name, and what it takes.
pub(crate) type Parameter = (&'static str, Kinds);

/// It is only given arguments of the kinds that its parameters take.
type Apply = fn(&[Value]) -> Result<Value, String>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Body {
    /// NaN from other numbers than NaN is an error.
    Numbers(fn([f64; MAX_ARGUMENTS]) -> f64),
    /// Takes the same time for any argument.
    Quick(Apply),
    /// Goes through its arguments or its result, which counts against the limit of steps.
    Linear(Apply),
    /// As `Linear`, with a further argument for each place in the first.
    Format(Apply),
    /// Its argument is not read, as that could fail.
    Has,
    Now,
    /// Takes a list, a name for its items, and an expression to work out for each.
    Each(Each),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Each {
    Filter,
    Map,
    SortBy,
}

const NUMBER: Kinds = Kinds::NUMBER;
const TEXT: Kinds = Kinds::TEXT;
const LIST: Kinds = Kinds::LIST;
const MESSAGE: Kinds = Kinds::MESSAGE;
const ANY: Kinds = Kinds::ANY;
const PLACE: Kinds = MESSAGE.or(LIST);

macro_rules! functions {
    ($($name:literal ($($parameter:ident: $takes:expr),*) -> $gives:ident, $about:literal, $body:expr;)*) => {
        &[$(Function {
            name: $name,
            parameters: &[$((stringify!($parameter), $takes)),*],
            gives: $gives,
            about: $about,
            body: $body,
        }),*]
    };
}

pub(crate) static FUNCTIONS: &[Function] = {
    use Body::*;
    functions! {
        "abs"(x: NUMBER) -> NUMBER, "The magnitude.", Numbers(|[x, ..]| x.abs());
        "min"(a: NUMBER, b: NUMBER) -> NUMBER, "The smaller.", Numbers(|[a, b, _]| a.min(b));
        "max"(a: NUMBER, b: NUMBER) -> NUMBER, "The larger.", Numbers(|[a, b, _]| a.max(b));
        "clamp"(x: NUMBER, low: NUMBER, high: NUMBER) -> NUMBER,
            "`x`, kept from `low` to `high`.",
            Numbers(|[x, low, high]| if low <= high { x.clamp(low, high) } else { f64::NAN });
        "floor"(x: NUMBER) -> NUMBER, "Rounds down.", Numbers(|[x, ..]| x.floor());
        "ceil"(x: NUMBER) -> NUMBER, "Rounds up.", Numbers(|[x, ..]| x.ceil());
        "round"(x: NUMBER) -> NUMBER, "The nearest whole number. A half goes away from zero.",
            Numbers(|[x, ..]| x.round());
        "mod"(x: NUMBER, n: NUMBER) -> NUMBER, "The remainder of `x / n`, never negative.",
            Numbers(|[x, n, _]| x.rem_euclid(n));
        "sqrt"(x: NUMBER) -> NUMBER, "The square root.", Numbers(|[x, ..]| x.sqrt());
        "pow"(x: NUMBER, n: NUMBER) -> NUMBER, "`x` to the power of `n`.",
            Numbers(|[x, n, _]| x.powf(n));
        "hypot"(x: NUMBER, y: NUMBER) -> NUMBER, "The length of the vector (x, y).",
            Numbers(|[x, y, _]| x.hypot(y));
        "sin"(angle: NUMBER) -> NUMBER, "The sine. Angles are in radians.",
            Numbers(|[x, ..]| x.sin());
        "cos"(angle: NUMBER) -> NUMBER, "The cosine.", Numbers(|[x, ..]| x.cos());
        "tan"(angle: NUMBER) -> NUMBER, "The tangent.", Numbers(|[x, ..]| x.tan());
        "asin"(x: NUMBER) -> NUMBER, "The angle with that sine.", Numbers(|[x, ..]| x.asin());
        "acos"(x: NUMBER) -> NUMBER, "The angle with that cosine.", Numbers(|[x, ..]| x.acos());
        "atan2"(y: NUMBER, x: NUMBER) -> NUMBER, "The direction of the vector (x, y).",
            Numbers(|[y, x, _]| y.atan2(x));
        "radians"(degrees: NUMBER) -> NUMBER, "The angle in radians.",
            Numbers(|[x, ..]| x.to_radians());
        "degrees"(radians: NUMBER) -> NUMBER, "The angle in degrees.",
            Numbers(|[x, ..]| x.to_degrees());

        "len"(list: LIST.or(TEXT)) -> NUMBER, "The number of items, or of a string's bytes.",
            Quick(lists::len);
        "contains"(list: LIST.or(TEXT), item: ANY) -> NUMBER,
            "Whether an item equals `item`. A string is a list such as `'100;104'`.",
            Linear(lists::contains);
        "append"(list: LIST, item: ANY) -> LIST, "The list with one more item at its end.",
            Linear(lists::append);
        "slice"(list: LIST, from: NUMBER, to: NUMBER) -> LIST,
            "The items from `from` up to, but without, `to`. Negative counts from the end; \
             past the end is the end.",
            Linear(lists::slice);
        "range"(count: NUMBER) -> LIST, "`[0, 1, ...]`, with `count` items.", Linear(lists::range);
        "filter"(list: LIST, x: ANY, test: NUMBER) -> LIST,
            "The items `x` for which `test` is true.", Each(self::Each::Filter);
        "map"(list: LIST, x: ANY, value: ANY) -> LIST, "The `value` of each item `x`.",
            Each(self::Each::Map);
        "sort_by"(list: LIST, x: ANY, rank: NUMBER.or(TEXT)) -> LIST,
            "The items `x`, lowest `rank` first. Equal ones keep their order.",
            Each(self::Each::SortBy);

        "has"(name: ANY) -> NUMBER, "Whether a key, a field or an item can be read.", Has;

        "format"(text: TEXT) -> TEXT,
            "`text` with a value for each `{}`, or `{:.2}` for two decimals. 3.0 is written as \
             `3`, and lists and messages as JSON. `{{` and `}}` are braces.",
            Format(template::format);
        "from_json"(text: TEXT) -> ANY,
            "The value that JSON spells. An object is a message, without its `null` fields.",
            Linear(json::read);
        "to_json"(value: ANY) -> TEXT, "The value as JSON.", Linear(json::write);

        "now"() -> NUMBER, "The time of this tick, in seconds on the node's ROS clock.", Now;
        "seconds"(time: MESSAGE) -> NUMBER, "A `Time` or a `Duration` in seconds.",
            Quick(robots::seconds);
        "distance"(a: PLACE, b: PLACE) -> NUMBER,
            "The straight distance between points, poses, transforms, odometry or `[x, y]`. \
             Two different frames are an error.",
            Quick(robots::distance);
        "yaw"(rotation: MESSAGE) -> NUMBER,
            "The heading of a quaternion, a pose, a transform or odometry.", Quick(robots::yaw);
        "quaternion"(yaw: NUMBER) -> MESSAGE, "The `Quaternion` of a heading.",
            Quick(robots::quaternion);
    }
};

impl Function {
    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    /// What the argument at that position may be.
    pub(crate) fn takes(&self, position: usize) -> Kinds {
        self.parameters
            .get(position)
            .map_or(ANY, |(_, kinds)| *kinds)
    }

    /// Says that the argument at that position is not what it takes.
    pub(crate) fn refuses(&self, position: usize, found: impl fmt::Display) -> String {
        let (name, kinds) = self.parameters.get(position).unwrap_or(&("...", ANY));
        format!("`{self}` takes {kinds} as `{name}`, not {found}")
    }
}

/// As it is called: `pow(x, n)`.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let more = matches!(self.body, Body::Format(_)).then_some("...");
        let names = self.parameters.iter().map(|(name, _)| *name).chain(more);
        write!(f, "{}({})", self.name, names.collect::<Vec<_>>().join(", "))
    }
}
