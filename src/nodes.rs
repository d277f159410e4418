//! The built-in nodes. Each file gives one type, or a family that shares its rules.

mod code;
mod entry_watch;

mod control {
    pub mod if_then_else;
    pub mod parallel;
    pub mod parallel_all;
    pub mod reactive;
    pub mod sequence;
    pub mod sequence_with_memory;
    pub mod switch;
    mod threshold;
    pub mod try_catch;
    pub mod while_do_else;
}

mod decorator {
    pub mod blackboard_check;
    pub mod delay;
    pub mod for_each;
    pub mod force;
    pub mod inverter;
    pub mod keep_running;
    pub mod loops;
    pub mod on_update;
    pub mod precondition;
    pub mod repeat;
    pub mod retry_with_backoff;
    pub mod run_once;
    pub mod subtree;
    pub mod timeout;
    pub mod wait_until;
}

mod leaf {
    pub mod always;
    pub mod log;
    pub mod script;
    pub mod set_blackboard;
    pub mod sleep;
    pub mod unset_blackboard;
    pub mod was_entry_updated;
}

use crate::engine::{NodeType, Origin, Registry};

const BUILT_IN: &[fn() -> Vec<NodeType>] = &[
    control::if_then_else::types,
    control::parallel::types,
    control::parallel_all::types,
    control::reactive::types,
    control::sequence::types,
    control::sequence_with_memory::types,
    control::switch::types,
    control::try_catch::types,
    control::while_do_else::types,
    decorator::blackboard_check::types,
    decorator::delay::types,
    decorator::for_each::types,
    decorator::force::types,
    decorator::inverter::types,
    decorator::keep_running::types,
    decorator::loops::types,
    decorator::on_update::types,
    decorator::precondition::types,
    decorator::repeat::types,
    decorator::retry_with_backoff::types,
    decorator::run_once::types,
    decorator::subtree::types,
    decorator::timeout::types,
    decorator::wait_until::types,
    leaf::always::types,
    leaf::log::types,
    leaf::script::types,
    leaf::set_blackboard::types,
    leaf::sleep::types,
    leaf::unset_blackboard::types,
    leaf::was_entry_updated::types,
];

impl Registry {
    /// A registry with the built-in nodes.
    pub fn new() -> Self {
        let mut registry = Self::empty();
        for node_type in BUILT_IN.iter().flat_map(|types| types()) {
            registry.add(node_type.edited(|manifest| {
                if manifest.origin == Origin::Added {
                    manifest.origin = Origin::BuiltIn;
                }
            }));
        }
        registry
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

/// Makes a type known in format 3 files alone.
fn only_in_format_3(node_type: NodeType) -> NodeType {
    node_type.edited(|manifest| manifest.origin = Origin::Format3)
}
