//! The robot's subscriptions and its one service client.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
    task::{Poll, Waker},
    time::{Duration, Instant},
};

use rclrs::QoSProfile;

use super::{Feed, Link, PathCheck, Robot, Senses, Settings};
use crate::{
    nav2::Path,
    ros::{Call, MessageType, Ros, RosError, ServiceClient, ServiceType, Subscription},
    runtime::lock,
    value::{Record, Value},
};

const PATH_SERVICE: &str = "is_path_valid";

impl Robot {
    /// The robot as a ROS node sees it.
    pub fn connect(ros: &Ros, settings: Settings) -> Self {
        let (settings, senses) = (Arc::new(settings), Arc::<Mutex<Senses>>::default());
        let link = RosLink {
            ros: ros.clone(),
            settings: settings.clone(),
            senses: senses.clone(),
            open: Mutex::default(),
            planner: Arc::default(),
        };
        Self {
            settings,
            senses,
            link: Some(Arc::new(link)),
            is_parked: false,
        }
    }
}

struct RosLink {
    ros: Ros,
    settings: Arc<Settings>,
    senses: Arc<Mutex<Senses>>,
    /// Each feed's subscriptions, and when they were made.
    open: Mutex<HashMap<Feed, (Instant, Vec<Subscription>)>>,
    planner: Arc<OnceLock<ServiceClient>>,
}

impl RosLink {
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
                let client = self.ros.service_client(PATH_SERVICE, service)?;
                self.planner.get_or_init(|| client);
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

impl Link for RosLink {
    fn ros(&self) -> &Ros {
        &self.ros
    }

    fn open(&self, feed: Feed) -> Result<(), RosError> {
        let mut open = lock(&self.open);
        if let std::collections::hash_map::Entry::Vacant(entry) = open.entry(feed) {
            entry.insert((Instant::now(), self.connect(feed)?));
        }
        Ok(())
    }

    fn is_discovering_transforms(&self) -> bool {
        self.discovery_ends(Feed::Transforms)
            .is_some_and(|end| Instant::now() < end)
    }

    fn check_path(&self, path: &Path, at_least: Duration) -> Box<dyn PathCheck> {
        Box::new(Inquiry {
            planner: self.planner.clone(),
            request: Record::from_fields("", [("path", path.message().clone())]).into(),
            limit: at_least.max(self.ros.timeouts().goal_ack),
            discovery_ends: self.discovery_ends(Feed::PathChecks),
            sent: None,
            mailbox: Arc::default(),
        })
    }
}

struct Inquiry {
    planner: Arc<OnceLock<ServiceClient>>,
    request: Value,
    limit: Duration,
    discovery_ends: Option<Instant>,
    sent: Option<(Instant, Call)>,
    mailbox: Arc<Mutex<Mailbox>>,
}

#[derive(Default)]
struct Mailbox {
    is_valid: Option<bool>,
    waker: Option<Waker>,
}

impl Inquiry {
    fn send(&mut self) -> Result<(), String> {
        let Some(planner) = self.planner.get().filter(|planner| planner.is_ready()) else {
            return match self.discovery_ends.is_some_and(|end| Instant::now() < end) {
                true => Ok(()),
                false => Err(format!("the service `{PATH_SERVICE}` has no server")),
            };
        };
        let mailbox = self.mailbox.clone();
        let call = planner.call(&self.request, move |response| {
            let waker = {
                let mut mailbox = lock(&mailbox);
                mailbox.is_valid = Some(response.field("is_valid") == Some(&Value::Bool(true)));
                mailbox.waker.take()
            };
            waker.into_iter().for_each(Waker::wake);
        });
        self.sent = Some((Instant::now(), call.map_err(|error| error.to_string())?));
        Ok(())
    }
}

impl PathCheck for Inquiry {
    fn poll(&mut self, waker: &Waker) -> Poll<Result<bool, String>> {
        if self.sent.is_none() {
            self.send()?;
        }
        let mut mailbox = lock(&self.mailbox);
        if let Some(is_valid) = mailbox.is_valid {
            return Poll::Ready(Ok(is_valid));
        }
        mailbox.waker = Some(waker.clone());
        match &self.sent {
            Some((when, _)) if when.elapsed() > self.limit => Poll::Ready(Err(format!(
                "`{PATH_SERVICE}` did not answer within {:?}",
                self.limit
            ))),
            _ => Poll::Pending,
        }
    }
}
