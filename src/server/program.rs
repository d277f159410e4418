//! A node's process: start-up, signals, spinning and the exit status.

use std::{
    error::Error,
    process::ExitCode,
    sync::Arc,
    time::{Duration, Instant},
};

use rclrs::{
    Context, CreateBasicExecutor, Executor, InitOptions, SpinOptions, ToLogParams, log_error,
};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;

use super::{
    arguments::Arguments,
    driver::{Driver, LOG_PERIOD, LoopHandle, Program, Shared},
};
use crate::{
    ros::{Ros, RosError},
    runtime::background,
};

const INPUT_REFUSED: u8 = 2;

/// Why a node cannot start.
pub(super) type Refusal = Box<dyn Error + Send + Sync>;

/// Runs a node called `name` until its program makes it exit.
pub(super) fn run_program<H: Program>(
    name: &str,
    make_program: impl FnOnce(&mut Driver<H>) -> Result<H, Refusal>,
) -> ExitCode {
    match run(name, make_program) {
        Ok(status) => status.into(),
        Err(refusal) => {
            eprintln!("{name} cannot start:\n{refusal}");
            INPUT_REFUSED.into()
        }
    }
}

fn run<H: Program>(
    name: &str,
    make_program: impl FnOnce(&mut Driver<H>) -> Result<H, Refusal>,
) -> Result<u8, Refusal> {
    // Caught from here on, so that an early Ctrl-C is an orderly exit too.
    let signals = catch_signals()?;
    let words = std::env::args_os().map(|word| word.into_string());
    let words =
        (words.collect::<Result<_, _>>()).map_err(|word| format!("{word:?} is not UTF-8"))?;
    let arguments = Arguments::for_node(name, words)?;
    let context = Context::new(arguments.words, InitOptions::new()).map_err(RosError::from)?;
    let mut executor = context.create_basic_executor();
    let node = executor.create_node(name).map_err(RosError::from)?;
    let ros = Ros::new(node)?;
    let shared = Shared::new(ros.clone(), Arc::clone(executor.commands()), make_program);
    let status = shared.and_then(|shared| {
        // Dropping the set ends its tasks, which hold the node.
        let mut forwarders = JoinSet::new();
        for signal in signals {
            forwarders.spawn_on(
                forward(signal, shared.loop_handle()),
                background()?.handle(),
            );
        }
        Ok(spin(name, &mut executor, &shared))
    });
    close(ros, executor);
    status
}

/// Ends the node before the process. Fast DDS frees its state at exit, and crashes now and then if
/// a node's threads are still using it.
fn close(ros: Ros, executor: Executor) {
    /// A user's own node may hold on to it for good.
    const PATIENCE: Duration = Duration::from_secs(1);
    let began = Instant::now();
    // This thread has to be the last holder, or the process could exit while another is at it.
    while !ros.wind_down() && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
    drop((ros, executor));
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
async fn forward<H: Program>(mut signal: Signal, loop_handle: LoopHandle<H>) {
    if signal.recv().await.is_some() {
        loop_handle.post(|program, runs| program.interrupted(runs));
    }
}

/// rclrs stops spinning at any error, such as a reply to a client that has gone. Goals may be in
/// flight then, so it has to go on.
fn spin<H: Program>(name: &str, executor: &mut Executor, shared: &Shared<H>) -> u8 {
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
