//! Precondition.

use crate::{
    engine::{Cx, Decorator, In, Kind, Node, NodeType, State, Status, Tick, decorator},
    nodes::code::Code,
    ports, state,
};

ports! {
    /// Starts its child only if a script is true. It does not ask again while the child runs.
    struct Otherwise {
        /// What it returns if the script is false.
        r#else: In<Status> = Status::Failure,
    }
}

pub fn types() -> Vec<NodeType> {
    let precondition = NodeType::with_ports(
        "Precondition",
        Kind::Decorator,
        |ports: Otherwise, build| {
            if Code::warn_if_empty("if", build) {
                return Ok(Code::nothing_to_test());
            }
            Ok(decorator(Precondition {
                test: Code::new("if", build)?,
                otherwise: ports.r#else,
            }))
        },
    );
    vec![
        precondition
            .with_port_edited("else", |port| port.is_lenient = true)
            .edited(|manifest| {
                manifest
                    .ports
                    .insert(0, Code::port("if", "The script to test."))
            }),
    ]
}

struct Precondition {
    test: Code,
    otherwise: In<Status>,
}

impl Decorator for Precondition {
    state! { settings: test, otherwise; }

    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        let otherwise = cx.get(self.otherwise)?;
        if child.state() == State::Running || self.test.test(cx)? {
            return child.tick(cx);
        }
        match otherwise {
            Status::Failure => cx.fail_because("its `if` is false"),
            other => Ok(other),
        }
    }
}
