//! The `btx` program: one file for each command.

// These macros panic on a closed pipe, which `output` does not.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod bench;
mod check;
mod files;
mod graph;
mod log;
mod nodes;
mod options;
mod output;
mod policy;
mod replay;
mod schema;
mod signals;
mod sim;
mod test;
mod verify;

use std::{process::ExitCode, sync::OnceLock};

use clap::{Parser, Subcommand};

use crate::Extensions;

/// Those of the program that runs the commands.
static EXTENSIONS: OnceLock<Extensions> = OnceLock::new();

fn extensions() -> &'static Extensions {
    EXTENSIONS.get_or_init(Extensions::new)
}

impl Extensions {
    /// Runs one of `btx`'s commands, as the process's arguments say, and gives its exit status.
    pub fn run_btx(self) -> ExitCode {
        EXTENSIONS.get_or_init(|| self);
        main()
    }

    /// Runs the `bt_executor` node, and gives its exit status.
    #[cfg(feature = "ros")]
    pub fn run_executor(self) -> ExitCode {
        check_node_arguments(
            "bt_executor",
            "Runs behavior trees in a ROS 2 node. config/bt_executor.yaml lists its parameters.",
            "-p tree_file:=FILE [--params-file FILE]",
        );
        crate::server::run_executor_with(&self, |_, _| Ok(()))
    }

    /// Runs the `bt_navigator` node, and gives its exit status. Named sets are left out.
    #[cfg(feature = "ros")]
    pub fn run_navigator(self) -> ExitCode {
        check_node_arguments(
            "bt_navigator",
            "Stands in for Nav2's bt_navigator, and takes its parameters.",
            "--params-file FILE",
        );
        crate::server::run_navigator_with(&self, |_, _| Ok(()))
    }
}

/// Checks, tests and shows behavior trees without a robot.
#[derive(Parser)]
#[command(name = "btx", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    Sim(sim::Sim),
    Test(test::Test),
    Verify(verify::Verify),
    Nodes(nodes::Nodes),
    Schema(schema::Schema),
    Graph(graph::Draw),
    Policy(policy::Write),
    Bench(bench::Bench),
    Log(log::Log),
    Replay(replay::Replay),
}

/// Answers `--help` for a node's program, and refuses a word that ROS would ignore.
pub fn check_node_arguments(name: &'static str, about: &'static str, example: &str) {
    let own = std::env::args_os().take_while(|word| word != "--ros-args");
    clap::Command::new(name)
        .about(about)
        .version(env!("CARGO_PKG_VERSION"))
        .override_usage(format!("{name} --ros-args {example}"))
        .get_matches_from(own);
}

/// Runs `btx` with the process's arguments.
pub fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Check(command) => command.run(),
        Command::Sim(command) => command.run(),
        Command::Test(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Nodes(command) => command.run(),
        Command::Schema(command) => command.run(),
        Command::Graph(command) => command.run(),
        Command::Policy(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Log(command) => command.run(),
        Command::Replay(command) => command.run(),
    };
    outcome.unwrap_or_else(output::Refusal::report)
}
