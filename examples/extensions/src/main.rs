//! `btx` with two additions: node types that a table describes, and an observer.

use std::{error::Error, process::ExitCode};

use bt_executor::{
    Cx, Extensions, Node, PortValue, Registry, State, Status, Stop, Tick,
    extend::{Behavior, Direction, Event, Key, Kind, Moment, NodeSet, NodeType, Observer, Port},
    ros::Ros,
    state,
};

/// Each line is a node's ID and the names of its inputs. It could as well be read from a file.
const GAUGES: &str = "TyresOk front rear\nTanksOk fuel oil water";

struct Gauges;

impl NodeSet for Gauges {
    fn register(
        &self,
        nodes: &mut Registry,
        _: Option<&Ros>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        for line in GAUGES.lines() {
            let (id, names) = line.split_once(' ').ok_or("a line has no inputs")?;
            let names: Vec<String> = names.split(' ').map(Into::into).collect();
            let port = |name: &String| Port::new::<f64>(name.clone(), Direction::Input).required();
            let ports = names.iter().map(port).collect();
            let node_type = NodeType::with_port_list(id, Kind::Condition, ports, move |build| {
                let inputs = names.iter().map(|name| (name.clone(), build.port(name)));
                Ok(Box::new(AllAboveZero {
                    inputs: inputs.collect(),
                }))
            });
            nodes.add(node_type.described("Whether every reading is above zero."));
        }
        Ok(())
    }
}

struct AllAboveZero {
    inputs: Vec<(String, Key)>,
}

impl Behavior for AllAboveZero {
    state! { settings: inputs; }

    fn tick(&mut self, _: State, _: &mut [Node], cx: &mut Cx) -> Tick {
        for (name, key) in &self.inputs {
            let reading = cx.value(*key).ok_or_else(|| Stop::fault("no reading"))?;
            if f64::from_value(reading)? <= 0.0 {
                return cx.fail(format_args!("{name} is empty"));
            }
        }
        Ok(Status::Success)
    }
}

/// In a node, an observer must not block: hand such lines to a thread of your own there.
struct FailurePrinter;

impl Observer for FailurePrinter {
    fn ticked(&mut self, moment: &Moment) {
        for event in moment.events {
            if let Event::Transition {
                node,
                reason: Some(reason),
                ..
            } = event
            {
                let name = moment.tree.outline().node(*node).name();
                println!("observed at {:?}: {name}: {reason}", moment.time);
            }
        }
    }
}

fn main() -> ExitCode {
    // `run_executor` in its place makes this a ROS 2 node with the same additions.
    Extensions::new()
        .nodes(Gauges)
        .observer(|| FailurePrinter)
        .run_btx()
}
