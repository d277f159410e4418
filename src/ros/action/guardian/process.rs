//! The guardian's own life: it waits for the executor's end, and cancels what that left.

use std::collections::{BTreeSet, VecDeque};
use std::error::Error;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indexmap::{IndexMap, map::Entry};
use rclrs::{Context, InitOptions, IntoNodeOptions, QoSProfile};
use uuid::Uuid;

use super::table::Legacy;
use crate::ros::action::goal::{Effect, GoalStatus, GoalTracker, Presence};
use crate::ros::action::protocol;
use crate::ros::node::{NodeProcess, OwnedWorker};
use crate::ros::{
    Call, GoalId, Ros, RosError, ServiceClient, Subscription, Timeouts, lock,
    log::{log_error, log_warn},
};

pub(super) const NAME: &str = "bt-guardian";
pub(super) const TABLE_VARIABLE: &str = "BT_EXECUTOR_GUARDIAN_TABLE";

const STEP_PERIOD: Duration = Duration::from_millis(10);
const MOST_OPEN_CALLS: usize = 4096;

/// If this process was started as a guardian, it does that job, and gives its exit status.
pub(crate) fn guard_if_asked(words: &[String]) -> Option<Result<u8, Box<dyn Error + Send + Sync>>> {
    let table = std::env::var_os(TABLE_VARIABLE)?;
    // Or else `killall` would end both.
    let _ = std::fs::write("/proc/self/comm", NAME);
    Some(guard(table.as_ref(), words))
}

fn guard(table: &Path, words: &[String]) -> Result<u8, Box<dyn Error + Send + Sync>> {
    // An action's name comes resolved, but each of its endpoints can be remapped too.
    let kept = words
        .windows(2)
        .filter(|it| matches!(&*it[0], "-e" | "--enclave" | "-r"));
    let arguments = [NAME, "--ros-args", "--disable-external-lib-logs"].map(String::from);
    let mut arguments = Vec::from(arguments);
    for words in kept {
        arguments.extend_from_slice(words);
    }
    let context = Context::new(arguments, InitOptions::new()).map_err(RosError::from)?;
    // The underscore hides it from `ros2 node list`.
    let name = format!("_bt_guardian_{}", std::process::id());
    let node = NodeProcess::start(&context, &|executor| {
        executor.create_node(
            name.as_str()
                .start_parameter_services(false)
                .enable_rosout(false),
        )
    })?;
    let status = Servers::new(node.ros()).and_then(|mut servers| {
        for action in std::io::stdin().lines().map_while(Result::ok) {
            servers.open(&action);
        }
        Ok(servers.cancel(Legacy::read(table)?))
    });
    drop(context);
    node.close(*status.as_ref().unwrap_or(&1));
    status
}

struct Servers<'a> {
    ros: &'a Ros,
    worker: OwnedWorker,
    by_name: IndexMap<String, Server>,
}

/// A status subscription would cost every server something for each goal, so that is made only
/// after the kill.
struct Server {
    cancels: ServiceClient,
    status: Option<Subscription>,
    tracker: Arc<Mutex<GoalTracker>>,
    goals: BTreeSet<GoalId>,
    calls: VecDeque<Call>,
}

impl<'a> Servers<'a> {
    fn new(ros: &'a Ros) -> Result<Self, Box<dyn Error + Send + Sync>> {
        Ok(Self {
            ros,
            worker: ros.workers().for_endpoints("bt-action")?,
            by_name: IndexMap::new(),
        })
    }

    fn open(&mut self, action: &str) -> Option<&mut Server> {
        let place = match self.by_name.entry(action.into()) {
            Entry::Occupied(known) => return Some(known.into_mut()),
            Entry::Vacant(place) => place,
        };
        let (node, name) = (
            self.ros.node(),
            format!("{action}{}", protocol::CANCEL_GOAL),
        );
        let service = protocol::cancel_type().map_err(RosError::from);
        let cancels = service.and_then(|it| ServiceClient::on(&self.worker, node, &name, it));
        let complain = |why: &_| log_error!(node.logger(), "cannot guard {action}: {why}");
        Some(place.insert(Server {
            cancels: cancels.inspect_err(complain).ok()?,
            status: None,
            tracker: Arc::default(),
            goals: BTreeSet::new(),
            calls: VecDeque::new(),
        }))
    }

    /// The exit status is 0 if every goal was seen to end.
    fn cancel(&mut self, legacy: Legacy) -> u8 {
        let (began, ros) = (Instant::now(), self.ros);
        let (logger, count) = (ros.node().logger(), legacy.goals.len());
        let timeouts = Timeouts {
            cancel: legacy.cancel_timeout,
            ..Timeouts::default()
        };
        // The servers that are known come first, since making a client takes time.
        let is_known = |(_, action): &(_, String)| self.by_name.contains_key(action);
        let (known, others): (Vec<_>, _) = legacy.goals.into_iter().partition(is_known);
        for (id, action) in known.into_iter().chain(others) {
            if let Some(server) = self.open(&action) {
                server.goals.insert(id);
                server.step(Duration::ZERO, &timeouts);
            }
        }
        if count > 0 {
            log_warn!(
                logger,
                "the executor has died; cancelling its {count} goal(s)"
            );
        }
        for (action, server) in self
            .by_name
            .iter_mut()
            .filter(|(_, it)| !it.goals.is_empty())
        {
            let complain = |why: &_| log_error!(logger, "cannot follow {action}: {why}");
            let status = server.subscribe(ros, &self.worker, action);
            server.status = status.inspect_err(complain).ok();
        }
        let is_done = |servers: &Self| servers.by_name.values().all(|it| it.goals.is_empty());
        while !is_done(self) && began.elapsed() < timeouts.cancel {
            std::thread::sleep(STEP_PERIOD);
            (self.by_name.values_mut()).for_each(|it| it.step(STEP_PERIOD, &timeouts));
        }
        for (action, server) in &self.by_name {
            let tracker = lock(&server.tracker);
            for id in server.goals.iter().filter(|id| tracker.may_run(**id)) {
                log_error!(
                    logger,
                    "goal {} on {action} may still run",
                    Uuid::from_bytes(*id)
                );
            }
        }
        u8::from(!is_done(self))
    }
}

impl Server {
    fn subscribe(
        &self,
        ros: &Ros,
        worker: &OwnedWorker,
        action: &str,
    ) -> Result<Subscription, RosError> {
        let tracker = self.tracker.clone();
        Subscription::on(
            worker,
            ros.node(),
            &format!("{action}{}", protocol::STATUS),
            protocol::status_type()?,
            QoSProfile::action_status_default(),
            Box::new(move |message| {
                let list = protocol::statuses(&message.to_value()).into_iter();
                lock(&tracker)
                    .hear_statuses(list.map(|(id, code)| (id, GoalStatus::from_code(code))));
            }),
        )
    }

    /// A goal that the server denies stays open, since it may be about to accept it.
    fn step(&mut self, time: Duration, timeouts: &Timeouts) {
        let mut tracker = lock(&self.tracker);
        if tracker.server() != Presence::Ready {
            let is_ready = self.cancels.is_ready();
            tracker.see_server(if is_ready {
                Presence::Ready
            } else {
                Presence::Partial
            });
            if is_ready {
                tracker.recheck();
            }
        }
        tracker.elapse(time, timeouts);
        // Twice, since a goal that has ended must be out of `goals` before the others are followed.
        for _ in 0..2 {
            while let Some((id, effect)) = tracker.next_effect() {
                match effect {
                    Effect::Cancel { once_accepted } => {
                        let tracker = self.tracker.clone();
                        let hear = move |response| {
                            let reply = protocol::CancelReply::read(&response);
                            lock(&tracker).hear(id, reply.about(id, once_accepted));
                        };
                        // The tracker repeats a cancel that gets no answer.
                        let request = protocol::cancel_request(id, 0);
                        self.calls
                            .extend(request.and_then(|it| self.cancels.call(&it, hear)));
                    }
                    Effect::Forget => _ = self.goals.remove(&id),
                    _ => {}
                }
            }
            (self.goals.iter()).for_each(|id| _ = tracker.follow(*id, GoalStatus::Active));
        }
        self.calls
            .drain(..self.calls.len().saturating_sub(MOST_OPEN_CALLS));
    }
}
