//! Offers the actions and services that leaf files list under `serve`.

use std::{sync::Arc, time::Duration};

use super::{
    Executor, Runs,
    clients::{self, Interface},
};
use crate::{
    engine::Tree,
    ros::{ActionServer, Filled, RosError, Served, ServiceServer, leaves::Protocol, log::log_info},
    runtime::Ending,
    value::Value,
};

/// The servers that are on offer.
#[derive(Default)]
pub(super) struct Offers(Vec<Offer>);

struct Offer {
    served: Arc<Served>,
    action: Option<ActionServer>,
    _service: Option<ServiceServer>,
}

impl Offers {
    /// Offers what is new, and withdraws what has gone. No client may be waiting on the latter.
    pub fn update(&mut self, runs: &Runs, wanted: &[Arc<Served>]) -> Result<(), RosError> {
        self.0
            .retain(|offer| wanted.iter().any(|it| it.has_endpoint_of(&offer.served)));
        self.add(runs, wanted)
    }

    /// Offers what is new, under names that are free.
    pub fn add(&mut self, runs: &Runs, wanted: &[Arc<Served>]) -> Result<(), RosError> {
        for served in wanted {
            if self.0.iter().all(|offer| offer.served.name != served.name) {
                self.0.push(Offer::new(runs, served)?);
                log_info!(
                    runs.logger(),
                    "offering {:?} as {:?}",
                    served.tree_id,
                    served.name
                );
            }
        }
        Ok(())
    }

    pub fn have_unclaimed_results(&self) -> bool {
        let mut actions = self.0.iter().filter_map(|offer| offer.action.as_ref());
        actions.any(ActionServer::has_unclaimed_results)
    }
}

impl Offer {
    fn new(runs: &Runs, served: &Arc<Served>) -> Result<Self, RosError> {
        let first = served.clone();
        let newest = move |executor: &Executor| {
            let mut all = executor.library.served.iter();
            Some(all.find(|it| it.has_endpoint_of(&first))?.clone() as Arc<dyn Interface>)
        };
        let (mut action, mut service) = (None, None);
        match served.protocol {
            Some(Protocol::Action(kind)) => {
                action = Some(clients::offer_action(runs, &served.name, kind, newest)?);
            }
            Some(Protocol::Service(kind)) => {
                let (loop_handle, first) = (runs.loop_handle().clone(), served.clone());
                let on_request = move |request, reply| {
                    loop_handle.with(|executor, runs| {
                        let interface = newest(executor).unwrap_or_else(|| first.clone());
                        clients::on_call(executor, runs, interface, request, reply);
                    });
                };
                service = Some(runs.ros().service_server(&served.name, kind, on_request)?);
            }
            _ => {}
        }
        Ok(Self {
            served: served.clone(),
            action,
            _service: service,
        })
    }
}

impl Interface for Served {
    fn tree_id(&self, _: &Value) -> String {
        self.tree_id.clone()
    }

    fn preempts(&self) -> Option<&str> {
        self.preempts.then_some(&self.name)
    }

    fn give(&self, request: &Value, tree: &mut Tree) {
        tree.set(self.request_key(), request.clone());
    }

    fn key(&self, position: usize) -> Option<&str> {
        self.keys().nth(position)
    }

    fn feedback(&self, keys: &[Option<Value>], runs: &mut Runs) -> Option<Filled> {
        self.feedback(keys, now(runs))
    }

    fn result(
        &self,
        keys: &[Option<Value>],
        ending: Option<&Ending>,
        reason: &str,
        runs: &Runs,
    ) -> Filled {
        self.result(
            keys,
            (matches!(ending, Some(Ending::Succeeded)), reason),
            now(runs),
        )
    }
}

fn now(runs: &Runs) -> Duration {
    Duration::from_nanos(runs.ros().now().max(0) as u64)
}
