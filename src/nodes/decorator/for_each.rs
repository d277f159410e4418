//! ForEach.

use crate::{
    engine::{Cx, Decorator, In, Node, NodeType, Out, State, Status, Tick},
    ports, state,
    value::{Mismatch, PortValue, Value, text},
};

ports! {
    /// Runs its child once for each item, and fails as soon as the child does. It keeps to the list
    /// that it started with, passes over an item whose child is skipped, and succeeds on an empty
    /// list. Up to 1,000 items are done in one tick.
    struct Each {
        /// A key that holds a list, or `1;2;3`, `a;b;c` or JSON such as `[1, 2]`.
        items: In<List>,
        /// The current item.
        item: Out<Value>,
        /// Its position, from 0.
        index: Out<i32>,
    }
}

/// A list of any kind, which is not copied.
struct List(Value);

impl PortValue for List {
    const TYPE_NAME: &'static str = "list";

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let Some(written) = value.as_str() else {
            let list = value.items().map(|_| Self(value.clone()));
            return list.ok_or(Mismatch::new("expected a list"));
        };
        let json = written.trim_start().trim_start_matches("json:");
        if json.starts_with('[') {
            let list = serde_json::from_str(json).map(Self);
            return list.map_err(|why| Mismatch::new(format!("expected a list in JSON ({why})")));
        }
        // JSON's idea of a number leaves `007` a string.
        let number = |item| serde_json::from_str(item).ok().filter(Value::is_number);
        let numbers: Option<_> = text::list_items(written).map(number).collect();
        let strings = || text::list_items(written).map(Value::from).collect();
        Ok(Self(Value::List(numbers.unwrap_or_else(strings))))
    }

    fn into_value(self) -> Value {
        self.0
    }
}

pub fn types() -> Vec<NodeType> {
    vec![
        NodeType::decorator("ForEach", |each| ForEach {
            each,
            list: None,
            position: 0,
        })
        .extension(),
    ]
}

struct ForEach {
    each: Each,
    list: Option<Value>,
    position: usize,
}

impl Decorator for ForEach {
    state! { saved: list, position; settings: each; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        let list = match &self.list {
            Some(list) => list,
            None => self.list.insert(cx.get(self.each.items)?.0),
        };
        let (items, first) = (list.items(), self.position);
        let status = loop {
            let Some(item) = items.and_then(|items| items.get(self.position)) else {
                break Status::Success;
            };
            if child.state() != State::Running {
                if self.position > first && !cx.may_cycle() {
                    return cx.yield_now();
                }
                cx.set(self.each.item, item.into_owned());
                cx.set(self.each.index, self.position as i32);
            }
            match child.tick(cx)? {
                Status::Running => return Ok(Status::Running),
                Status::Failure => break Status::Failure,
                Status::Success | Status::Skipped => self.position += 1,
            }
            child.reset(cx)?;
        };
        self.rewind();
        Ok(status)
    }

    fn rewind(&mut self) {
        (self.list, self.position) = (None, 0);
    }
}
