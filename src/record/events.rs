//! A tick's events, packed. Most are bare transitions, which take 8 bytes here.

use crate::{engine::Event, runtime::Brief};

#[derive(Clone, Default)]
pub(crate) struct Events {
    /// One for each event.
    pub order: Vec<Brief>,
    /// Those of which there is more to say.
    pub details: Vec<Event>,
}

impl Events {
    pub fn extend(&mut self, events: &[Event], briefs: &[Brief]) {
        self.order.extend_from_slice(briefs);
        for (event, brief) in events.iter().zip(briefs) {
            if brief.has_details {
                self.details.push(event.clone());
            }
        }
    }

    /// Leaves out the resets of nodes that had ended.
    #[cfg(feature = "viewer")]
    pub fn drop_resets(&mut self) {
        (self.order)
            .retain(|it| it.has_details || it.to != crate::State::Idle || !it.from.is_done());
    }

    /// Whether it has nothing but bare transitions and writes.
    #[cfg(feature = "viewer")]
    pub fn is_plain(&self) -> bool {
        (self.details.iter()).all(|event| matches!(event, Event::Write { .. }))
    }

    /// Leaves only the last write of each key.
    #[cfg(feature = "viewer")]
    pub fn keep_last_writes(&mut self) {
        let (mut keys, mut writes) = (foldhash::HashSet::default(), Vec::new());
        while let Some(event) = self.details.pop() {
            if matches!(event, Event::Write { key, .. } if keys.insert(key)) {
                writes.push(event);
            }
        }
        writes.reverse();
        self.order = writes.iter().map(Brief::of).collect();
        self.details = writes;
    }
}
