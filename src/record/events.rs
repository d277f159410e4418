//! A tick's events, packed. Most are bare transitions, which take 8 bytes here.

use crate::engine::{Event, NodeId, State};

#[derive(Clone, Default)]
pub(crate) struct Events {
    /// One for each event.
    pub order: Vec<Brief>,
    /// Those of which there is more to say.
    pub details: Vec<Event>,
}

/// The node and the states mean something only for a transition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Brief {
    pub node: NodeId,
    pub from: State,
    pub to: State,
    pub is_transition: bool,
    /// Whether the next of the details is the event itself.
    pub has_details: bool,
}

impl Events {
    pub fn extend(&mut self, events: &[Event]) {
        self.order.reserve(events.len());
        for event in events {
            let brief = match event {
                Event::Transition {
                    node,
                    from,
                    to,
                    skipped,
                    reason,
                    cause,
                    guard,
                } => Brief {
                    node: *node,
                    from: *from,
                    to: *to,
                    is_transition: true,
                    has_details: *skipped || reason.is_some() || cause.is_some() || guard.is_some(),
                },
                _ => Brief {
                    node: NodeId::ROOT,
                    from: State::Idle,
                    to: State::Idle,
                    is_transition: false,
                    has_details: true,
                },
            };
            self.order.push(brief);
            if brief.has_details {
                self.details.push(event.clone());
            }
        }
    }

    /// Leaves out the resets of nodes that had ended.
    #[cfg(feature = "viewer")]
    pub fn drop_resets(&mut self) {
        (self.order).retain(|it| it.has_details || it.to != State::Idle || !it.from.is_done());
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
        self.order.clear();
        self.extend(&writes);
    }
}
