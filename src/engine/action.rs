//! The two plain kinds of leaf: those that answer at once, and those that keep state.

use super::{Behavior, Cx, Node, Ports, Saveable, State, StateVisitor, Status, Stop, Tick};

/// An action that takes several ticks. None of its methods may block.
///
/// A run is `on_start`, then `on_running` for as long as the answer is RUNNING. A run that is cut
/// short, also by a pause, a fault or a panic, ends with one `on_halted`. Resuming starts a new run.
pub trait StatefulAction: Send + 'static {
    /// Its ports, from [`ports!`](crate::ports).
    type Ports: Ports;

    /// Begins the work.
    fn on_start(&mut self, ports: &Self::Ports, cx: &mut Cx) -> Tick;

    /// Looks at how the work is going.
    fn on_running(&mut self, ports: &Self::Ports, cx: &mut Cx) -> Tick;

    /// Stops the work and releases what it holds. It never follows SUCCESS or FAILURE.
    fn on_halted(&mut self, ports: &Self::Ports, cx: &mut Cx);

    /// Saves or restores what it remembers; write it with [`state!`](crate::state). Without it, a
    /// tree that holds this node cannot be saved.
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        visitor.refuse();
    }
}

/// A stateful action as a factory gives it.
pub fn stateful<A: StatefulAction>(action: A, ports: A::Ports) -> Box<dyn Behavior> {
    Box::new(Stateful {
        action,
        ports,
        is_paused: false,
    })
}

struct Stateful<A: StatefulAction> {
    action: A,
    ports: A::Ports,
    is_paused: bool,
}

impl<A: StatefulAction> Behavior for Stateful<A> {
    fn tick(&mut self, was: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        match was {
            State::Running if !self.is_paused => self.action.on_running(&self.ports, cx),
            State::Idle | State::Running => {
                self.is_paused = false;
                self.action.on_start(&self.ports, cx)
            }
            State::Success => Ok(Status::Success),
            State::Failure => Ok(Status::Failure),
        }
    }

    fn halt(&mut self, _: &mut [Node], cx: &mut Cx) -> Result<(), Stop> {
        self.pause(cx);
        self.is_paused = false;
        Ok(())
    }

    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.is_paused.visit_state(visitor);
        self.action.visit_state(visitor);
    }

    fn pause(&mut self, cx: &mut Cx) {
        if !std::mem::replace(&mut self.is_paused, true) {
            self.action.on_halted(&self.ports, cx);
        }
    }
}

/// A synchronous action or a condition.
pub(super) struct Immediate<P, F> {
    pub ports: P,
    pub body: F,
    pub is_stateless: bool,
}

impl<P: Ports, F: FnMut(&P, &mut Cx) -> Tick + Send + 'static> Behavior for Immediate<P, F> {
    /// A closure may hide anything.
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        if !self.is_stateless {
            visitor.refuse();
        }
    }

    #[inline]
    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        match (self.body)(&self.ports, cx)? {
            Status::Running => Err(Stop::fault(
                "it returned RUNNING, which only a stateful action may",
            )),
            status => Ok(status),
        }
    }
}
