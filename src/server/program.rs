//! A node's process: start-up, signals, spinning and the exit status.

use std::{
    io,
    process::ExitCode,
    sync::{Arc, LazyLock},
};

use rclrs::{Context, InitOptions};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;

use super::{
    Refusal, arguments,
    driver::{Driver, LoopHandle, Program, Shared},
    parameter::{Events, declare, flag},
    sim_time,
};
use crate::{
    ros::{
        Guardian, NodeProcess, Ros, RosError, arguments::CommandLine, ask_for_short_slices,
        check_distribution, guard_if_asked,
    },
    runtime::{BoxedFuture, background},
};

const INPUT_REFUSED: u8 = 2;

/// Runs a node called `name` until its program makes it exit. It also takes the parameters of
/// the nodes whose names are its own with one of the `suffixes`.
pub(super) fn run_program<H: Program>(
    name: &str,
    suffixes: &[&str],
    make_program: impl FnOnce(&mut Driver<H>) -> Result<H, Refusal>,
) -> ExitCode {
    match run(name, suffixes, make_program) {
        Ok(status) => status.into(),
        Err(refusal) => {
            eprintln!("{name} cannot start:\n{refusal}");
            INPUT_REFUSED.into()
        }
    }
}

fn run<H: Program>(
    name: &str,
    suffixes: &[&str],
    make_program: impl FnOnce(&mut Driver<H>) -> Result<H, Refusal>,
) -> Result<u8, Refusal> {
    // Caught from here on, so that an early Ctrl-C is an orderly exit too.
    let signals = catch_signals()?;
    background()?;
    // The background's threads keep the usual ones, and the middleware's get these too.
    ask_for_short_slices();
    crate::nav2::enable_connections();
    let line = command_line(name)?;
    if let Some(status) = guard_if_asked(&line.for_other_nodes()) {
        return status;
    }
    let arguments = arguments::take(&line, suffixes)?;
    let context = Context::new(arguments, InitOptions::new()).map_err(RosError::from)?;
    let mut node = NodeProcess::start(&context, &|executor| executor.create_node(name))?;
    let ros = node.ros().clone();
    let (mut guardian, mut parameter, mut sim_time) = (None, None, None);
    let events = Events::start(&ros);
    let shared = Shared::new(ros.clone(), Arc::clone(node.commands()), |runs| {
        ros.set_arguments(&line.for_context())?;
        sim_time = Some(sim_time::declare(runs)?);
        let about = "Whether a second process cancels the goals if this one is killed";
        if parameter
            .insert(declare("guardian", true, flag, about).fixed(ros.node())?)
            .value
        {
            ros.set_guardian(
                guardian
                    .insert(Guardian::new(ros.node().logger().clone())?)
                    .clone(),
            );
        }
        make_program(runs)
    });
    let status = shared.and_then(|shared| {
        // Dropping the set ends its tasks, which hold the node.
        let mut forwarders = JoinSet::new();
        for signal in signals {
            let forward: BoxedFuture = Box::pin(forward(signal, ros.clone(), shared.loop_handle()));
            forwarders.spawn_on(forward, signal_runtime()?.handle());
        }
        // A user's own code can stop the spinning too.
        loop {
            node.spin();
            if let Some(status) = shared.final_status() {
                node.stop_ticking();
                return Ok(status);
            }
        }
    });
    guardian.iter().for_each(|it| it.dismiss());
    drop((parameter, sim_time, events, ros, context));
    node.close(*status.as_ref().unwrap_or(&INPUT_REFUSED));
    guardian.iter().for_each(|it| it.wait_for_exit());
    status
}

fn command_line(name: &str) -> Result<CommandLine, Refusal> {
    let words = std::env::args_os().skip(1).map(|word| word.into_string());
    let words: Vec<_> =
        (words.collect::<Result<_, _>>()).map_err(|word| format!("{word:?} is not UTF-8"))?;
    check_distribution()?;
    Ok(CommandLine::read(name, &words)?)
}

/// Not the runtime of `async` actions, which could block all its threads.
fn signal_runtime() -> Result<&'static Runtime, &'static io::Error> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("bt-signals")
            .enable_io()
            .build()
    });
    RUNTIME.as_ref()
}

fn catch_signals() -> Result<Vec<Signal>, Refusal> {
    let _inside = signal_runtime()?.enter();
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ];
    Ok(kinds.into_iter().map(signal).collect::<Result<_, _>>()?)
}

/// A second signal does not cut the wait for goals short: under `ros2 launch` one Ctrl-C sends two.
async fn forward<H: Program>(mut signal: Signal, ros: Ros, loop_handle: LoopHandle<H>) {
    if signal.recv().await.is_some() {
        let halt = ros.request_halt();
        loop_handle.post(move |program, runs| {
            program.interrupted(runs);
            drop(halt);
        });
    }
}
