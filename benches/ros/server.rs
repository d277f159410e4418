//! An action server that does no work, and notes when its clients sent what.
//!
//! It is made of plain services, which tell when a request was sent. Its status messages list no
//! goal that ended earlier: a stock server's list them all, and the cost of that would hide the
//! client's.

use std::{
    collections::HashMap,
    future::ready,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use rclrs::{
    IntoPrimitiveOptions, Publisher, QoSProfile, RclrsErrorFilter, ServiceInfo, SpinOptions,
};
use ros_env::{
    action_msgs::{
        msg::{GoalInfo, GoalStatus, GoalStatusArray},
        srv::{CancelGoal, CancelGoal_Request, CancelGoal_Response},
    },
    test_msgs::{action::*, msg::BasicTypes},
    unique_identifier_msgs::msg::UUID,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::oneshot;

use crate::{Fallible, join_graph};

pub const ROLE: &str = "server";
pub const ACTION: &str = "work";
/// Carries how many alarms there have been.
pub const ALARMS: &str = "alarms";

// A goal's `order` says how it ends. Above 0 it succeeds when that many have asked for a result.
/// Succeeds, and makes the server print the [`Entry`] of every goal so far.
pub const REPORT: i32 = 0;
/// Causes an alarm, and runs until it is cancelled.
pub const UNTIL_CANCELLED: i32 = -1;

/// No divisor of a tick period, so that alarms fall on every part of one.
const ALARM_PERIOD: Duration = Duration::from_millis(13);

type GoalId = [u8; 16];

/// A goal's times, in seconds on the system clock, which DDS stamps requests with.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Entry {
    pub sent: f64,
    /// Just before the server sent the result.
    pub answered: f64,
    /// Just before the server published the alarm.
    pub alarmed: Option<f64>,
    pub cancel_sent: Option<f64>,
}

struct Live {
    order: i32,
    entry: usize,
    result: Option<oneshot::Sender<i8>>,
}

struct Server {
    journal: Vec<Entry>,
    live: HashMap<GoalId, Live>,
    ended: HashMap<GoalId, i8>,
    awaited: i32,
    result_requests: usize,
    alarm_count: i32,
    status: Publisher<GoalStatusArray>,
    alarms: Publisher<BasicTypes>,
}

impl Server {
    fn accept(&mut self, id: GoalId, order: i32, sent: f64) {
        let live = Live {
            order,
            entry: self.journal.len(),
            result: None,
        };
        self.live.insert(id, live);
        self.journal.push(Entry {
            sent,
            ..Entry::default()
        });
        if order == REPORT {
            let repeats = self.result_requests.saturating_sub(self.ended.len());
            println!("{}", json!({"journal": self.journal, "repeats": repeats}));
        }
        // A message for each of many goals, listing them all, would be quadratic for any client.
        if self.live.len() == 1 {
            self.publish_status();
        }
    }

    /// Gives the goal's place in the journal, unless it has ended already.
    fn await_result(&mut self, id: GoalId, result: oneshot::Sender<i8>) -> Option<usize> {
        self.result_requests += 1;
        let Some(live) = self.live.get_mut(&id) else {
            let _ = result.send(self.ended.get(&id).copied().unwrap_or_default());
            return None;
        };
        self.awaited += i32::from(live.result.replace(result).is_none());
        let entry = live.entry;
        if live.order != UNTIL_CANCELLED && self.awaited >= live.order {
            let is_due = |live: &Live| live.order != UNTIL_CANCELLED;
            let due = self.live.iter().filter(|(_, live)| is_due(live));
            let due: Vec<_> = due.map(|(id, _)| *id).collect();
            self.end(&due, GoalStatus::STATUS_SUCCEEDED);
        }
        Some(entry)
    }

    fn cancel(&mut self, id: GoalId, sent: f64) {
        if let Some(live) = self.live.get(&id) {
            self.journal[live.entry].cancel_sent = Some(sent);
            self.end(&[id], GoalStatus::STATUS_CANCELED);
        }
    }

    fn end(&mut self, ids: &[GoalId], status: i8) {
        self.ended.extend(ids.iter().map(|id| (*id, status)));
        self.publish_status();
        for result in ids.iter().filter_map(|id| self.live.remove(id)?.result) {
            self.awaited -= 1;
            let _ = result.send(status);
        }
    }

    fn publish_status(&self) {
        let entry = |&uuid| GoalStatus {
            goal_info: GoalInfo {
                goal_id: UUID { uuid },
                ..GoalInfo::default()
            },
            status: *(self.ended.get(&uuid)).unwrap_or(&GoalStatus::STATUS_EXECUTING),
        };
        let status_list = self.live.keys().map(entry).collect();
        (self.status.publish(GoalStatusArray { status_list })).unwrap();
    }

    fn raise_alarm(&mut self) {
        let is_due = |live: &&Live| live.order == UNTIL_CANCELLED && live.result.is_some();
        if let Some(live) = self.live.values().next().filter(is_due)
            && self.journal[live.entry].alarmed.is_none()
        {
            self.alarm_count += 1;
            let alarm = BasicTypes {
                int32_value: self.alarm_count,
                ..BasicTypes::default()
            };
            self.journal[live.entry].alarmed = Some(seconds(SystemTime::now()));
            self.alarms.publish(alarm).unwrap();
        }
    }
}

pub fn seconds(time: SystemTime) -> f64 {
    let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH);
    since_1970.unwrap().as_secs_f64()
}

fn time_sent(info: &ServiceInfo) -> f64 {
    seconds(info.source_timestamp.expect("requests are stamped"))
}

pub fn serve() -> Fallible {
    let (mut executor, node) = join_graph(ROLE)?;
    let part = |name| format!("{ACTION}/_action/{name}");
    let server = Arc::new(Mutex::new(Server {
        journal: Vec::new(),
        live: HashMap::new(),
        ended: HashMap::new(),
        awaited: 0,
        result_requests: 0,
        alarm_count: 0,
        status: node.create_publisher(part("status").qos(QoSProfile::action_status_default()))?,
        alarms: node.create_publisher(ALARMS.transient_local())?,
    }));
    let [for_goals, for_results, for_cancels] = [(); 3].map(|()| server.clone());

    let on_goal = move |request: Fibonacci_SendGoal_Request, info: ServiceInfo| {
        let (id, order) = (request.goal_id.uuid, request.goal.order);
        (for_goals.lock().unwrap()).accept(id, order, time_sent(&info));
        ready(Fibonacci_SendGoal_Response {
            accepted: true,
            ..Default::default()
        })
    };
    let on_result_request = move |request: Fibonacci_GetResult_Request| {
        let ((result, ending), server) = (oneshot::channel(), for_results.clone());
        let entry = (server.lock().unwrap()).await_result(request.goal_id.uuid, result);
        async move {
            let Ok(status) = ending.await else {
                // The client has asked again, and that request gets the answer.
                return std::future::pending().await;
            };
            if let Some(entry) = entry {
                server.lock().unwrap().journal[entry].answered = seconds(SystemTime::now());
            }
            Fibonacci_GetResult_Response {
                status,
                ..Default::default()
            }
        }
    };
    let on_cancel = move |request: CancelGoal_Request, info: ServiceInfo| {
        (for_cancels.lock().unwrap()).cancel(request.goal_info.goal_id.uuid, time_sent(&info));
        ready(CancelGoal_Response {
            return_code: CancelGoal_Response::ERROR_NONE,
            goals_canceling: vec![request.goal_info],
        })
    };
    let _endpoints = (
        node.create_async_service::<Fibonacci_SendGoal, _>(&part("send_goal"), on_goal)?,
        node.create_async_service::<Fibonacci_GetResult, _>(
            part("get_result").keep_last(2000),
            on_result_request,
        )?,
        node.create_async_service::<CancelGoal, _>(&part("cancel_goal"), on_cancel)?,
        node.create_publisher::<Fibonacci_FeedbackMessage>(&part("feedback"))?,
        node.create_timer_repeating(ALARM_PERIOD, move || server.lock().unwrap().raise_alarm())?,
    );
    Ok(executor.spin(SpinOptions::default()).first_error()?)
}
