//! SkipUnlessUpdated and WaitValueUpdate.

use crate::{
    engine::{
        Cx, Decorator, Kind, Manifest, Node, NodeType, State, Status, Tick, Watch, decorator,
    },
    nodes::entry_watch,
    state,
};

pub fn types() -> Vec<NodeType> {
    let on_update = |id, meanwhile| {
        let manifest = Manifest::new(id, Kind::Decorator, vec![entry_watch::port()]);
        NodeType::new(manifest, move |build| Ok(decorator(OnUpdate { watch: entry_watch::bind(build)?, meanwhile })))
            .described(&format!("Starts its child if a key has been written since it last looked, and else returns {meanwhile}."))
    };
    vec![
        on_update("SkipUnlessUpdated", Status::Skipped),
        on_update("WaitValueUpdate", Status::Running),
    ]
}

struct OnUpdate {
    watch: Watch,
    meanwhile: Status,
}

impl Decorator for OnUpdate {
    state! { saved: watch; settings: meanwhile; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        match child.state() == State::Running || self.watch.was_written(cx) {
            true => child.tick(cx),
            false => Ok(self.meanwhile),
        }
    }
}
