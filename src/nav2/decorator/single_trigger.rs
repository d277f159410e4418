//! SingleTrigger.

use crate::{
    engine::{Cx, Decorator, Node, NodeType, State, Tick},
    nav2::Robot,
};

pub fn node_type(_: &Robot) -> NodeType {
    NodeType::decorator("SingleTrigger", |()| SingleTrigger)
        .described("Runs its child to the end once, and then fails until it is reset.")
}

struct SingleTrigger;

impl Decorator for SingleTrigger {
    fn tick(&mut self, was: State, child: &mut Node, cx: &mut Cx) -> Tick {
        match was.is_done() {
            true => cx.fail_because("its child has run already"),
            false => child.tick(cx),
        }
    }
}
