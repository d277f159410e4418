//! The robot's subscriptions and services.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
    task::{Poll, Waker},
    time::{Duration, Instant},
};

use rclrs::QoSProfile;

use super::{Connection, Feed, PathCheck, Robot, Senses, Settings};
use crate::{
    Value,
    nav2::Distribution,
    ros::{
        CallTimeouts, MessageType, PendingCall, PolledSubscription, Received, Reply, Ros, RosError,
        ServiceServer, ServiceType, SharedClient, Subscription, fields,
    },
    runtime::lock,
};

use super::PATH_SERVICE;

/// TF is also taken this often while nobody reads it, or a fast frame would push a slow one out.
const TF_PERIOD: Duration = Duration::from_millis(250);
const TF_DEPTH: u32 = 1000;
/// Only the last moments of odometry count, so it is left alone until it is read.
const ODOMETRY_DEPTH: u32 = 100;

impl Robot {
    /// The robot as a ROS node sees it.
    pub fn connect(ros: &Ros, settings: Settings) -> Self {
        let senses = Arc::new(Mutex::new(Senses::new(&settings)));
        let settings = Arc::new(settings);
        let connection = RosConnection {
            ros: ros.clone(),
            settings: settings.clone(),
            senses: senses.clone(),
            open: Mutex::default(),
            planner: OnceLock::new(),
            pause_services: Mutex::default(),
        };
        Self {
            distribution: Distribution::Jazzy,
            settings,
            senses,
            connection: Some(Arc::new(connection)),
            is_parked: false,
        }
    }
}

struct RosConnection {
    ros: Ros,
    settings: Arc<Settings>,
    senses: Arc<Mutex<Senses>>,
    open: Mutex<HashMap<Feed, OpenFeed>>,
    planner: OnceLock<Arc<SharedClient>>,
    /// They outlast the trees, which are built anew for each run.
    pause_services: Mutex<HashMap<String, ServiceServer>>,
}

struct OpenFeed {
    since: Instant,
    /// For a topic with many messages.
    polled: Option<Arc<PolledSubscription>>,
    _subscription: Option<Subscription>,
}

type Hear = Box<dyn FnMut(&Received) + Send>;

impl RosConnection {
    fn hearing(&self, hear: impl Fn(&mut Senses, &Value) + Send + 'static) -> Hear {
        let senses = self.senses.clone();
        Box::new(move |message| {
            let message = message.to_value();
            hear(&mut lock(&senses), &message);
        })
    }

    fn hearing_tf(&self, is_static: bool) -> Hear {
        let clock = self.ros.node_clock().clone();
        self.hearing(move |senses, it| senses.hear_transforms(it, is_static, clock.now()))
    }

    fn connect(&self, feed: Feed) -> Result<OpenFeed, RosError> {
        let (ros, since) = (&self.ros, Instant::now());
        let reliable = QoSProfile::topics_default();
        // It matches publishers of either reliability.
        let best_effort = reliable.best_effort();
        let odometry = |topic, hear: fn(&mut Senses, &Value)| {
            let odometry = MessageType::load("nav_msgs/msg/Odometry")?;
            PolledSubscription::new(
                ros,
                topic,
                odometry,
                best_effort,
                ODOMETRY_DEPTH,
                self.hearing(hear),
            )
            .map(Arc::new)
        };
        let (polled, _subscription) = match feed {
            Feed::Transforms => {
                let tf = MessageType::load("tf2_msgs/msg/TFMessage")?;
                let moving = PolledSubscription::new(
                    ros,
                    "/tf",
                    tf,
                    reliable,
                    TF_DEPTH,
                    self.hearing_tf(false),
                );
                let (moving, latched) =
                    (Arc::new(moving?), reliable.keep_last(100).transient_local());
                let weak = Arc::downgrade(&moving);
                let is_closed = move || weak.upgrade().map(|it| it.take_waiting()).is_none();
                ros.monitor().poll_until(TF_PERIOD, is_closed);
                let fixed =
                    Subscription::new(ros, "/tf_static", tf, latched, self.hearing_tf(true))?;
                (Some(moving), Some(fixed))
            }
            Feed::Odometry => (
                Some(odometry(&self.settings.odom_topic, Senses::hear_odometry)?),
                None,
            ),
            Feed::RawOdometry => (Some(odometry("odom", Senses::hear_raw_odometry)?), None),
            Feed::GoalUpdates => {
                let pose = MessageType::load("geometry_msgs/msg/PoseStamped")?;
                let (topic, hear) = (
                    &self.settings.goal_updater_topic,
                    self.hearing(Senses::hear_goal_update),
                );
                (
                    None,
                    Some(Subscription::new(ros, topic, pose, best_effort, hear)?),
                )
            }
            Feed::GoalListUpdates => {
                let goals = MessageType::load("nav_msgs/msg/Goals")?;
                let topic = &self.settings.goals_updater_topic;
                let hear = self.hearing(Senses::hear_goals_update);
                (
                    None,
                    Some(Subscription::new(ros, topic, goals, best_effort, hear)?),
                )
            }
            Feed::PathChecks => {
                let service = ServiceType::load("nav2_msgs/srv/IsPathValid")?;
                let client = SharedClient::new(ros, PATH_SERVICE, service)?;
                self.planner.get_or_init(|| client.into());
                (None, None)
            }
        };
        Ok(OpenFeed {
            since,
            polled,
            _subscription,
        })
    }

    /// Until when the other end of a feed may still be undiscovered.
    fn discovery_ends(&self, feed: Feed) -> Option<Instant> {
        let opened = lock(&self.open).get(&feed)?.since;
        opened.checked_add(self.ros.timeouts().server_wait)
    }
}

impl Connection for RosConnection {
    fn ros(&self) -> &Ros {
        &self.ros
    }

    fn open(&self, feed: Feed) -> Result<(), RosError> {
        if !lock(&self.open).contains_key(&feed) {
            // Outside the lock, which the ticks of a running tree take.
            let opened = self.connect(feed)?;
            lock(&self.open).entry(feed).or_insert(opened);
        }
        Ok(())
    }

    fn catch_up(&self, feed: Feed) {
        let polled = lock(&self.open).get(&feed).and_then(|it| it.polled.clone());
        polled.inspect(|it| it.take_waiting());
    }

    fn is_discovering_transforms(&self) -> bool {
        self.discovery_ends(Feed::Transforms)
            .is_some_and(|end| Instant::now() < end)
    }

    fn offer_pause(&self, pause: &str, resume: &str) -> Result<(), RosError> {
        let trigger = ServiceType::load("std_srvs/srv/Trigger")?;
        let mut offered = lock(&self.pause_services);
        for (name, pauses, objection) in [
            (pause, true, "it is paused already"),
            (resume, false, "it is not paused"),
        ] {
            if offered.contains_key(name) {
                continue;
            }
            let (senses, pause) = (self.senses.clone(), pause.to_owned());
            let answer = move |_: Value, reply: Reply| {
                let has_changed = lock(&senses).hear_pause(&pause, pauses);
                let message = if has_changed { "" } else { objection };
                _ = reply.send(&fields([
                    ("success", Value::Bool(has_changed)),
                    ("message", message.into()),
                ]));
            };
            offered.insert(
                name.into(),
                self.ros
                    .service_server_beside_ticks(name, trigger, Box::new(answer))?,
            );
        }
        Ok(())
    }

    fn check_path(&self, request: Value, at_least: Duration) -> Box<dyn PathCheck> {
        let discovery_ends = self.discovery_ends(Feed::PathChecks);
        let timeouts = CallTimeouts {
            server: discovery_ends.map_or(Duration::ZERO, |end| {
                end.saturating_duration_since(Instant::now())
            }),
            response: at_least.max(self.ros.timeouts().goal_ack),
        };
        let start = |planner| PendingCall::start(&self.ros, planner, request, timeouts);
        Box::new(Inquiry(self.planner.get().cloned().map(start)))
    }
}

/// Empty if the planner's client was never opened.
struct Inquiry(Option<PendingCall>);

impl PathCheck for Inquiry {
    fn poll(&mut self, waker: &Waker) -> Poll<Result<bool, String>> {
        let no_server = || format!("the service `{PATH_SERVICE}` has no server");
        let Some(pending) = &self.0 else {
            return Poll::Ready(Err(no_server()));
        };
        let Some(outcome) = pending.take_outcome(waker) else {
            return Poll::Pending;
        };
        Poll::Ready(match outcome {
            Ok(response) => Ok(response.field("is_valid") == Some(&Value::Bool(true))),
            // Its own reason would quote what was left of the discovery, which nobody set.
            Err(_) if pending.lacks_server() => Err(no_server()),
            Err(why) => Err(why),
        })
    }
}
