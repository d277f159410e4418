//! `RosAction`, `RosService` and the other leaves that name their type in the tree.

use std::sync::Arc;

use super::attributes::Attributes;
use super::{Connector, LeafKind, Mapping, Setting, Unconnected};
use crate::engine::{
    Behavior, Build, Direction, Format, Guard, Kind, Manifest, Need, NodeType, Origin, Port,
    Registry,
};
use crate::ros::Ros;
use crate::ros::topic::qos::Qos;
use crate::source::Diagnostic;
use crate::value::{PortValue, Value};

struct Generic {
    id: &'static str,
    role: LeafKind,
    name_port: &'static str,
    example_type: &'static str,
    description: &'static str,
}

static LEAVES: [Generic; 5] = [
    Generic {
        id: "RosAction",
        role: LeafKind::Action,
        name_port: "action_name",
        example_type: "nav2_msgs/action/Spin",
        description: "Sends a goal to an action server and waits for the result. A halt cancels the goal.",
    },
    Generic {
        id: "RosService",
        role: LeafKind::Service,
        name_port: "service_name",
        example_type: "std_srvs/srv/SetBool",
        description: "Calls a service. Any response is SUCCESS. With `period` it is a guard, and answers from the latest response.",
    },
    Generic {
        id: "RosPublish",
        role: LeafKind::Publish,
        name_port: "topic_name",
        example_type: "std_msgs/msg/String",
        description: "Publishes one message.",
    },
    Generic {
        id: "RosSubscribe",
        role: LeafKind::Subscribe,
        name_port: "topic_name",
        example_type: "sensor_msgs/msg/BatteryState",
        description: "SUCCESS if a message has come on a topic, and is no older than `max_age`.",
    },
    Generic {
        id: "RosWaitMessage",
        role: LeafKind::WaitMessage,
        name_port: "topic_name",
        example_type: "std_msgs/msg/Bool",
        description: "RUNNING until a message comes on a topic.",
    },
];

/// Adds the leaves. Without a `ros` they load and are checked, and fault if they are ticked.
pub(crate) fn register(registry: &mut Registry, ros: Option<&Ros>) {
    for leaf in &LEAVES {
        let connector = ros.map(Ros::connector);
        let node_type = NodeType::new(leaf.manifest(), move |build| {
            leaf.build(build, connector.as_ref())
        });
        let node_type = node_type.described(leaf.description).external();
        match leaf.role {
            // The first release left this name to its users.
            LeafKind::WaitMessage if is_users(registry.get(leaf.id, Format::Four)) => {}
            LeafKind::WaitMessage => _ = registry.add(node_type.extension()),
            _ => _ = registry.add(node_type),
        }
    }
}

fn is_users(known: Option<&NodeType>) -> bool {
    known.is_some_and(|known| known.manifest.origin != Origin::Extension)
}

impl Generic {
    fn manifest(&self) -> Manifest {
        let role = self.role;
        let text = |name: &'static str| Port::new::<Arc<str>>(name, Direction::Input);
        let family = |part: &'static str, direction| {
            let description = format!("The whole {part}, or with `{part}.FIELD` a part of it.");
            Port::new::<Value>(part, direction)
                .family()
                .described(&description)
        };
        let mut ports = vec![
            text(self.name_port)
                .needed(Need::AtLoad)
                .described("Its ROS name, before remapping."),
            text("type")
                .needed(Need::AtLoad)
                .described(&format!("Such as `{}`.", self.example_type)),
        ];
        ports.extend(role.sends().map(|part| family(part, Direction::Input)));
        ports.extend((role == LeafKind::Action).then(|| family("feedback", Direction::Output)));
        ports.extend(role.receives().map(|part| family(part, Direction::Output)));
        ports.push(error_port());
        ports.extend(role.settings().iter().map(|&setting| setting_port(setting)));
        if role.has_qos() {
            ports.extend(Qos::PORTS.map(|(name, description)| text(name).described(description)));
        }
        let kind = if role == LeafKind::Subscribe {
            Kind::Condition
        } else {
            Kind::Action
        };
        Manifest {
            is_asynchronous: kind == Kind::Action,
            guard: match role {
                LeafKind::Service => Guard::With(Setting::Period.port()),
                _ => Guard::Never,
            },
            ..Manifest::new(self.id, kind, ports)
        }
    }

    fn build(
        &self,
        build: &mut Build,
        connector: Option<&Connector>,
    ) -> Result<Box<dyn Behavior>, Diagnostic> {
        let protocol = fixed(build, "type").and_then(|name| {
            let loaded = self.role.load(name);
            let report = |why| build.report(Diagnostic::from(why).at(build.location("type")));
            loaded.map_err(report).ok().flatten()
        });
        let mut qos = Qos::default();
        for (port, _) in Qos::PORTS {
            if let Some(text) = fixed(build, port)
                && let Err(why) = qos.set(port, text)
            {
                let problem =
                    Diagnostic::error("bad-literal", format!("`{text}` does not fit `{port}`"));
                build.report(problem.at(build.location(port)).help(why));
            }
        }
        let mapping = Attributes::bind(build, self.role, self.name_port, protocol);
        if self.role == LeafKind::Service
            && mapping.has(Setting::MaxAge)
            && !mapping.has(Setting::Period)
        {
            let problem = Diagnostic::error("missing-port", "`max_age` is only for a guard");
            let help = "add `period`, the seconds between requests; or use `response_timeout`";
            build.report(problem.at(build.location("max_age")).help(help));
        }
        match protocol.zip(connector) {
            Some((protocol, connect)) => connect(protocol, qos, Box::new(mapping))
                .map_err(|why| Diagnostic::from(why).at(build.location(self.name_port))),
            None => Ok(Box::new(Unconnected {
                kind: Some(self.role),
                protocol,
                mapping: Box::new(mapping),
                runs_offline: false,
            })),
        }
    }
}

/// The text of a port that cannot point to a key.
fn fixed<'a>(build: &mut Build<'a>, port: &str) -> Option<&'a str> {
    if build.key_name(port).is_some() {
        let problem = Diagnostic::error("bad-literal", format!("`{port}` cannot come from a key"));
        build.report(
            problem
                .at(build.location(port))
                .help("it is needed at load, so write it out"),
        );
    }
    build.literal(port)
}

pub(super) fn error_port() -> Port {
    Port::new::<Arc<str>>("error", Direction::Output)
        .described("The reason for a FAILURE; empty after a SUCCESS.")
}

pub(super) fn setting_port(setting: Setting) -> Port {
    let (type_name, description) = match setting {
        Setting::Name => (String::TYPE_NAME, "Its ROS name."),
        Setting::ServerWait => (
            f64::TYPE_NAME,
            "Seconds to wait for the other side to appear, instead of the node's parameter.",
        ),
        Setting::GoalAck => (
            f64::TYPE_NAME,
            "Seconds to wait for the goal to be accepted, instead of the node's parameter.",
        ),
        Setting::Cancel => (
            f64::TYPE_NAME,
            "Seconds that a cancelled goal may take to end, instead of the node's parameter.",
        ),
        Setting::Response => (
            f64::TYPE_NAME,
            "Seconds to wait for the response; by default the node's `server_wait_timeout`.",
        ),
        Setting::MaxAge => (
            f64::TYPE_NAME,
            "Seconds after its arrival for which a message counts; by default for ever. For a service's reply: three periods, and at least 1.",
        ),
        Setting::Period => (
            f64::TYPE_NAME,
            "Seconds between requests. It makes the leaf a guard, which is RUNNING only for its first reply.",
        ),
        Setting::Queued => (
            bool::TYPE_NAME,
            "Whether messages that come between its runs count too, each once.",
        ),
        Setting::Resend => (
            bool::TYPE_NAME,
            "Whether to send the goal again, without a cancel, when its inputs change.",
        ),
        Setting::WaitForCancels => (
            bool::TYPE_NAME,
            "Whether to hold the goal back until every cancelled goal has ended.",
        ),
        Setting::WaitForSubscribers => (
            i32::TYPE_NAME,
            "How many subscribers to wait for. By default only a new publisher waits, for a second at most.",
        ),
    };
    // Untyped, since a key that holds whole seconds will do as well.
    let port = Port::new::<Value>(setting.port(), Direction::Input);
    Port {
        type_name: type_name.into(),
        ..port
    }
    .described(description)
}
