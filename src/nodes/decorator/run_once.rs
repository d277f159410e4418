//! RunOnce.

use crate::{
    engine::{Cx, Decorator, In, Node, NodeType, State, Status, Tick},
    ports, state,
};

ports! {
    /// Runs its child to its end once, and never again.
    struct Options {
        /// Whether later ticks are SKIPPED. If false they repeat the child's result.
        then_skip: In<bool> = true,
    }
}

pub fn types() -> Vec<NodeType> {
    vec![NodeType::decorator("RunOnce", |options| RunOnce {
        options,
        result: None,
    })]
}

struct RunOnce {
    options: Options,
    result: Option<Status>,
}

impl Decorator for RunOnce {
    state! { saved: result; settings: options; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        match self.result {
            Some(_) if cx.get(self.options.then_skip).unwrap_or(true) => Ok(Status::Skipped),
            Some(Status::Failure) => cx.fail_because("its child failed when it ran"),
            Some(result) => Ok(result),
            None => {
                let status = child.tick(cx)?;
                self.result = Some(status).filter(|status| status.is_done());
                Ok(status)
            }
        }
    }
}
