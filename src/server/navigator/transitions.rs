//! What each lifecycle transition does.

use super::{
    Navigator, Runs,
    goal::NavigatorKind,
    lifecycle::{State, Transition},
    setup::Setup,
    trees::Loaded,
};
use crate::ros::log::{log_error, log_info};
use crate::server::{Refusal, driver::Phase};

impl Navigator {
    /// Makes the transition of that label, if the present state has it.
    pub(super) fn request(&mut self, runs: &mut Runs, label: &str) {
        if let Some(transition) = self.lifecycle.begin(label) {
            self.perform(runs, transition);
        }
    }

    pub(super) fn perform(&mut self, runs: &mut Runs, transition: Transition) {
        match transition.state() {
            State::Configuring => {
                let setup = Setup::new(self, runs);
                let outcome = setup.map(|setup| self.setup = Some(setup));
                self.conclude(runs, transition, outcome);
            }
            State::Activating => self.load_default_trees(runs, transition),
            _ => {
                self.drop_waiting_goal(runs, "the navigator is no longer active");
                runs.halt();
                self.transition = Some(transition);
                self.finish_stopping(runs);
            }
        }
    }

    /// Ends a deactivation, a cleanup or a shutdown once the robot has stopped.
    pub(super) fn finish_stopping(&mut self, runs: &mut Runs) {
        let is_idle = runs.phase() == Phase::Idle;
        let Some(transition) = self.transition.take_if(|_| is_idle) else {
            return;
        };
        self.bond = None;
        // An exit leaves the servers up, for clients that have yet to fetch their results.
        if transition.state() != State::Deactivating && !runs.is_exiting() {
            self.setup = None;
            runs.ros().release_shared();
        }
        self.conclude(runs, transition, Ok(()));
    }

    /// Building the trees also makes their clients, which so are connected before the first goal.
    fn load_default_trees(&self, runs: &Runs, transition: Transition) {
        let servers = self.setup.iter().flat_map(|setup| &setup.servers);
        let loads: Vec<_> = servers
            .map(|server| (server.kind, server.trees.load_default()))
            .collect();
        let load_all = move || {
            let loaded = loads.into_iter().map(|(kind, load)| Ok((kind, load()?)));
            loaded.collect::<Result<Vec<_>, Refusal>>()
        };
        runs.in_background(load_all, |navigator, runs, loaded| {
            let outcome = loaded.and_then(|loaded| navigator.activate(runs, loaded));
            navigator.conclude(runs, transition, outcome);
        });
    }

    fn activate(
        &mut self,
        runs: &mut Runs,
        loaded: Vec<(NavigatorKind, Loaded)>,
    ) -> Result<(), Refusal> {
        let setup = self.setup.as_mut().filter(|_| !runs.is_exiting());
        let setup = setup.ok_or("the node is shutting down")?;
        // The first navigator's tree is shown last, and so stays in view.
        for (kind, loaded) in loaded.into_iter().rev() {
            if let Some(server) = setup.server_mut(kind) {
                let tree = server.trees.adopt(loaded, runs.logger());
                self.relay.direct_to(&server.observers);
                runs.show(tree.outline());
            }
        }
        self.bond = setup.bond.as_ref().map(|topic| topic.form()).transpose()?;
        Ok(())
    }

    fn conclude(&self, runs: &Runs, transition: Transition, outcome: Result<(), Refusal>) {
        let (logger, work) = (runs.logger(), transition.state().label());
        transition.finish(outcome.is_ok());
        match outcome {
            Ok(()) => log_info!(logger, "now {}", self.lifecycle.state().label()),
            Err(problem) => log_error!(logger, "{work} failed: {problem}"),
        }
    }
}
