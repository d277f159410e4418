//! An event in 8 bytes. It is made once for all the views, which then need not read most events.

use crate::engine::{Event, NodeId, State};

/// The node and the states mean something only for a transition.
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
    pub fn of(event: &Event) -> Self {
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
