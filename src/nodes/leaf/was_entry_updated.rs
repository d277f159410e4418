//! WasEntryUpdated.

use crate::{
    engine::{Behavior, Cx, Kind, Manifest, Node, NodeType, State, Status, Tick, Watch},
    nodes::entry_watch,
    state,
};

pub fn types() -> Vec<NodeType> {
    let manifest = Manifest::new("WasEntryUpdated", Kind::Action, vec![entry_watch::port()]);
    vec![
        NodeType::new(manifest, |build| {
            Ok(Box::new(WasUpdated {
                watch: entry_watch::bind(build)?,
            }))
        })
        .described("Succeeds if a key has been written since it last looked."),
    ]
}

struct WasUpdated {
    watch: Watch,
}

impl Behavior for WasUpdated {
    state! { saved: watch; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        match self.watch.was_written(cx) {
            true => Ok(Status::Success),
            false => cx.fail_because("the key has not been written"),
        }
    }
}
