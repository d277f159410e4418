//! Repeat and RetryUntilSuccessful.

use crate::{
    engine::{
        Cx, Decorator, Format, In, Kind, Node, NodeType, Ports, State, Status, Tick, decorator,
    },
    nodes::only_in_format_3,
    ports, state,
};

ports! {
    /// Runs its child again after each SUCCESS, and fails as soon as the child does.
    struct Cycles {
        /// How many times the child must succeed; -1 is for ever.
        num_cycles: In<i32>,
    }
}

ports! {
    /// Runs its child again after each FAILURE, and succeeds as soon as the child does.
    struct Attempts {
        /// How many times the child may run; -1 is for ever.
        num_attempts: In<i32>,
    }
}

pub fn types() -> Vec<NodeType> {
    let retry = |id| {
        again(id, Status::Failure, |it: Attempts| {
            ("num_attempts", it.num_attempts)
        })
    };
    vec![
        again("Repeat", Status::Success, |it: Cycles| {
            ("num_cycles", it.num_cycles)
        }),
        retry("RetryUntilSuccessful"),
        only_in_format_3(retry("RetryUntilSuccesful")),
    ]
}

fn again<P: Ports>(id: &str, after: Status, limit: fn(P) -> (&'static str, In<i32>)) -> NodeType {
    NodeType::with_ports(id, Kind::Decorator, move |ports, build| {
        let (port, limit) = limit(ports);
        Ok(decorator(Again {
            limit,
            is_counted: build.literal(port).is_none_or(|text| text.trim() != "-1"),
            after,
            format: build.format,
            count: 0,
        }))
    })
}

struct Again {
    limit: In<i32>,
    /// A count that is never compared would make every lap a new state of a proof.
    is_counted: bool,
    after: Status,
    format: Format,
    count: i64,
}

impl Again {
    fn has_more(&self, limit: i32) -> bool {
        limit == -1 || self.count < limit.into()
    }
}

impl Decorator for Again {
    state! { saved: count; settings: limit, is_counted, after, format; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        let mut limit = cx.get(self.limit)?;
        while self.has_more(limit) {
            let is_fresh = child.state() == State::Idle;
            match child.tick(cx)? {
                status if status == self.after => self.count += i64::from(self.is_counted),
                Status::Running => return Ok(Status::Running),
                Status::Skipped => return child.reset(cx).map(|()| Status::Skipped),
                verdict => {
                    self.rewind();
                    return Ok(verdict);
                }
            }
            if self.after == Status::Failure {
                limit = cx.get(self.limit).unwrap_or(limit);
            }
            child.reset(cx)?;
            // Format 3 goes round within one tick, but even there a tick has to end.
            if is_fresh && self.has_more(limit) && (self.format == Format::Four || !cx.may_cycle())
            {
                return cx.yield_now();
            }
        }
        self.rewind();
        Ok(self.after)
    }

    fn rewind(&mut self) {
        self.count = 0;
    }
}
