//! What Nav2's nodes remember between ticks.

use std::{mem, time::Duration};

use super::{Goals, Path, PoseStamped};
use crate::{
    Cx, Decorator, Node, Optional, PortValue, Saveable, State, StateVisitor, Stop, Tick, Value,
    extend::{Behavior, Build, Handle, Key, decorator},
    ports,
};

/// A port that is converted only when its value changes.
pub(super) struct Watched<T> {
    port: Optional<T>,
    stored: Option<Value>,
    read: Option<T>,
}

impl<T: PortValue> Watched<T> {
    pub fn new(port: Optional<T>) -> Self {
        Self {
            port,
            stored: None,
            read: None,
        }
    }

    /// Reads the port, and tells whether it has changed since the last time.
    pub fn refresh(&mut self, cx: &Cx) -> Result<bool, Stop> {
        let value = cx.value(self.port.key());
        let has_changed = value != self.stored.as_ref();
        if has_changed {
            self.read = cx.get(self.port)?;
        }
        // An equal copy is kept too, so that the next comparison is one of pointers.
        self.stored = value.cloned();
        Ok(has_changed)
    }

    pub fn get(&self) -> Option<&T> {
        self.read.as_ref()
    }
}

impl<T: PortValue> Saveable for Watched<T> {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.stored.visit_state(visitor);
        if visitor.is_restoring() {
            self.read = self.stored.as_ref().and_then(|it| T::from_value(it).ok());
        }
    }
}

impl Watched<Path> {
    /// The path, which is empty while the port has no value.
    pub fn path(&mut self) -> &Path {
        self.read.get_or_insert_default()
    }
}

ports! {
    pub(super) struct GoalPorts {
        /// The goal to watch, if not the key `goal`.
        goal: Optional<PoseStamped>,
        /// The goals to watch, if not the key `goals`.
        goals: Optional<Goals>,
    }
}

/// Notices a new navigation goal: in `goal` or `goals`, each from its port, or else from the key of
/// that name in this tree or the main one.
pub(super) struct GoalWatch([([Key; 3], Option<Value>); 2]);

impl Saveable for GoalWatch {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.0
            .iter_mut()
            .for_each(|(_, seen)| seen.visit_state(visitor));
    }
}

impl GoalWatch {
    pub fn new(ports: GoalPorts, build: &mut Build) -> Self {
        let mut watch = |port, name: &str| {
            let names = [name, &format!("@{name}")];
            let [local, global] = names.map(|name| build.implied_key(name));
            ([port, local, global], None)
        };
        Self([
            watch(ports.goal.key(), "goal"),
            watch(ports.goals.key(), "goals"),
        ])
    }

    /// Whether the goal differs from what the last call saw.
    pub fn has_changed(&mut self, cx: &Cx) -> bool {
        let mut has_changed = false;
        for (keys, seen) in &mut self.0 {
            let goal = keys.iter().find_map(|&key| cx.value(key));
            has_changed |= goal != seen.as_ref();
            *seen = goal.cloned();
        }
        has_changed
    }
}

/// An infinite time never comes, and a negative one is none.
pub(super) fn span(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(if seconds < 0.0 { 0.0 } else { seconds }).unwrap_or(Duration::MAX)
}

/// A decorator whose memory outlasts its own halt. Only the end of the whole run rewinds it.
pub(super) fn lasting(inner: impl Decorator) -> Box<dyn Behavior> {
    Box::new(Lasting {
        inner: decorator(inner),
        was_halted: false,
    })
}

struct Lasting {
    inner: Box<dyn Behavior>,
    was_halted: bool,
}

impl Behavior for Lasting {
    fn tick(&mut self, was: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        self.inner.tick(was, children, cx)
    }

    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        self.was_halted.visit_state(visitor);
        self.inner.visit_state(visitor);
    }

    fn halt(&mut self, _: &mut [Node], _: &mut Cx) -> Result<(), Stop> {
        self.was_halted = true;
        Ok(())
    }

    fn rewind(&mut self) {
        if !mem::take(&mut self.was_halted) {
            self.inner.rewind();
        }
    }
}
