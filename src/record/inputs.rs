//! What a replay needs, as fields of a recording's lines: `replay` of the start, and `inputs` of
//! the ticks.
//!
//! `inputs` is a flat list. It begins with the number of such lists before it, and covers every
//! step since the last one, also those that changed nothing.
//!
//! | Item | Meaning |
//! |---|---|
//! | `[STEP, time, clock]` | In nanoseconds since the last step: on the tree's clock, and how much further the outside clock has gone |
//! | `NODE`, `["halt", NODE]`, `["pause", NODE]` | A recorded node is called |
//! | `["write", scope, name, declared, origin, VALUE]` | Without the value, the entry is removed |
//! | `["child" or "reset" or "disregard", NODE]`, `["cycles", count]` | What else the node does |
//! | `"R"`, `"S"`, `"F"`, `"K"`, `["failure" or "stopped" or "fault" or "panic", text]` | Its answer |

mod read;
mod setup;
mod values;
mod write;

pub(super) use write::InputWriter;
pub(crate) use {
    read::{Call, InputReader, Turn},
    setup::{RecordedFile, Setup},
    values::LeftOut,
};

use crate::{
    engine::{Status, Step},
    value::Type,
};

/// Rises when a reader of the version before would misread.
const VERSION: u64 = 1;

const STEPS: [(Step, &str); 8] = [
    (Step::Tick, "tick"),
    (Step::TickOnce, "tick_once"),
    (Step::HaltTree, "halt_tree"),
    (Step::Pause, "paused"),
    (Step::Resume, "resumed"),
    (Step::End, "end"),
    (Step::Start, "start"),
    (Step::Continue, "continue"),
];

const STATUSES: [(Status, &str); 4] = [
    (Status::Running, "R"),
    (Status::Success, "S"),
    (Status::Failure, "F"),
    (Status::Skipped, "K"),
];

/// Each is written as its position.
const TYPES: [Type; 6] = [
    Type::Untyped,
    Type::Bool,
    Type::Int,
    Type::Int64,
    Type::Real,
    Type::Text,
];

fn type_number(declared: Type) -> usize {
    TYPES.iter().position(|it| *it == declared).unwrap_or(0)
}

fn type_at(number: &serde_json::Value) -> Option<Type> {
    TYPES.get(number.as_u64()? as usize).copied()
}
