//! Runs the real nodes beside their references, and prints one JSON object per row of figures.
//!
//! `cargo bench --bench ros [NAME...]`. The server and the references are this program too.

mod bare;
mod figures;
mod goals;
mod hosts;
mod kills;
mod load;
mod messages;
mod navigation;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../test/nav2/real.rs"]
mod real;
mod real_nav2;
mod server;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../test/nav2/stack.rs"]
mod stack;
mod state;
#[path = "../../test/support/mod.rs"]
mod support;
mod views;

use std::{env, error::Error, process::ExitCode};

use rclrs::{Context, CreateBasicExecutor, Executor, Node};

use support::{Graph, Process};

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

const BENCHMARKS: &[(&str, fn())] = &[
    ("sequence", goals::in_a_row),
    ("guard", goals::guarded),
    ("concurrent", goals::at_once),
    ("messages", messages::run),
    ("load", load::run),
    ("hosts", hosts::run),
    ("kill", kills::run),
    ("state", state::run),
    ("nav2", navigation::run),
    ("real-nav2-cost", real_nav2::cost),
    ("real-nav2-outages", real_nav2::outages),
    ("real-nav2-stranded", real_nav2::stranded),
    ("real-nav2-saturated", real_nav2::saturated),
    ("views", views::run),
];

/// Makes this program play a part in a benchmark, instead of running them.
const ROLE: &str = "BT_BENCH_ROLE";

fn main() -> ExitCode {
    let outcome = match env::var(ROLE).as_deref() {
        Ok(server::ROLE) => server::serve(),
        Ok(bare::LOOP) => bare::send_goals(),
        Ok(role @ (bare::LISTENER | bare::LOOKALIKE)) => bare::listen_like_the_navigator(role),
        _ => run_benchmarks(),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run_benchmarks() -> Fallible {
    // Cargo adds `--bench`.
    let wanted: Vec<String> = env::args().skip(1).filter(|it| it != "--bench").collect();
    let names: Vec<&str> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("`{unknown}` is none of {}", names.join(", ")).into());
    }
    for (name, benchmark) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            benchmark();
        }
    }
    Ok(())
}

fn start_role(graph: &Graph, role: &str) -> Process {
    let mut command = graph.command(env::current_exe().unwrap());
    Process::spawn(role, command.env(ROLE, role))
}

fn join_graph(name: &str) -> Fallible<(Executor, Node)> {
    let executor = Context::default_from_env()?.create_basic_executor();
    let node = executor.create_node(name)?;
    Ok((executor, node))
}
