//! BehaviorTree.ROS2's `ExecuteTree` action, and its list of trees.

use std::{sync::Arc, time::Duration};

use rclrs::{log_error, log_info, log_warn};

use super::{Executor, Origin, Runs};
use crate::{
    engine::{State, Tree},
    ros::{
        ActionServer, ActionType, GoalId, GoalRequest, Reply, RosError, ServerGoal, ServiceServer,
        ServiceType, fields,
    },
    runtime::Ending,
    server::driver::{FirstTick, Phase},
    value::{PortValue, Value},
};

const ACTION: &str = "btcpp_ros2_interfaces/action/ExecuteTree";
const LIST: &str = "btcpp_ros2_interfaces/srv/GetTrees";
const FEEDBACK_PERIOD: Duration = Duration::from_millis(200);
const MOST_LEAVES_IN_FEEDBACK: usize = 20;

/// The constants of `btcpp_ros2_interfaces/msg/NodeStatus`.
#[derive(Clone, Copy)]
enum NodeStatus {
    Idle,
    Running,
    Success,
    Failure,
    Skipped,
}

pub(super) struct TreeServer {
    action: ActionServer,
    _list: Option<ServiceServer>,
}

impl TreeServer {
    /// Offers the action if its type is installed.
    pub fn offer(runs: &Runs, name: &str) -> Result<Option<Self>, RosError> {
        let Some(action_type) = ActionType::load(ACTION).ok().filter(|_| !name.is_empty()) else {
            return Ok(None);
        };
        let [for_goals, for_cancels, for_lists] = [(); 3].map(|()| runs.loop_handle().clone());
        let action = ActionServer::new(
            runs.ros(),
            name,
            action_type,
            move |request| _ = for_goals.with(|executor, runs| on_goal(executor, runs, request)),
            move |id| _ = for_cancels.with(|executor, runs| on_cancel(executor, runs, id)),
        )?;
        let on_list =
            move |_, reply| _ = for_lists.with(|program, runs| list(program, runs, reply));
        // Older releases of the package lack this service.
        let list = ServiceType::load(LIST)
            .ok()
            .map(|list| runs.ros().service_server("get_loaded_trees", list, on_list));
        log_info!(runs.logger(), "offering ExecuteTree as {name:?}");
        Ok(Some(Self {
            action,
            _list: list.transpose()?,
        }))
    }

    pub fn has_unclaimed_results(&self) -> bool {
        self.action.has_unclaimed_results()
    }
}

/// An accepted `ExecuteTree` goal.
pub(super) struct TreeGoal {
    goal: ServerGoal,
    payload: String,
    /// Feedback is sent for as long as this lives.
    _alive: Arc<()>,
}

impl TreeGoal {
    pub fn give_payload(&self, tree: &mut Tree) {
        let is_unset = tree.get("payload").is_none();
        if is_unset || !self.payload.is_empty() {
            tree.set_if_mentioned("payload", self.payload.clone().into_value());
        }
    }

    pub fn finish(self, runs: &Runs, ending: &Ending) {
        let status = match ending {
            Ending::Succeeded => NodeStatus::Success,
            Ending::Failed(_) => NodeStatus::Failure,
            Ending::Skipped => NodeStatus::Skipped,
            Ending::Faulted(_) => NodeStatus::Idle,
            Ending::Halted => NodeStatus::Running,
        };
        self.end(status, runs.with_leftovers(&runs.explain(ending)));
    }

    pub fn refuse(self, reason: &str) {
        self.end(NodeStatus::Idle, reason.into());
    }

    fn end(self, status: NodeStatus, message: String) {
        let result = fields([
            (
                "node_status",
                fields([("status", Value::Int(status as i64))]),
            ),
            ("return_message", message.into_value()),
        ]);
        match status {
            NodeStatus::Success => self.goal.succeed(&result),
            _ if self.goal.is_canceling() => self.goal.canceled(&result),
            _ => self.goal.abort(&result),
        }
    }
}

fn on_goal(executor: &mut Executor, runs: &mut Runs, request: GoalRequest) {
    let text = |name| {
        let field = request.goal().field(name);
        field.and_then(Value::as_str).unwrap_or_default().to_owned()
    };
    let (target, payload) = (text("target_tree"), text("payload"));
    if let Some(obstacle) = executor.obstacle(runs) {
        return log_warn!(runs.logger(), "rejected a goal for {target:?}: {obstacle}");
    }
    let loop_handle = runs.loop_handle().clone();
    let alive = Arc::new(());
    let wanted = Arc::downgrade(&alive);
    let is_over = move || {
        wanted
            .upgrade()
            .and_then(|_| loop_handle.with(send_feedback))
            .is_none()
    };
    runs.ros()
        .tick_thread()
        .poll_until(FEEDBACK_PERIOD, is_over);
    let goal = TreeGoal {
        goal: request.accept(),
        payload,
        _alive: alive,
    };
    let id = match target.is_empty() {
        true => executor.parameters.tree_id.get(),
        false => target,
    };
    executor.request(runs, id, Origin::Goal(goal), FirstTick::AtOnce);
}

fn on_cancel(executor: &mut Executor, runs: &mut Runs, id: GoalId) {
    let requested = executor.requested.as_ref().map(|(_, origin)| origin);
    if let Some(Origin::Goal(active)) = executor.current.as_ref().or(requested)
        && active.goal.id() == id
    {
        executor.halt(runs);
    }
}

fn send_feedback(executor: &mut Executor, runs: &mut Runs) {
    let Some(Origin::Goal(active)) = &executor.current else {
        return;
    };
    let message = match (runs.phase(), runs.tree()) {
        (Phase::Running, Some(tree)) => format!("running: {}", running_leaves(tree).join(", ")),
        (Phase::Paused, _) => "paused".into(),
        _ => "waiting for the goals of the last run to end".into(),
    };
    active
        .goal
        .feedback(&fields([("message", message.into_value())]));
}

fn running_leaves(tree: &Tree) -> Vec<&str> {
    let nodes = tree.outline().iter().zip(tree.states());
    nodes
        .filter(|(node, state)| *state == State::Running && node.children().next().is_none())
        .map(|(node, _)| node.name())
        .take(MOST_LEAVES_IN_FEEDBACK)
        .collect()
}

fn list(executor: &Executor, runs: &Runs, reply: Reply) {
    let ids = executor.library.tree_ids().map(|id| Value::Text(id.into()));
    if let Err(error) = reply.send(&fields([("tree_ids", Value::List(ids.collect()))])) {
        log_error!(runs.logger(), "cannot list the trees: {error}");
    }
}
