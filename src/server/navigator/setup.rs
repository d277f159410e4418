//! Everything that configure makes and cleanup drops.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use rclrs::QoSProfile;

use super::{
    Navigator, Runs,
    blackboard::Blackboard,
    bond::BondTopic,
    goal::{Goal, NavigatorKind},
    lifecycle::State,
    parameters::{Parameters, ServerParameters},
    plugins,
    relay::SharedObserver,
    tree_log::TreeLog,
    trees::Trees,
};
use crate::{
    nav2::{self, Distribution, Feed, Robot},
    ros::{
        ActionServer, ActionType, GoalRequest, MessageType, RosError, Subscription, log::log_warn,
    },
    server::{Refusal, views::listen_for_groot2},
    value::Value,
    view::Groot2,
};

pub(super) struct Setup {
    pub robot: Robot,
    pub transform_tolerance: Duration,
    pub feedback_period: Duration,
    pub servers: Vec<Server>,
    pub bond: Option<Arc<BondTopic>>,
    _goal_pose: Subscription,
}

/// `navigate_to_pose` or `navigate_through_poses`.
pub(super) struct Server {
    pub kind: NavigatorKind,
    pub feedback_type: &'static MessageType,
    pub trees: Trees,
    pub blackboard: Blackboard,
    pub observers: Vec<SharedObserver>,
    action: ActionServer,
    _groot2: Option<Groot2>,
}

impl Setup {
    pub fn new(navigator: &Navigator, runs: &mut Runs) -> Result<Self, Refusal> {
        let parameters = &navigator.parameters;
        runs.set_period(parameters.bt_loop_duration.get());
        let ros = runs.ros();
        ros.set_timeouts(parameters.timeouts());
        let log = TreeLog::new(ros, parameters.bt_log_idle_transitions.get())?;
        let log: SharedObserver = Arc::new(Mutex::new(log));
        let robot = Robot::connect(ros, parameters.robot_settings());
        robot.listen(Feed::Transforms)?;
        robot.listen(Feed::Odometry)?;
        let mut nodes = navigator.registry.clone();
        nav2::register(&mut nodes, &robot, Distribution::sourced())?;
        let hosted = plugins::load(parameters, &mut nodes, runs.logger())?;
        let nodes = Arc::new(nodes);
        let server = |own: &ServerParameters| {
            let address = (navigator.views.address.value, own.groot_port());
            let (_groot2, tap) = listen_for_groot2(runs, address.into()).unzip();
            let tap = tap.map(|tap| Arc::new(Mutex::new(tap)) as SharedObserver);
            Ok(Server {
                kind: own.kind.value,
                feedback_type: ActionType::load(own.kind.value.action_type())
                    .map_err(RosError::from)?
                    .feedback,
                trees: Trees::new(ros, &nodes, &hosted, parameters, own),
                blackboard: Blackboard::new(parameters, own)?,
                observers: [log.clone()].into_iter().chain(tap).collect(),
                _groot2,
                action: offer(runs, parameters, own.kind.value)?,
            })
        };
        let bond = |period| BondTopic::new(ros, period);
        Ok(Self {
            transform_tolerance: parameters.transform_tolerance.get(),
            feedback_period: parameters.feedback_period.get(),
            servers: (parameters.servers.iter().map(server)).collect::<Result<_, Refusal>>()?,
            bond: (parameters.bond_heartbeat_period.get().map(bond)).transpose()?,
            _goal_pose: subscribe_to_goal_pose(runs)?,
            robot,
        })
    }

    pub fn server(&self, kind: NavigatorKind) -> Option<&Server> {
        self.servers.iter().find(|server| server.kind == kind)
    }

    pub fn server_mut(&mut self, kind: NavigatorKind) -> Option<&mut Server> {
        self.servers.iter_mut().find(|server| server.kind == kind)
    }

    pub fn owes_results(&self) -> bool {
        (self.servers.iter()).any(|server| server.action.has_unclaimed_results())
    }
}

fn offer(
    runs: &Runs,
    parameters: &Parameters,
    kind: NavigatorKind,
) -> Result<ActionServer, RosError> {
    let (for_goals, for_cancels) = (runs.loop_handle().clone(), runs.loop_handle().clone());
    let on_goal = move |request: GoalRequest| {
        for_goals.with(|navigator, runs| match navigator.lifecycle.state() {
            State::Active => {
                let wish = request.goal().clone();
                navigator.admit(runs, Goal::new(kind, request.accept(), &wish));
            }
            state => log_warn!(runs.logger(), "rejected a goal while {}", state.label()),
        });
    };
    let on_cancel = move |id| _ = for_cancels.with(|navigator, runs| navigator.cancel(runs, id));
    let action = ActionType::load(kind.action_type())?;
    let server = ActionServer::new(runs.ros(), kind.action_name(), action, on_goal, on_cancel)?;
    server.keep_results_for(parameters.action_server_result_timeout.get());
    Ok(server)
}

/// A pose becomes a goal of the action server, where anyone can follow and cancel it.
fn subscribe_to_goal_pose(runs: &Runs) -> Result<Subscription, RosError> {
    let loop_handle = runs.loop_handle().clone();
    let on_pose = move |pose: Value| {
        loop_handle.with(|navigator, runs| {
            let is_active = navigator.lifecycle.state() == State::Active;
            let setup = navigator.setup.as_ref().filter(|_| is_active);
            let Some(server) = setup.and_then(|setup| setup.server(NavigatorKind::ToPose)) else {
                return log_warn!(runs.logger(), "ignored goal_pose: nothing active serves it");
            };
            let wish = super::message::fields([("pose", pose)]);
            let goal = Goal::new(NavigatorKind::ToPose, server.action.begin_own_goal(), &wish);
            navigator.admit(runs, goal);
        });
    };
    let pose = MessageType::load("geometry_msgs/msg/PoseStamped")?;
    let qos = QoSProfile::system_default();
    runs.ros().subscription("goal_pose", pose, qos, on_pose)
}
