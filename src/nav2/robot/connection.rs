//! The robot's subscriptions and its one service client.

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
    nav2::Path,
    ros::{
        CallTimeouts, MessageType, PendingCall, Ros, RosError, ServiceType, SharedClient,
        Subscription, fields,
    },
    runtime::lock,
};

const PATH_SERVICE: &str = "is_path_valid";

impl Robot {
    /// The robot as a ROS node sees it.
    pub fn connect(ros: &Ros, settings: Settings) -> Self {
        let (settings, senses) = (Arc::new(settings), Arc::<Mutex<Senses>>::default());
        let connection = RosConnection {
            ros: ros.clone(),
            settings: settings.clone(),
            senses: senses.clone(),
            open: Mutex::default(),
            planner: OnceLock::new(),
        };
        Self {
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
    /// Each feed's subscriptions, and when they were made.
    open: Mutex<HashMap<Feed, (Instant, Vec<Subscription>)>>,
    planner: OnceLock<Arc<SharedClient>>,
}

impl RosConnection {
    fn subscribe(
        &self,
        topic: &str,
        type_name: &str,
        qos: QoSProfile,
        hear: impl Fn(&mut Senses, &Value) + Send + 'static,
    ) -> Result<Subscription, RosError> {
        let senses = self.senses.clone();
        let on_message = move |message| hear(&mut lock(&senses), &message);
        (self.ros).subscription(topic, MessageType::load(type_name)?, qos, on_message)
    }

    fn subscribe_to_tf(&self, topic: &str, is_static: bool) -> Result<Subscription, RosError> {
        let qos = QoSProfile::topics_default().keep_last(100);
        let qos = if is_static {
            qos.transient_local()
        } else {
            qos
        };
        let clock = self.ros.node().get_clock();
        self.subscribe(
            topic,
            "tf2_msgs/msg/TFMessage",
            qos,
            move |senses, message| {
                senses.hear_transforms(message, is_static, clock.now().nsec);
            },
        )
    }

    fn connect(&self, feed: Feed) -> Result<Vec<Subscription>, RosError> {
        const ODOMETRY: &str = "nav_msgs/msg/Odometry";
        const POSE: &str = "geometry_msgs/msg/PoseStamped";
        // Best effort matches publishers of either reliability.
        let qos = QoSProfile::topics_default().best_effort();
        let Settings {
            odom_topic,
            goal_updater_topic,
            ..
        } = &*self.settings;
        Ok(match feed {
            Feed::Transforms => vec![
                self.subscribe_to_tf("/tf", false)?,
                self.subscribe_to_tf("/tf_static", true)?,
            ],
            Feed::Odometry => {
                vec![self.subscribe(odom_topic, ODOMETRY, qos, Senses::hear_odometry)?]
            }
            Feed::RawOdometry => {
                vec![self.subscribe("odom", ODOMETRY, qos, Senses::hear_raw_odometry)?]
            }
            Feed::GoalUpdates => {
                vec![self.subscribe(goal_updater_topic, POSE, qos, Senses::hear_goal_update)?]
            }
            Feed::PathChecks => {
                let service = ServiceType::load("nav2_msgs/srv/IsPathValid")?;
                let client = SharedClient::new(&self.ros, PATH_SERVICE, service)?;
                self.planner.get_or_init(|| client.into());
                Vec::new()
            }
        })
    }

    /// Until when the other end of a feed may still be undiscovered.
    fn discovery_ends(&self, feed: Feed) -> Option<Instant> {
        let opened = lock(&self.open).get(&feed)?.0;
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
            let opened = (Instant::now(), self.connect(feed)?);
            lock(&self.open).entry(feed).or_insert(opened);
        }
        Ok(())
    }

    fn is_discovering_transforms(&self) -> bool {
        self.discovery_ends(Feed::Transforms)
            .is_some_and(|end| Instant::now() < end)
    }

    fn check_path(&self, path: &Path, at_least: Duration) -> Box<dyn PathCheck> {
        let discovery_ends = self.discovery_ends(Feed::PathChecks);
        let timeouts = CallTimeouts {
            server: discovery_ends.map_or(Duration::ZERO, |end| {
                end.saturating_duration_since(Instant::now())
            }),
            response: at_least.max(self.ros.timeouts().goal_ack),
        };
        let request = fields([("path", path.message().clone())]);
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
