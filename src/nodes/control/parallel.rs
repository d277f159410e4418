//! Parallel.

use super::threshold;
use crate::{
    engine::{Control, Cx, Format, In, Kind, Node, NodeType, State, Status, Tick, control},
    ports, state,
    value::Value,
};

ports! {
    /// Ticks all its children until enough have succeeded or failed, then halts the rest.
    struct Thresholds {
        /// How many children must succeed; -1 is all.
        success_count: In<i32> = -1,
        /// How many children must fail; -1 is all.
        failure_count: In<i32> = 1,
    }
}

pub fn types() -> Vec<NodeType> {
    let parallel =
        NodeType::with_ports("Parallel", Kind::Control, |mut ports: Thresholds, build| {
            // The oldest form has one port, and only fails once success is out of reach.
            if build.element.attribute("threshold").is_some()
                && build.element.attribute("failure_threshold").is_none()
            {
                let all = build.workshop.blackboard.constant(Value::Int(-1));
                ports.failure_count = crate::engine::Handle::new("failure_count", all);
            }
            if build.format == Format::Three {
                return Ok(control(OldParallel(ports)));
            }
            Ok(control(Parallel {
                ports,
                successes: 0,
                failures: 0,
            }))
        });
    vec![
        parallel
            .with_port_edited("success_count", |port| {
                port.old_names = &["success_threshold", "threshold"]
            })
            .with_port_edited("failure_count", |port| {
                port.old_names = &["failure_threshold"]
            }),
    ]
}

struct Parallel {
    ports: Thresholds,
    successes: usize,
    failures: usize,
}

impl Control for Parallel {
    state! { saved: successes, failures; settings: ports; }

    #[inline]
    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let count = children.len();
        let success_count = cx.get(self.ports.success_count)?;
        let needed = threshold::resolve("success_count", success_count, count)?;
        let tolerated =
            threshold::resolve("failure_count", cx.get(self.ports.failure_count)?, count)?;
        let mut skipped = 0;
        for child in children.iter_mut() {
            if !child.state().is_done() {
                match child.tick(cx)? {
                    Status::Success => self.successes += 1,
                    Status::Failure => self.failures += 1,
                    Status::Skipped => skipped += 1,
                    Status::Running => {}
                }
            }
            let succeeded = self.successes + if success_count < 0 { skipped } else { 0 } >= needed;
            // `==` is BehaviorTree.CPP's test: a count of 0 fails after the first child.
            if succeeded || count - self.failures < needed || self.failures == tolerated {
                self.rewind();
                Node::reset_all(children, cx)?;
                return Ok(succeeded.into());
            }
        }
        Ok(if skipped == count {
            Status::Skipped
        } else {
            Status::Running
        })
    }

    fn rewind(&mut self) {
        (self.successes, self.failures) = (0, 0);
    }
}

/// Format 3 counts afresh on each tick, so a child that ended earlier only counts once the children
/// before it have been ticked. A threshold of 0 is never reached.
struct OldParallel(Thresholds);

impl Control for OldParallel {
    state! { settings: 0; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let count = children.len();
        let needed = threshold::resolve("success_threshold", cx.get(self.0.success_count)?, count)?;
        let tolerated =
            threshold::resolve("failure_threshold", cx.get(self.0.failure_count)?, count)?;
        let (mut successes, mut failures) = (0, 0);
        for child in children.iter_mut() {
            // A subtree in format 4 may be skipped, which must not hold this node for ever.
            let is_skipped = !child.state().is_done() && child.tick(cx)? == Status::Skipped;
            let has_failed = child.state() == State::Failure;
            let is_decided = if has_failed {
                failures += 1;
                failures > count - needed || failures == tolerated
            } else if is_skipped || child.state() == State::Success {
                successes += 1;
                successes == needed
            } else {
                false
            };
            if is_decided {
                Node::reset_all(children, cx)?;
                return Ok((!has_failed).into());
            }
        }
        Ok(Status::Running)
    }
}
