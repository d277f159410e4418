//! The ROS nodes: one run loop, and the programs that decide what it runs.

mod arguments;
mod diagnostics;
mod driver;
mod events;
mod executor;
mod hosts;
mod library;
mod navigator;
mod parameter;
mod program;
mod sim_time;
mod transition_log;
mod views;

pub use executor::run;
pub use navigator::run_navigator;
pub(crate) use {executor::run_executor_with, navigator::run_navigator_with};

/// Why a node cannot start.
type Refusal = Box<dyn std::error::Error + Send + Sync>;
