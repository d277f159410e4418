//! The parameters of `bt_executor`.

use std::time::Duration;

use rclrs::ParameterValue;

use super::Runs;
use crate::{
    host::Settings,
    ros::Timeouts,
    server::{
        Refusal,
        hosts::HostParameters,
        library::Sources,
        parameter::{
            Fixed, Live, declare, flag, number_within, seconds, string, strings, text, texts,
        },
    },
    value::Value,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnFinish {
    Exit,
    Stay,
    Repeat,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnRestart {
    Pause,
    Resume,
    Discard,
}

pub(super) struct Parameters {
    tree_file: Live<String>,
    pub tree_id: Live<String>,
    tree_dirs: Live<Vec<String>>,
    leaf_files: Live<Vec<String>>,
    hosts: HostParameters,
    ros_plugins_timeout: Fixed<f64>,
    pub node_sets: Fixed<Vec<String>>,
    period: Live<Duration>,
    wake_on_events: Live<bool>,
    pub autostart: Fixed<bool>,
    pub on_finish: Live<OnFinish>,
    server_wait_timeout: Live<Duration>,
    goal_ack_timeout: Live<Duration>,
    cancel_timeout: Live<Duration>,
    pub action_name: Fixed<String>,
    pub state_dir: Fixed<String>,
    pub on_restart: Fixed<OnRestart>,
}

impl Parameters {
    pub fn declare(runs: &Runs) -> Result<Self, Refusal> {
        let node = runs.ros().node();
        let name = |name, about| declare(name, string(""), text, about).live(node);
        let list = |name, about| declare(name, strings(&[]), texts, about).live(node);
        let timeout = |name, default: Duration, about| {
            declare(name, default.as_secs_f64(), seconds, about).live(node)
        };
        let usual = Timeouts::default();
        let parameters = Self {
            tree_file: name(
                "tree_file",
                "The tree of the next run: a path or package://PKG/PATH",
            )?,
            tree_id: name(
                "tree_id",
                "The ID of the tree of the next run, instead of main_tree_to_execute",
            )?,
            tree_dirs: list("tree_dirs", "Folders whose trees can be called by ID")?,
            leaf_files: list("leaf_files", "YAML files that define named leaves")?,
            hosts: HostParameters::declare(node)?,
            ros_plugins_timeout: declare(
                "ros_plugins_timeout",
                1000,
                |time| number_within(time, 0.0, 1e9, "milliseconds"),
                "Milliseconds for which BehaviorTree.ROS2's plugins wait for their servers",
            )
            .fixed(node)?,
            node_sets: declare(
                "node_sets",
                strings(&[]),
                texts,
                "Further sets of nodes; nav2 adds Nav2's",
            )
            .fixed(node)?,
            period: declare("tick_rate", 100.0, period, "Ticks per second").live(node)?,
            wake_on_events: declare(
                "wake_on_events",
                true,
                flag,
                "Whether to tick at once when a result, a reply or a deadline arrives",
            )
            .live(node)?,
            autostart: declare(
                "autostart",
                true,
                flag,
                "Whether to run the tree at start-up",
            )
            .fixed(node)?,
            on_finish: declare(
                "on_finish",
                string("exit"),
                on_finish,
                "What follows a run: exit, stay or repeat. Only a run begun by autostart can exit",
            )
            .live(node)?,
            server_wait_timeout: timeout(
                "server_wait_timeout",
                usual.server_wait,
                "Seconds for which a leaf stays RUNNING while its server is absent",
            )?,
            goal_ack_timeout: timeout(
                "goal_ack_timeout",
                usual.goal_ack,
                "Seconds for which a leaf waits for its goal to be accepted",
            )?,
            cancel_timeout: timeout(
                "cancel_timeout",
                usual.cancel,
                "Seconds for which the end of a run waits for cancelled goals to end",
            )?,
            action_name: declare(
                "action_name",
                string("bt_execution"),
                text,
                "The name of the ExecuteTree action; empty turns it off",
            )
            .fixed(node)?,
            state_dir: declare(
                "state_dir",
                string(""),
                text,
                "A folder where a run keeps its place for a restart; empty turns it off",
            )
            .fixed(node)?,
            on_restart: declare(
                "on_restart",
                string("pause"),
                on_restart,
                "What a kept run does at start-up: pause until ~/resume, resume, or discard",
            )
            .fixed(node)?,
        };
        parameters.apply_changes(runs);
        Ok(parameters)
    }

    fn apply_changes(&self, runs: &Runs) {
        let post =
            (runs.loop_handle()).poster(|executor, runs, ()| executor.parameters.apply(runs));
        let apply = move || post(());
        let times = [
            &self.period,
            &self.server_wait_timeout,
            &self.goal_ack_timeout,
            &self.cancel_timeout,
        ];
        for time in times {
            time.on_change(apply.clone());
        }
        self.wake_on_events.on_change(apply);
    }

    /// Puts the live parameters into force.
    pub fn apply(&self, runs: &mut Runs) {
        runs.set_period(self.period.get());
        runs.set_wakes_on_events(self.wake_on_events.get());
        runs.ros().set_timeouts(Timeouts {
            server_wait: self.server_wait_timeout.get(),
            goal_ack: self.goal_ack_timeout.get(),
            cancel: self.cancel_timeout.get(),
        });
    }

    pub fn sources(&self) -> Sources {
        Sources {
            tree_file: self.tree_file.get(),
            tree_dirs: self.tree_dirs.get(),
            leaf_files: self.leaf_files.get(),
            code: self.hosts.code(),
        }
    }

    pub fn host_settings(&self) -> Settings {
        let timeout = Value::Int(self.ros_plugins_timeout.value as i64);
        self.hosts
            .settings(vec![("ros_plugins_timeout".into(), timeout)])
    }

    /// The ID of the tree that the parameters name, if they name one. Empty means the main tree.
    pub fn configured_tree(&self) -> Option<String> {
        Some(self.tree_id.get()).filter(|id| !id.is_empty() || !self.tree_file.get().is_empty())
    }
}

fn period(rate: &ParameterValue) -> Result<Duration, String> {
    number_within(rate, 0.001, 100_000.0, "Hz").map(|rate| Duration::from_secs_f64(rate.recip()))
}

fn on_finish(value: &ParameterValue) -> Result<OnFinish, String> {
    match text(value).as_deref() {
        Ok("exit") => Ok(OnFinish::Exit),
        Ok("stay") => Ok(OnFinish::Stay),
        Ok("repeat") => Ok(OnFinish::Repeat),
        _ => Err("exit, stay or repeat".into()),
    }
}

fn on_restart(value: &ParameterValue) -> Result<OnRestart, String> {
    match text(value).as_deref() {
        Ok("pause") => Ok(OnRestart::Pause),
        Ok("resume") => Ok(OnRestart::Resume),
        Ok("discard") => Ok(OnRestart::Discard),
        _ => Err("pause, resume or discard".into()),
    }
}
