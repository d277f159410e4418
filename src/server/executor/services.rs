//! `~/start`, `~/halt`, `~/pause`, `~/resume` and `~/reload`.

use super::{Executor, Origin, Runs, loading::Order};
use crate::{
    ros::{
        Reply, RosError, ServiceServer, ServiceType, fields,
        log::{log_error, log_info},
    },
    server::driver::{FirstTick, Phase, discard},
    value::{PortValue, Value},
};

/// How many calls may wait for the next reload.
const MOST_WAITING: usize = 1024;

type Handler = fn(&mut Executor, &mut Runs, Reply);

pub(super) fn offer(runs: &Runs) -> Result<Vec<ServiceServer>, RosError> {
    let trigger = ServiceType::load("std_srvs/srv/Trigger")?;
    let handlers: [(&str, Handler); 4] = [
        ("~/start", start),
        ("~/pause", |_, runs, reply| set_paused(runs, reply, true)),
        ("~/resume", |_, runs, reply| set_paused(runs, reply, false)),
        ("~/reload", reload),
    ];
    let serve = |(name, handler): (&str, Handler)| {
        let loop_handle = runs.loop_handle().clone();
        runs.ros().service_server(name, trigger, move |_, reply| {
            loop_handle.with(|executor, runs| handler(executor, runs, reply));
        })
    };
    let (ros, loop_handle) = (runs.ros().clone(), runs.loop_handle().clone());
    let on_halt = move |_, reply| {
        let (request, loop_handle) = (ros.request_halt(), loop_handle.clone());
        ros.tick_thread().defer_and_wait(move || {
            loop_handle.with(|executor, runs| halt(executor, runs, reply));
            drop(request);
        });
    };
    let halting = (runs.ros()).service_server_beside_ticks("~/halt", trigger, Box::new(on_halt));
    handlers.into_iter().map(serve).chain([halting]).collect()
}

pub(super) fn answer(
    runs: &Runs,
    reply: impl Into<Option<Reply>>,
    outcome: Result<String, String>,
) {
    let success = Value::Bool(outcome.is_ok());
    let (Ok(message) | Err(message)) = outcome;
    let response = fields([("success", success), ("message", message.into_value())]);
    if let Some(reply) = reply.into() {
        send(runs, reply, &response);
    }
}

pub(super) fn send(runs: &Runs, reply: Reply, response: &Value) {
    if let Err(error) = reply.send(response) {
        log_error!(runs.logger(), "cannot answer a service call: {error}");
    }
}

fn start(executor: &mut Executor, runs: &mut Runs, reply: Reply) {
    let refusal = match (
        executor.obstacle(runs),
        executor.parameters.configured_tree(),
    ) {
        (Some(obstacle), _) => obstacle,
        (None, None) => "there is no tree to run; set tree_file or tree_id",
        (None, Some(id)) => {
            return executor.request(runs, id, Origin::Service(Some(reply)), FirstTick::AtOnce);
        }
    };
    answer(runs, reply, Err(refusal.into()));
}

/// Succeeds with no tree too: the caller wants none to be running, and none is.
fn halt(executor: &mut Executor, runs: &mut Runs, reply: Reply) {
    let message = match executor.halt(runs) {
        true => "halted",
        false => "no tree was running",
    };
    runs.once_saved(move |runs| answer(runs, reply, Ok(message.into())));
}

fn set_paused(runs: &mut Runs, reply: Reply, is_paused: bool) {
    let done = if is_paused { "paused" } else { "resumed" };
    let outcome = match (runs.phase(), is_paused) {
        (Phase::Paused, true) => Ok("already paused"),
        (Phase::Paused, false) if runs.is_exiting() => Err("the node is shutting down"),
        (Phase::Running, false) => Ok("already running"),
        (Phase::Idle | Phase::Stopping, _) => Err("no tree is running"),
        _ => {
            runs.set_paused(is_paused);
            log_info!(runs.logger(), "{done}");
            Ok(done)
        }
    };
    let outcome = outcome.map(Into::into).map_err(Into::into);
    runs.once_saved(move |runs| answer(runs, reply, outcome));
}

/// A reload that is running may have read a file already, so later calls share the one after it.
fn reload(executor: &mut Executor, runs: &mut Runs, reply: Reply) {
    match &mut executor.next_reload {
        None => begin_reload(executor, runs, vec![reply]),
        Some(waiting) if waiting.len() < MOST_WAITING => waiting.push(reply),
        Some(_) => answer(runs, reply, Err("too many calls wait for a reload".into())),
    }
}

fn begin_reload(executor: &mut Executor, runs: &mut Runs, replies: Vec<Reply>) {
    executor.next_reload = Some(Vec::new());
    let order = Order {
        sources: executor.parameters.sources(),
        host_settings: executor.parameters.host_settings(),
        tree_id: executor.parameters.configured_tree(),
        known: None,
        replaced: Some(executor.library.clone()),
    };
    runs.in_background(executor.loading(runs, order), |executor, runs, loaded| {
        let outcome = match loaded.map(|loaded| discard(executor.take_loaded(runs, loaded))) {
            Ok(()) => Ok("reloaded; the next run uses the new files".into()),
            Err(problems) => Err(format!("not reloaded; the old trees stay\n{problems}")),
        };
        match &outcome {
            Ok(message) => log_info!(runs.logger(), "{message}"),
            Err(message) => log_error!(runs.logger(), "{message}"),
        }
        for reply in replies {
            answer(runs, reply, outcome.clone());
        }
        if let Some(waiting) = executor.next_reload.take().filter(|it| !it.is_empty()) {
            begin_reload(executor, runs, waiting);
        }
    });
}
