//! A tree's present state, rebuilt from its updates on the reader's thread.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::Update;
use crate::engine::{Event, Outline, State};

#[derive(Default)]
pub(crate) struct Mirror {
    pub outline: Option<Arc<Outline>>,
    /// When the run began, if there has been one with this tree.
    pub start: Option<SystemTime>,
    /// The time of the latest update.
    pub time: Duration,
    /// By node.
    pub states: Vec<State>,
    /// By key.
    blackboard: Vec<Option<Event>>,
}

impl Mirror {
    pub fn apply(&mut self, update: &Update) {
        match update {
            Update::Tree(outline) => {
                *self = Self {
                    outline: Some(outline.clone()),
                    states: vec![State::Idle; outline.nodes.len()],
                    ..Self::default()
                }
            }
            Update::Start(start) => self.start = Some(*start),
            Update::Tick { time, events, .. } => {
                self.time = *time;
                for brief in &events.order {
                    if brief.is_transition {
                        self.states[brief.node.index()] = brief.to;
                    }
                }
                events.details.iter().for_each(|event| self.note(event));
            }
            Update::Sync {
                time,
                states,
                blackboard,
                ..
            } => {
                self.time = *time;
                self.states.clone_from(states);
                self.blackboard.clear();
                blackboard.iter().for_each(|event| self.note(event));
            }
            Update::Restored { time, .. }
            | Update::Pause { time, .. }
            | Update::End { time, .. } => self.time = *time,
        }
    }

    /// The update that brings a newcomer, who knows the tree, to this state.
    pub fn sync(&self) -> Update {
        Update::Sync {
            time: self.time,
            lost: 0,
            states: self.states.clone(),
            blackboard: self.entries().cloned().collect(),
        }
    }

    /// The latest [`Event::Write`] of each entry that has a value.
    pub fn entries(&self) -> impl Iterator<Item = &Event> {
        self.blackboard.iter().filter_map(Option::as_ref)
    }

    fn note(&mut self, event: &Event) {
        let Event::Write { key, value, .. } = event else {
            return;
        };
        if self.blackboard.len() <= key.index() {
            self.blackboard.resize(key.index() + 1, None);
        }
        match (&mut self.blackboard[key.index()], value) {
            (entry, None) => *entry = None,
            (Some(Event::Write { value: held, .. }), _) => held.clone_from(value),
            (entry, _) => *entry = Some(event.clone()),
        }
    }
}
