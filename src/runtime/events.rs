//! A tick's events, packed once for all the views. Most are bare transitions, which take 8 bytes.

use std::{
    ops::Deref,
    sync::{Arc, Mutex},
};

use crate::engine::{Event, NodeId, State};

/// An event in 8 bytes. The node and the states mean something only for a transition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Brief {
    pub node: NodeId,
    pub from: State,
    pub to: State,
    pub is_transition: bool,
    /// Whether there is more to say of the event.
    pub has_details: bool,
}

impl Brief {
    #[inline]
    fn of(event: &Event) -> Self {
        match event {
            Event::Transition {
                node,
                from,
                to,
                skipped,
                reason,
                cause,
                guard,
            } => Self {
                node: *node,
                from: *from,
                to: *to,
                is_transition: true,
                has_details: *skipped || reason.is_some() || cause.is_some() || guard.is_some(),
            },
            _ => Self {
                node: NodeId::ROOT,
                from: State::Idle,
                to: State::Idle,
                is_transition: false,
                has_details: true,
            },
        }
    }
}

#[derive(Default)]
pub(crate) struct Events {
    /// One for each event.
    pub order: Vec<Brief>,
    /// Those of which there is more to say.
    pub details: Vec<Event>,
}

impl Events {
    fn extend(&mut self, events: &[Event]) {
        self.order.reserve(events.len());
        for event in events {
            let brief = Brief::of(event);
            self.order.push(brief);
            if brief.has_details {
                self.details.push(event.clone());
            }
        }
    }

    /// Leaves out the resets of nodes that had ended.
    #[cfg(feature = "viewer")]
    pub fn without_resets(&self) -> Self {
        let mut order = self.order.clone();
        order.retain(|it| it.has_details || it.to != State::Idle || !it.from.is_done());
        let details = self.details.clone();
        Self { order, details }
    }

    /// Whether it has nothing but bare transitions and writes.
    #[cfg(feature = "viewer")]
    pub fn is_plain(&self) -> bool {
        (self.details.iter()).all(|event| matches!(event, Event::Write { .. }))
    }

    /// Only the last write of each key.
    #[cfg(feature = "viewer")]
    pub fn last_writes(&self) -> Self {
        let (mut keys, mut details) = (foldhash::HashSet::default(), Vec::new());
        for event in self.details.iter().rev() {
            if matches!(event, Event::Write { key, .. } if keys.insert(*key)) {
                details.push(event.clone());
            }
        }
        details.reverse();
        let order = details.iter().map(Brief::of).collect();
        Self { order, details }
    }
}

/// Buffers that their readers have handed back, so that a steady tick allocates nothing.
#[derive(Clone, Default)]
pub(crate) struct EventPool(Arc<Mutex<Vec<Arc<Events>>>>);

impl EventPool {
    const MOST_BUFFERS: usize = 32;
    /// A buffer with room for more events is freed.
    const LARGEST: usize = 1 << 14;

    /// It never waits.
    pub fn pack(&self, events: &[Event]) -> SharedEvents {
        let spare = self.0.try_lock().ok().and_then(|mut spare| spare.pop());
        let mut packed = spare.unwrap_or_default();
        match Arc::get_mut(&mut packed) {
            Some(empty) => empty.extend(events),
            // The reader that handed it back has yet to let go.
            None => return Self::default().pack(events),
        }
        let pool = self.clone();
        SharedEvents { packed, pool }
    }
}

/// Whoever drops the last copy empties the buffer, and hands it back.
#[derive(Clone)]
pub(crate) struct SharedEvents {
    packed: Arc<Events>,
    pool: EventPool,
}

impl Deref for SharedEvents {
    type Target = Events;

    fn deref(&self) -> &Events {
        &self.packed
    }
}

impl Drop for SharedEvents {
    fn drop(&mut self) {
        let Some(events) = Arc::get_mut(&mut self.packed) else {
            return;
        };
        events.order.clear();
        events.details.clear();
        if events.order.capacity() <= EventPool::LARGEST
            && let Ok(mut spare) = self.pool.0.try_lock()
            && spare.len() < EventPool::MOST_BUFFERS
        {
            spare.push(self.packed.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_reader_lets_go_of_the_values_and_the_buffer_is_used_again() {
        let (pool, message) = (EventPool::default(), Arc::<str>::from("why"));
        let first = pool.pack(&[Event::Fault {
            node: NodeId::ROOT,
            message: message.clone(),
        }]);
        let (second, buffer) = (first.clone(), Arc::as_ptr(&first.packed));
        drop(first);
        assert_eq!((second.details.len(), Arc::strong_count(&message)), (1, 2));
        drop(second);
        assert_eq!(Arc::strong_count(&message), 1);
        let next = pool.pack(&[]);
        assert_eq!((Arc::as_ptr(&next.packed), next.order.len()), (buffer, 0));
    }
}
