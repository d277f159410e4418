//! BehaviorTree.ROS2's `ExecuteTree` action, and its list of trees.

use std::sync::Arc;

use super::{
    Executor, Runs,
    clients::{self, Interface},
};
use crate::{
    engine::{State, Tree},
    ros::{
        ActionServer, ActionType, Filled, Reply, RosError, ServiceServer, ServiceType, fields,
        log::{log_error, log_info},
    },
    runtime::Ending,
    script::write_value,
    server::driver::Phase,
    value::{PortValue, Value},
};

const ACTION: &str = "btcpp_ros2_interfaces/action/ExecuteTree";
const LIST: &str = "btcpp_ros2_interfaces/srv/GetTrees";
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
        let action =
            clients::offer_action(runs, name, action_type, |_| Some(Arc::new(ExecuteTree)))?;
        let for_lists = runs.loop_handle().clone();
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

struct ExecuteTree;

fn text<'a>(goal: &'a Value, field: &str) -> &'a str {
    goal.field(field)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

impl Interface for ExecuteTree {
    fn tree_id(&self, goal: &Value) -> String {
        text(goal, "target_tree").into()
    }

    fn give(&self, goal: &Value, tree: &mut Tree) {
        let payload = text(goal, "payload");
        if tree.get("payload").is_none() || !payload.is_empty() {
            tree.set_if_mentioned("payload", payload.into());
        }
    }

    fn key(&self, position: usize) -> Option<&str> {
        (position == 0).then_some("return_message")
    }

    fn feedback(&self, _: &[Option<Value>], runs: &mut Runs) -> Option<Filled> {
        let message = match (runs.phase(), runs.tree()) {
            (Phase::Running, Some(tree)) => format!("running: {}", running_leaves(tree).join(", ")),
            (Phase::Paused, _) => "paused".into(),
            _ => "waiting for the goals of the last run to end".into(),
        };
        Some(Filled {
            message: fields([("message", message.into_value())]),
            error: None,
        })
    }

    fn result(
        &self,
        keys: &[Option<Value>],
        ending: Option<&Ending>,
        reason: &str,
        runs: &Runs,
    ) -> Filled {
        let status = match ending {
            Some(Ending::Succeeded) => NodeStatus::Success,
            Some(Ending::Failed(_)) => NodeStatus::Failure,
            Some(Ending::Skipped) => NodeStatus::Skipped,
            Some(Ending::Halted) => NodeStatus::Running,
            Some(Ending::Faulted(_)) | None => NodeStatus::Idle,
        };
        // After a fault, its cause matters more than what the tree had meant to say.
        let message = match (status, keys) {
            (NodeStatus::Idle, _) => reason.into(),
            (_, [Some(own)]) => {
                let own = write_value(own, None, usize::MAX).unwrap_or_default();
                runs.with_leftovers(&own.replace('\0', ""))
            }
            _ => reason.into(),
        };
        let status = fields([("status", Value::Int(status as i64))]);
        let message = fields([
            ("node_status", status),
            ("return_message", message.into_value()),
        ]);
        Filled {
            message,
            error: None,
        }
    }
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
