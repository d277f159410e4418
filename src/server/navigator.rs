//! The `bt_navigator` node: Nav2's navigator, on the executor's run loop.

mod blackboard;
mod bond;
mod feedback;
mod goal;
mod lifecycle;
mod message;
mod navigation;
mod parameters;
mod plugins;
mod preemption;
mod relay;
mod setup;
mod transitions;
mod tree_log;
mod trees;

use std::{error::Error, process::ExitCode, sync::Arc};

use self::{
    bond::Bond,
    goal::Goal,
    lifecycle::{Lifecycle, Transition},
    navigation::Waiting,
    parameters::Parameters,
    preemption::Preemption,
    relay::Relay,
    setup::Setup,
};
use super::{
    Refusal,
    driver::{Driver, Program},
    program::run_program,
    views::Views,
};
use crate::{
    engine::{Registry, Tree},
    extensions::Extensions,
    ros::{Ros, ServiceServer, log::log_info},
    runtime::Ending,
};

/// Runs the `bt_navigator` node with your own nodes added, and gives its exit status.
///
/// `register` works as it does for [`run`](super::run).
pub fn run_navigator(
    register: impl FnOnce(&mut Registry, &Ros) -> Result<(), Box<dyn Error + Send + Sync>>,
) -> ExitCode {
    run_navigator_with(&Extensions::new(), register)
}

pub(crate) fn run_navigator_with(
    extensions: &Extensions,
    register: impl FnOnce(&mut Registry, &Ros) -> Result<(), Refusal>,
) -> ExitCode {
    run_program("bt_navigator", &crate::nav2::CLIENT_NODES, |runs| {
        Navigator::new(runs, extensions, register)
    })
}

type Runs = Driver<Navigator>;

struct Navigator {
    parameters: Parameters,
    /// Every node but Nav2's, which each configuration adds for itself.
    registry: Registry,
    lifecycle: Arc<Lifecycle>,
    /// A transition that waits for the robot to stop.
    transition: Option<Transition>,
    /// From configure to cleanup.
    setup: Option<Setup>,
    /// From activate to deactivate.
    bond: Option<Bond>,
    waiting: Option<Waiting>,
    running: Option<Goal>,
    /// The goal whose tree has ended, and its error code.
    stopping: Option<(Goal, goal::TreeError)>,
    preemption: Preemption,
    relay: Relay,
    _services: Vec<ServiceServer>,
    views: Views,
}

impl Navigator {
    fn new(
        runs: &mut Runs,
        extensions: &Extensions,
        register: impl FnOnce(&mut Registry, &Ros) -> Result<(), Refusal>,
    ) -> Result<Self, Refusal> {
        let parameters = Parameters::declare(runs.ros().node())?;
        let mut registry = extensions.registry(&[], Some(runs.ros()))?;
        runs.add_observers_of(extensions);
        register(&mut registry, runs.ros())?;
        let (preemption, relay) = (Preemption::default(), Relay::default());
        runs.add_observer(preemption.clone());
        runs.add_observer(relay.clone());
        // A client that waits for its result gains nothing from a dead server's cancel timeout.
        runs.ros().skip_silent_servers(true);
        let lifecycle = Lifecycle::new(runs.ros())?;
        let loop_handle = runs.loop_handle().clone();
        let _services = lifecycle.serve(move |transition| {
            loop_handle.with(|navigator, runs| navigator.perform(runs, transition));
        })?;
        if parameters.autostart_node.value {
            runs.loop_handle().post(|navigator, runs| {
                navigator.request(runs, "configure");
                navigator.request(runs, "activate");
            });
        } else {
            log_info!(runs.logger(), "waiting for a lifecycle manager");
        }
        Ok(Self {
            views: Views::attach(runs)?,
            transition: None,
            setup: None,
            bond: None,
            waiting: None,
            running: None,
            stopping: None,
            parameters,
            registry,
            lifecycle,
            preemption,
            relay,
            _services,
        })
    }
}

impl Program for Navigator {
    fn ticked(&mut self, runs: &mut Runs) {
        self.send_feedback(runs);
    }

    fn ended(&mut self, runs: &mut Runs, ending: &Ending, tree: &Tree) {
        self.end_navigation(runs, ending, tree);
    }

    fn settled(&mut self, runs: &mut Runs, ending: Ending) {
        if let Some((goal, error)) = self.stopping.take() {
            goal.finish(runs, &ending, &error);
        }
        self.finish_stopping(runs);
        self.proceed(runs);
    }

    fn interrupted(&mut self, runs: &mut Runs) {
        log_info!(runs.logger(), "interrupted by a signal");
        runs.ros().skip_silent_servers(false);
        runs.interrupt(self.running.is_some());
        self.request(runs, "shutdown");
    }

    fn owes_results(&self) -> bool {
        self.setup.as_ref().is_some_and(Setup::owes_results)
    }
}
