//! One action server's book, joined to its endpoints.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rclrs::{Logger, log_info, log_warn};
use uuid::Uuid;

use super::Address;
use super::client::Mailbox;
use crate::ros::action_link::ActionLink;
use crate::ros::goal::{
    Book, CancelAnswer, Effect, GoalId, GoalStatus, Heard, Presence, Terms, Trouble,
};
use crate::ros::{ActionType, Call, Ros, RosError, Timeouts, lock};
use crate::value::Value;

/// How long a server that was found ready is taken to be so. Asking the graph takes its locks.
const READY_FOR: Duration = Duration::from_millis(100);

/// How many of a goal's repeated requests can still be answered, besides its first of each kind.
const OPEN_REPEATS: usize = 16;

pub(super) struct Desk {
    pub book: Book,
    pub link: ActionLink,
    action: &'static ActionType,
    /// Every [`Client`](super::Client) holds a clone.
    name: Arc<Arc<str>>,
    address: Address,
    logger: Logger,
    files: HashMap<GoalId, File>,
    server_count: usize,
    last_look: Instant,
    last_step: Instant,
}

/// What is kept for a goal while the book follows it.
struct File {
    /// Until it is sent.
    goal: Option<Value>,
    mailbox: Arc<Mutex<Mailbox>>,
    result: Option<Value>,
    calls: Vec<Call>,
    was_reported: bool,
}

impl Desk {
    pub(super) fn new(
        ros: &Ros,
        name: &str,
        action: &'static ActionType,
        address: Address,
    ) -> Result<Self, RosError> {
        let (for_status, for_feedback) = (address.clone(), address.clone());
        let on_status = move |list: &[(GoalId, i8)]| {
            let list = (list.iter()).map(|&(id, code)| (id, GoalStatus::from_code(code)));
            for_status.visit(|desk| desk.book.hear_statuses(list));
        };
        let on_feedback = move |id, read: &dyn Fn() -> Value| {
            for_feedback.visit(|desk| desk.hear_feedback(id, read));
        };
        Ok(Self {
            book: Book::default(),
            link: ActionLink::new(ros, name, action, on_status, on_feedback)?,
            action,
            name: Arc::new(name.into()),
            address,
            logger: ros.node().logger().clone(),
            files: HashMap::default(),
            server_count: 0,
            last_look: Instant::now(),
            last_step: Instant::now(),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn action(&self) -> &'static ActionType {
        self.action
    }

    pub(super) fn share(&self) -> Arc<Arc<str>> {
        self.name.clone()
    }

    /// Whether a leaf or a goal uses it.
    pub(super) fn is_needed(&self) -> bool {
        Arc::strong_count(&self.name) > 1 || self.book.open() > 0
    }

    pub(super) fn submit(
        &mut self,
        id: GoalId,
        goal: Value,
        terms: Terms,
        replaced: Option<GoalId>,
        mailbox: Arc<Mutex<Mailbox>>,
    ) {
        let now = Instant::now();
        self.look_for_server(now);
        if self.book.open() == 0 {
            self.last_step = now;
        }
        let file = File {
            goal: Some(goal),
            mailbox,
            result: None,
            calls: Vec::new(),
            was_reported: false,
        };
        self.files.insert(id, file);
        match replaced {
            Some(old) => self.book.replace(old, id, terms),
            None => self.book.submit(id, terms),
        }
    }

    pub(super) fn elapse(&mut self, now: Instant, defaults: &Timeouts) {
        self.look_for_server(now);
        if self.link.tend(self.book.open() * OPEN_REPEATS, now) {
            self.book.recheck();
        }
        let step = now - std::mem::replace(&mut self.last_step, now);
        self.book.elapse(step, defaults);
    }

    pub(super) fn stuck_cancels(&self) -> impl Iterator<Item = String> {
        let mut counts = BTreeMap::new();
        for (_, trouble) in self.book.troubles() {
            *counts.entry(explain(trouble)).or_insert(0) += 1;
        }
        counts.into_iter().map(|(cause, count)| {
            let goals = if count == 1 { "goal" } else { "goals" };
            format!("{count} {goals} on {} may still run: {cause}", self.name)
        })
    }

    pub(super) fn carry_out(&mut self) {
        while let Some((id, effect)) = self.book.next_effect() {
            let Some(file) = self.files.get_mut(&id) else {
                continue;
            };
            match effect {
                Effect::Send | Effect::Cancel { .. } | Effect::AskResult => {
                    self.request(id, effect)
                }
                Effect::Accepted => lock(&file.mailbox).news.is_accepted = true,
                Effect::Finish(verdict) => {
                    let mut mailbox = lock(&file.mailbox);
                    mailbox.news.verdict = Some(verdict);
                    mailbox.news.result = file.result.take();
                    mailbox.waker.wake_by_ref();
                }
                Effect::Warn(trouble) => {
                    file.was_reported = true;
                    let (id, name, cause) = (Uuid::from_bytes(id), &self.name, explain(trouble));
                    log_warn!(&self.logger, "goal {id} on {name} may still run: {cause}");
                }
                Effect::Forget => {
                    if self.files.remove(&id).is_some_and(|file| file.was_reported) {
                        let (id, name) = (Uuid::from_bytes(id), &self.name);
                        log_info!(&self.logger, "goal {id} on {name} no longer runs");
                    }
                }
            }
        }
    }

    fn request(&mut self, id: GoalId, effect: Effect) {
        let Some(file) = self.files.get_mut(&id) else {
            return;
        };
        let home = self.address.clone();
        let sent = match (effect, file.goal.take()) {
            (Effect::Send, Some(goal)) => self.link.send_goal(id, &goal, move |accepted| {
                home.visit(|desk| desk.book.hear(id, Heard::Acknowledgement { accepted }));
            }),
            (Effect::Cancel { once_accepted }, _) => self.link.cancel(id, 0, move |reply| {
                let heard = Heard::CancelReply {
                    answer: CancelAnswer::from_reply(reply.code, reply.canceling.contains(&id)),
                    once_accepted,
                };
                home.visit(|desk| desk.book.hear(id, heard));
            }),
            _ => self.link.request_result(id, move |status, result| {
                home.visit(|desk| desk.hear_result(id, GoalStatus::from_code(status), result));
            }),
        };
        match sent {
            Ok(call) => {
                // The first three are the goal, and the result request and cancel that follow it.
                if file.calls.len() >= 3 + OPEN_REPEATS {
                    drop(file.calls.remove(3));
                }
                file.calls.push(call);
            }
            Err(error) if effect == Effect::Send => {
                log_warn!(&self.logger, "cannot send a goal to {}: {error}", self.name);
                self.book.send_failed(id);
            }
            // The book repeats a request that gets no answer, and reports a cancel that is stuck.
            Err(_) => {}
        }
    }

    fn hear_result(&mut self, id: GoalId, status: GoalStatus, result: Value) {
        if let Some(file) = self.files.get_mut(&id) {
            file.result = status.is_terminal().then_some(result);
        }
        self.book.hear(id, Heard::Result(status));
    }

    fn hear_feedback(&mut self, id: GoalId, read: &dyn Fn() -> Value) {
        let Some(file) = self.files.get(&id) else {
            return;
        };
        if self.book.is_awaited(id) {
            let feedback = read();
            lock(&file.mailbox).news.feedback = Some(feedback);
        }
        self.book.hear(id, Heard::Feedback);
    }

    fn look_for_server(&mut self, now: Instant) {
        if self.book.server() == Presence::Ready && now - self.last_look < READY_FOR {
            return;
        }
        self.last_look = now;
        let count = self.link.server_count();
        if std::mem::replace(&mut self.server_count, count) != count && count > 0 {
            self.book.recheck();
        }
        self.book.see_server(match count {
            _ if self.link.is_ready() => Presence::Ready,
            0 if !self.link.takes_goals() => Presence::Absent,
            _ => Presence::Partial,
        });
    }
}

fn explain(trouble: Trouble) -> &'static str {
    match trouble {
        Trouble::Refused => "the server refuses to cancel, and is asked again and again",
        Trouble::Unanswered => {
            "the server does not answer the cancel, and is asked again and again"
        }
        Trouble::Slow => "the server took the cancel and has not stopped yet",
        Trouble::ServerLost => "the server was lost, and gets a cancel if it returns",
    }
}
