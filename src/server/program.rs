//! A node's process: start-up, signals, spinning and the exit status.

use std::{error::Error, process::ExitCode, sync::Arc};

use rclrs::{
    Context, CreateBasicExecutor, Executor, InitOptions, SpinOptions, ToLogParams, log_error,
};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{
    arguments::Arguments,
    run_loop::{Host, LOG_PERIOD, Remote, RunLoop, Shared},
};
use crate::{
    ros::{Ros, RosError},
    runtime::background,
};

const INPUT_REFUSED: u8 = 2;

/// Why a node cannot start.
pub(super) type Refusal = Box<dyn Error + Send + Sync>;

/// Runs a node called `name` until its host makes it exit.
pub(super) fn run_program<H: Host>(
    name: &str,
    make_host: impl FnOnce(&mut RunLoop<H>) -> Result<H, Refusal>,
) -> ExitCode {
    match start(name, make_host) {
        Ok((executor, shared)) => spin(name, executor, &shared).into(),
        Err(refusal) => {
            eprintln!("{name} cannot start:\n{refusal}");
            INPUT_REFUSED.into()
        }
    }
}

fn start<H: Host>(
    name: &str,
    make_host: impl FnOnce(&mut RunLoop<H>) -> Result<H, Refusal>,
) -> Result<(Executor, Shared<H>), Refusal> {
    // Caught from here on, so that an early Ctrl-C is an orderly exit too.
    let signals = catch_signals()?;
    let words = std::env::args_os().map(|word| word.into_string());
    let words =
        (words.collect::<Result<_, _>>()).map_err(|word| format!("{word:?} is not UTF-8"))?;
    let arguments = Arguments::for_node(name, words)?;
    let context = Context::new(arguments.words, InitOptions::new()).map_err(RosError::from)?;
    let executor = context.create_basic_executor();
    let node = executor.create_node(name).map_err(RosError::from)?;
    let shared = Shared::new(Ros::new(node)?, Arc::clone(executor.commands()), make_host)?;
    for signal in signals {
        background()?.spawn(forward(signal, shared.remote()));
    }
    Ok((executor, shared))
}

fn catch_signals() -> Result<Vec<Signal>, Refusal> {
    let _inside = background()?.enter();
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ];
    Ok(kinds.into_iter().map(signal).collect::<Result<_, _>>()?)
}

/// A second signal does not cut the wait for goals short: under `ros2 launch` one Ctrl-C sends two.
async fn forward<H: Host>(mut signal: Signal, remote: Remote<H>) {
    if signal.recv().await.is_some() {
        remote.post(|host, runs| host.interrupted(runs));
    }
}

/// rclrs stops spinning at any error, such as a reply to a client that has gone. Goals may be in
/// flight then, so it has to go on.
fn spin<H: Host>(name: &str, mut executor: Executor, shared: &Shared<H>) -> u8 {
    loop {
        let errors = executor.spin(SpinOptions::default());
        if let Some(status) = shared.final_status() {
            return status;
        }
        for error in errors {
            log_error!(name.throttle(LOG_PERIOD), "{error}");
        }
    }
}
