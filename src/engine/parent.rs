//! Nodes that have children.

use super::{Behavior, Cx, Node, State, StateVisitor, Stop, Tick};

/// A node that decides which of its children run.
///
/// It must [reset](Node::reset_all) its children before it ends. A halt does that for it.
pub trait Control: Send + 'static {
    /// `was` is this node's state before the tick. There is at least one child.
    fn tick(&mut self, was: State, children: &mut [Node], cx: &mut Cx) -> Tick;

    /// Forgets its place. It is called when this node is halted, and when the whole tree is.
    fn rewind(&mut self) {}

    /// Saves or restores what it remembers; write it with [`state!`](crate::state). Without it, a
    /// tree that holds this node cannot be saved.
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        visitor.refuse();
    }
}

/// A node that governs one child. A child that has ended is reset after the tick.
pub trait Decorator: Send + 'static {
    /// `was` is this node's state before the tick.
    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick;

    /// Forgets its place. It is called when this node is halted, and when the whole tree is.
    fn rewind(&mut self) {}

    /// Saves or restores what it remembers; write it with [`state!`](crate::state). Without it, a
    /// tree that holds this node cannot be saved.
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        visitor.refuse();
    }
}

/// A control node as a factory gives it.
pub fn control(control: impl Control) -> Box<dyn Behavior> {
    Box::new(AsControl(control))
}

struct AsControl<C>(C);

impl<C: Control> Behavior for AsControl<C> {
    fn tick(&mut self, was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        self.0.tick(was, children, cx)
    }

    fn rewind(&mut self) {
        self.0.rewind();
    }

    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.0.visit_state(visitor);
    }
}

/// A decorator as a factory gives it.
pub fn decorator(decorator: impl Decorator) -> Box<dyn Behavior> {
    Box::new(AsDecorator(decorator))
}

struct AsDecorator<D>(D);

impl<D: Decorator> Behavior for AsDecorator<D> {
    fn tick(&mut self, was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let [child] = children else {
            return Err(Stop::fault("a decorator needs exactly one child"));
        };
        let status = self.0.tick(was, child, cx)?;
        if child.state().is_done() {
            child.make_idle(cx);
        }
        Ok(status)
    }

    fn rewind(&mut self) {
        self.0.rewind();
    }

    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.0.visit_state(visitor);
    }
}
