//! PauseResumeController.

use std::sync::Arc;

use crate::{
    Control, Cx, Diagnostic, Node, State, Status, Tick,
    extend::{Direction, Kind, NodeType, Port, control},
    nav2::Robot,
    state,
};

const SERVICES: [(&str, &str); 2] = [
    ("pause_service_name", "The Trigger service that pauses."),
    ("resume_service_name", "The Trigger service that resumes."),
];

// Each phase is the position of the child that runs in it.
const RESUMED: usize = 0;
const PAUSED: usize = 1;
const PAUSING: usize = 2;
const RESUMING: usize = 3;

pub fn node_type(robot: &Robot) -> NodeType {
    let port = |(name, about): (&'static str, &str)| {
        Port::new::<String>(name, Direction::Input)
            .described(about)
            .required()
    };
    let (robot, ports) = (robot.clone(), SERVICES.map(port).into());
    NodeType::with_port_list(
        "PauseResumeController",
        Kind::Control,
        ports,
        move |build| {
            let [Some(pause), Some(resume)] = SERVICES.map(|(port, _)| build.literal(port)) else {
                let problem =
                    Diagnostic::error("bad-literal", "these services are offered at load");
                return Err(problem.help("write their names instead of keys"));
            };
            robot.offer_pause(pause, resume).map_err(|why| {
                Diagnostic::error(
                    "bad-literal",
                    format!("the services cannot be offered: {why}"),
                )
            })?;
            Ok(control(PauseResumeController {
                robot: robot.clone(),
                service: pause.into(),
                phase: RESUMED,
            }))
        },
    )
    .described(
        "Runs its first child until a service pauses it. Further children run while it is paused, \
         on pausing and on resuming.",
    )
    .for_children(1..=4)
    .senses_robot()
}

struct PauseResumeController {
    robot: Robot,
    service: Arc<str>,
    phase: usize,
}

impl Control for PauseResumeController {
    state! { saved: phase; settings: robot, service; }

    fn tick(&mut self, _: State, children: &mut [Node], cx: &mut Cx) -> Tick {
        let asked = match (self.phase, self.robot.is_asked_to_pause(&self.service)) {
            (RESUMED | RESUMING, true) => PAUSING,
            (PAUSED, false) => RESUMING,
            (phase, _) => phase,
        };
        if asked != self.phase {
            self.phase = asked;
            Node::reset_all(children, cx)?;
        }
        let status = match children.get_mut(self.phase) {
            Some(child) => child.tick(cx)?,
            None => Status::Success,
        };
        if status == Status::Running {
            return Ok(status);
        }
        Node::reset_all(children, cx)?;
        self.phase = match (self.phase, status) {
            (_, Status::Failure) => {
                self.rewind();
                return Ok(status);
            }
            (RESUMED, _) => return Ok(Status::Success),
            (RESUMING, _) => RESUMED,
            _ => PAUSED,
        };
        Ok(Status::Running)
    }

    fn rewind(&mut self) {
        if matches!(std::mem::take(&mut self.phase), PAUSING | PAUSED) {
            self.robot.end_pause(&self.service);
        }
    }
}
