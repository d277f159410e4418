//! TryCatch.

use crate::{
    engine::{Behavior, Cx, In, Kind, Node, NodeType, State, Status, Stop, Tick},
    ports, state,
};

ports! {
    /// Runs all children but the last as a Sequence. If that fails it runs the last one, and then fails.
    struct Options {
        /// Whether a halt also ticks the last child, once.
        catch_on_halt: In<bool> = false,
    }
}

pub fn types() -> Vec<NodeType> {
    let try_catch = NodeType::with_ports("TryCatch", Kind::Control, |options, _| {
        Ok(Box::new(TryCatch {
            options,
            next: 0,
            skipped: 0,
            is_catching: false,
        }))
    });
    let try_catch = try_catch.for_children(2..=usize::MAX);
    vec![try_catch.edited(|manifest| manifest.children = 2..=usize::MAX)]
}

struct TryCatch {
    options: Options,
    next: usize,
    skipped: usize,
    is_catching: bool,
}

impl TryCatch {
    fn try_children(&mut self, children: &mut [Node], cx: &mut Cx) -> Tick {
        while let Some(child) = children.get_mut(self.next) {
            match child.tick(cx)? {
                Status::Success => {}
                Status::Skipped => self.skipped += 1,
                other => return Ok(other),
            }
            self.next += 1;
        }
        Ok(if self.skipped == children.len() {
            Status::Skipped
        } else {
            Status::Success
        })
    }
}

impl Behavior for TryCatch {
    state! { saved: next, skipped, is_catching; settings: options; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let last = children.len() - 1;
        let mut status = Status::Failure;
        if !self.is_catching {
            status = self.try_children(&mut children[..last], cx)?;
            if status == Status::Running {
                return Ok(status);
            }
            Node::reset_all(children, cx)?;
            self.is_catching = status == Status::Failure;
        }
        if self.is_catching && children[last].tick(cx)? == Status::Running {
            return Ok(Status::Running);
        }
        self.rewind();
        children[last].disregard_failure();
        children[last].reset(cx)?;
        Ok(status)
    }

    fn halt(&mut self, children: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        if let [tried @ .., catcher] = children
            && !self.is_catching
            && cx.get(self.options.catch_on_halt).unwrap_or(false)
        {
            Node::reset_all(tried, cx)?;
            catcher.tick(cx)?;
        }
        Ok(())
    }

    fn rewind(&mut self) {
        (self.next, self.skipped, self.is_catching) = (0, 0, false);
    }
}
