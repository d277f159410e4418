//! The five endpoints of an action client, which may be made only when they are first needed.
//!
//! Fast DDS compares each new endpoint with every other of the process, and again when it is
//! destroyed. So a tree with hundreds of actions would take minutes to start and to end.

use std::sync::{Arc, Mutex};

use rclrs::{Node, QoSProfile};

use crate::ros::action::protocol;
use crate::ros::node::{Worker, Workers};
use crate::ros::service::renewing::Renewing;
use crate::ros::wire::erased::OnMessage;
use crate::ros::{ActionType, RosError, Subscription, lock, log::log_error};

/// All goals share the topic, so with the standard 10 a talkative one would crowd the others out.
const FEEDBACK_DEPTH: u32 = 256;

pub(super) struct Parts {
    pub goals: Renewing,
    pub results: Renewing,
    pub cancels: Renewing,
    pub status: Subscription,
    pub feedback: Subscription,
}

/// What it takes to make the parts.
pub(super) struct Recipe {
    pub node: Node,
    pub workers: Workers,
    pub name: String,
    pub action: &'static ActionType,
    /// Gives the callbacks for the status and the feedback.
    pub callbacks: Box<dyn Fn() -> (OnMessage, OnMessage) + Send + Sync>,
}

impl Recipe {
    fn make(&self) -> Result<Parts, RosError> {
        let Self {
            node, name, action, ..
        } = self;
        let worker = self.workers.for_endpoints("bt-action")?;
        let client = |part, service| Renewing::new(&worker, node, format!("{name}{part}"), service);
        let subscribe = |part, message_type, qos, on_message| {
            Subscription::on(
                &worker,
                node,
                &format!("{name}{part}"),
                message_type,
                qos,
                on_message,
            )
        };
        let (on_status, on_feedback) = (self.callbacks)();
        let status_qos = QoSProfile::action_status_default();
        let feedback_qos = QoSProfile::topics_default().keep_last(FEEDBACK_DEPTH);
        Ok(Parts {
            goals: client(protocol::SEND_GOAL, &action.send_goal)?,
            results: client(protocol::GET_RESULT, &action.get_result)?,
            cancels: client(protocol::CANCEL_GOAL, protocol::cancel_type()?)?,
            status: subscribe(
                protocol::STATUS,
                protocol::status_type()?,
                status_qos,
                on_status,
            )?,
            feedback: subscribe(
                protocol::FEEDBACK,
                action.feedback_message,
                feedback_qos,
                on_feedback,
            )?,
        })
    }
}

pub(super) struct LazyParts(Arc<Shared>);

struct Shared {
    recipe: Recipe,
    state: Mutex<State>,
}

enum State {
    /// With the thread that will make them.
    Unmade(Worker),
    Making,
    Made(Box<Parts>),
    Failed,
}

impl LazyParts {
    /// Makes them now, unless there is a thread to do it `later`.
    pub(super) fn new(recipe: Recipe, later: Option<Worker>) -> Result<Self, RosError> {
        let state = Mutex::new(match later {
            Some(maker) => State::Unmade(maker),
            None => State::Made(recipe.make()?.into()),
        });
        Ok(Self(Arc::new(Shared { recipe, state })))
    }

    /// `None` unless they are made.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Parts) -> T) -> Option<T> {
        match &mut *lock(&self.0.state) {
            State::Made(parts) => Some(work(parts)),
            _ => None,
        }
    }

    pub(super) fn is_being_made(&self) -> bool {
        matches!(*lock(&self.0.state), State::Making)
    }

    /// Has them made soon, if they are not.
    pub(super) fn want(&self) {
        let mut state = lock(&self.0.state);
        let State::Unmade(maker) = &*state else {
            return;
        };
        let shared = Arc::downgrade(&self.0);
        maker.defer(move || {
            let Some(shared) = shared.upgrade() else {
                return;
            };
            let Recipe { node, name, .. } = &shared.recipe;
            let made = shared.recipe.make().map(Box::new);
            let made =
                made.inspect_err(|why| log_error!(node.logger(), "cannot use {name}: {why}"));
            *lock(&shared.state) = made.map_or(State::Failed, State::Made);
        });
        *state = State::Making;
    }
}
