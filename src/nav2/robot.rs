//! What Nav2's nodes and the navigator know about the robot: where it is and how it moves.

#[cfg(feature = "ros")]
mod connection;
mod odometry;
mod rights;
mod transforms;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard},
    task::{Poll, Waker},
    time::Duration,
};

use odometry::Odometry;
pub(crate) use rights::rights_needed_by;
pub(super) use transforms::Placement;
pub(crate) use transforms::TfError;
use transforms::Transforms;

use super::{Distribution, Goals, geometry::PoseStamped, memory::span};
use crate::{
    Cx, Deadline, Diagnostic, Ports, Saveable, Status, Tick, Value,
    extend::{Behavior, Build, Kind, NodeType},
    ros::{Ros, RosError, policy::Right},
    runtime::lock,
    state,
};

const PATH_SERVICE: &str = "is_path_valid";

/// The parameters of `bt_navigator` that nodes read.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub global_frame: String,
    pub robot_base_frame: String,
    pub odom_topic: String,
    pub goal_updater_topic: String,
    pub goals_updater_topic: String,
    /// Metres.
    pub goal_reached_tol: f64,
    /// Seconds that a missing transform is waited for.
    pub transform_tolerance: f64,
    /// The speed is the mean over this long.
    pub filter_duration: std::time::Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            global_frame: "map".into(),
            robot_base_frame: "base_link".into(),
            odom_topic: "odom".into(),
            goal_updater_topic: "goal_update".into(),
            goals_updater_topic: "goals_update".into(),
            goal_reached_tol: 0.25,
            transform_tolerance: 0.1,
            filter_duration: odometry::USUAL_WINDOW,
        }
    }
}

/// A source of knowledge. Each is connected to only once something needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Feed {
    /// `/tf` and `/tf_static`.
    Transforms,
    /// [`Settings::odom_topic`].
    Odometry,
    /// The topic `odom`, whatever the settings say.
    RawOdometry,
    /// [`Settings::goal_updater_topic`].
    GoalUpdates,
    /// [`Settings::goals_updater_topic`].
    GoalListUpdates,
    /// The service `is_path_valid`.
    PathChecks,
}

/// The way to ROS. As a trait object it keeps rclrs out of programs that never connect.
trait Connection: Send + Sync {
    fn ros(&self) -> &Ros;

    fn open(&self, feed: Feed) -> Result<(), RosError>;

    /// Takes in the messages of a feed that wait in the middleware.
    fn catch_up(&self, feed: Feed);

    /// Whether TF was subscribed to so recently that its publishers may not have been found yet.
    fn is_discovering_transforms(&self) -> bool;

    fn check_path(&self, request: Value, at_least: Duration) -> Box<dyn PathCheck>;

    fn offer_pause(&self, pause: &str, resume: &str) -> Result<(), RosError>;
}

/// A question to the planner about a path. Dropping it forgets the answer.
pub(super) trait PathCheck: Send {
    /// Whether the path is valid, or why nobody said. `waker` is woken when the answer comes.
    fn poll(&mut self, waker: &Waker) -> Poll<Result<bool, String>>;
}

/// What has been heard. Its lock is held for one message at a time.
#[derive(Default)]
pub(super) struct Senses {
    transforms: Transforms,
    odometry: Odometry,
    raw_odometry: Odometry,
    goal_update: Option<PoseStamped>,
    goal_updates: u64,
    goals_update: Option<Goals>,
    goals_updates: u64,
    /// The pause services that have been called, and not resumed since.
    pauses: HashSet<String>,
}

impl Senses {
    #[cfg(feature = "ros")]
    pub fn new(settings: &Settings) -> Self {
        Self {
            odometry: Odometry::over(settings.filter_duration),
            ..Self::default()
        }
    }

    pub fn hear_transforms(&mut self, message: &Value, is_static: bool, now: i64) {
        self.transforms.receive(message, is_static, now);
    }

    pub fn hear_odometry(&mut self, message: &Value) {
        self.odometry.receive(message);
    }

    pub fn hear_raw_odometry(&mut self, message: &Value) {
        self.raw_odometry.receive(message);
    }

    pub fn hear_goal_update(&mut self, message: &Value) {
        self.goal_update = crate::PortValue::from_value(message).ok();
        self.goal_updates += 1;
    }

    pub fn hear_goals_update(&mut self, message: &Value) {
        let goals: Option<Goals> = crate::PortValue::from_value(message).ok();
        self.goals_update = goals.filter(|goals| !goals.poses().is_empty());
        self.goals_updates += 1;
    }

    /// Whether that changes anything.
    pub fn hear_pause(&mut self, pause_service: &str, is_paused: bool) -> bool {
        match is_paused {
            true => self.pauses.insert(pause_service.into()),
            false => self.pauses.remove(pause_service),
        }
    }
}

/// The robot, as all the nodes of one ROS node see it. Cloning is cheap, and nothing here blocks.
#[derive(Clone)]
pub(crate) struct Robot {
    /// Whose nodes it serves.
    pub(super) distribution: Distribution,
    settings: Arc<Settings>,
    senses: Arc<Mutex<Senses>>,
    connection: Option<Arc<dyn Connection>>,
    is_parked: bool,
}

impl Robot {
    /// A robot without ROS, which stands still at the origin of every frame.
    pub fn offline() -> Self {
        Self {
            distribution: Distribution::Jazzy,
            settings: Arc::default(),
            senses: Arc::default(),
            connection: None,
            is_parked: true,
        }
    }

    /// A robot that knows only what a test tells it.
    #[cfg(test)]
    pub(super) fn told() -> (Self, Arc<Mutex<Senses>>) {
        let robot = Self {
            is_parked: false,
            ..Self::offline()
        };
        let senses = robot.senses.clone();
        (robot, senses)
    }

    /// Starts listening, unless it does already. It goes on until the last clone is dropped.
    pub fn listen(&self, feed: Feed) -> Result<(), RosError> {
        rights::note(|settings| feed.rights(settings));
        self.connection
            .as_ref()
            .map_or(Ok(()), |connection| connection.open(feed))
    }

    /// The robot's newest pose in the global frame.
    pub fn pose(&self) -> Result<PoseStamped, TfError> {
        let found = self.locate(None, None)?;
        let frame = &self.settings.global_frame;
        Ok(PoseStamped::new(found.stamp, frame, found.pose))
    }

    /// `pose` in the global frame, by the transform at its own stamp.
    pub fn to_global(&self, pose: &PoseStamped) -> Result<PoseStamped, TfError> {
        self.to_frame(pose, &self.settings.global_frame)
    }

    pub(super) fn to_frame(&self, pose: &PoseStamped, frame: &str) -> Result<PoseStamped, TfError> {
        if pose.frame() == frame {
            return Ok(pose.clone());
        }
        let found = self.look_up(frame, pose.frame(), pose.stamp())?;
        let moved = found.pose.then(&pose.pose);
        Ok(PoseStamped::new(found.stamp, frame, moved))
    }

    /// Whether TF may be missing only because its publishers have not been found yet.
    pub fn is_discovering_transforms(&self) -> bool {
        (self.connection.as_ref()).is_some_and(|connection| connection.is_discovering_transforms())
    }

    /// The smoothed speed over the floor, in metres per second.
    pub fn speed(&self) -> f64 {
        self.sense(Feed::Odometry).odometry.speed()
    }

    /// Of the last odometry: forwards, sideways or turning.
    pub(super) fn largest_velocity(&self) -> f64 {
        self.sense(Feed::Odometry).odometry.largest_velocity()
    }

    /// Offers two Trigger services until the last clone is dropped, unless it does already.
    pub(super) fn offer_pause(&self, pause: &str, resume: &str) -> Result<(), RosError> {
        rights::note(|_| {
            [pause, resume]
                .map(|name| (Right::Reply, name.into()))
                .into()
        });
        (self.connection.as_ref()).map_or(Ok(()), |it| it.offer_pause(pause, resume))
    }

    pub(super) fn is_asked_to_pause(&self, pause_service: &str) -> bool {
        lock(&self.senses).pauses.contains(pause_service)
    }

    pub(super) fn end_pause(&self, pause_service: &str) {
        lock(&self.senses).hear_pause(pause_service, false);
    }

    /// How many updates of several goals have come, and the last one.
    pub(super) fn goals_update(&self) -> (u64, Option<Goals>) {
        let senses = lock(&self.senses);
        (senses.goals_updates, senses.goals_update.clone())
    }

    /// Listens on behalf of a node, which is refused if that cannot be done.
    pub(super) fn listen_for(&self, id: &str, feed: Feed) -> Result<(), Diagnostic> {
        self.listen(feed).map_err(|error| {
            Diagnostic::error("unknown-type", format!("`{id}` cannot be used: {error}"))
        })
    }

    pub(super) fn ros(&self) -> Option<&Ros> {
        Some(self.connection.as_ref()?.ros())
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The frame that a port names, or else the global one.
    pub(super) fn global_frame<'a>(&'a self, port: Option<&'a str>) -> &'a str {
        port.filter(|frame| !frame.is_empty())
            .unwrap_or(&self.settings.global_frame)
    }

    /// The frame that a port names, or else the robot's.
    pub(super) fn base_frame<'a>(&'a self, port: Option<&'a str>) -> &'a str {
        port.filter(|frame| !frame.is_empty())
            .unwrap_or(&self.settings.robot_base_frame)
    }

    /// Where the robot is now, in the frames that two ports name.
    pub(super) fn locate(
        &self,
        global_frame: Option<&str>,
        base_frame: Option<&str>,
    ) -> Result<Placement, TfError> {
        self.look_up(
            self.global_frame(global_frame),
            self.base_frame(base_frame),
            0,
        )
    }

    /// Where `source` is in `target` at `stamp`, or most recently if that is zero.
    pub(super) fn look_up(
        &self,
        target: &str,
        source: &str,
        stamp: u64,
    ) -> Result<Placement, TfError> {
        match self.is_parked {
            true => Ok(Placement::default()),
            false => self
                .sense(Feed::Transforms)
                .transforms
                .look_up(target, source, stamp),
        }
    }

    pub(super) fn acceleration(&self) -> f64 {
        self.sense(Feed::RawOdometry).raw_odometry.acceleration()
    }

    /// What has been heard, with the newest of `feed`.
    fn sense(&self, feed: Feed) -> MutexGuard<'_, Senses> {
        if let Some(connection) = &self.connection {
            connection.catch_up(feed);
        }
        lock(&self.senses)
    }

    /// How many goal updates have come, and the last one.
    pub(super) fn goal_update(&self) -> (u64, Option<PoseStamped>) {
        let senses = lock(&self.senses);
        (senses.goal_updates, senses.goal_update.clone())
    }

    /// Asks the planner, and waits for `at_least` that long. There is nobody to ask without ROS.
    pub(super) fn check_path(
        &self,
        request: Value,
        at_least: Duration,
    ) -> Option<Box<dyn PathCheck>> {
        Some(self.connection.as_ref()?.check_path(request, at_least))
    }

    /// A type of node that needs `feed`, and is refused at load if that cannot be had.
    pub(super) fn node_type<P: Ports>(
        &self,
        id: &str,
        kind: Kind,
        feed: Feed,
        make: impl Fn(P, Self, &mut Build) -> Box<dyn Behavior> + Send + Sync + 'static,
    ) -> NodeType {
        let (robot, own_id) = (self.clone(), id.to_owned());
        NodeType::with_ports(id, kind, move |ports, build| {
            robot.listen_for(&own_id, feed)?;
            Ok(make(ports, robot.clone(), build))
        })
        .senses_robot()
    }
}

/// Waits for a missing transform over several ticks, where Nav2 blocks one.
#[derive(Default)]
pub(super) struct TfWait {
    deadline: Deadline,
}

impl Saveable for TfWait {
    state! { saved: deadline; }
}

impl TfWait {
    /// RUNNING for `seconds`, and then FAILURE.
    pub fn or_fail(&mut self, why: &TfError, seconds: f64, robot: &Robot, cx: &mut Cx) -> Tick {
        if !self.deadline.is_set() {
            self.deadline = Deadline::after(span(seconds), cx);
        }
        if !self.deadline.has_passed(cx) {
            self.deadline.wake(cx);
            return Ok(Status::Running);
        }
        if robot.is_discovering_transforms() {
            return Ok(Status::Running);
        }
        self.end();
        cx.fail(why)
    }

    pub fn end(&mut self) {
        self.deadline.clear();
    }
}
