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
    let retry = |id| again(id, Status::Failure, |ports: Attempts| ports.num_attempts);
    vec![
        again("Repeat", Status::Success, |ports: Cycles| ports.num_cycles),
        retry("RetryUntilSuccessful"),
        only_in_format_3(retry("RetryUntilSuccesful")),
    ]
}

fn again<P: Ports>(id: &str, after: Status, limit: fn(P) -> In<i32>) -> NodeType {
    NodeType::with_ports(id, Kind::Decorator, move |ports, build| {
        Ok(decorator(Again {
            limit: limit(ports),
            after,
            format: build.format,
            count: 0,
        }))
    })
}

struct Again {
    limit: In<i32>,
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
    state! { saved: count; settings: limit, after, format; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        let mut limit = cx.get(self.limit)?;
        while self.has_more(limit) {
            let is_fresh = child.state() == State::Idle;
            match child.tick(cx)? {
                status if status == self.after => self.count += 1,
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
