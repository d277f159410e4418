//! `btx bench`.

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use super::{
    options::{TreeOptions, offer_tree_id},
    output::{self, Outcome, Refusal, TextOrJson},
};
use crate::{
    engine::{Cause, Tree},
    source::Diagnostics,
};

/// How far the tree's clock moves with each tick.
const TICK_PERIOD: Duration = Duration::from_millis(10);
const DEFAULT_LENGTH: Duration = Duration::from_secs(1);
/// The time of the fastest of these is reported.
const LOADS: usize = 5;
const FAULT: u8 = 3;

/// Measure the time to load a tree and to tick it
#[derive(clap::Args)]
pub(super) struct Bench {
    #[command(flatten)]
    tree: TreeOptions,
    /// Tick exactly this often, instead of for about a second
    #[arg(long, value_name = "N")]
    ticks: Option<u64>,
    /// How to write the result
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
}

impl Bench {
    pub fn run(self) -> Outcome {
        let as_json = self.format == TextOrJson::Json;
        let (mut tree, load_time) = self
            .fastest_load()
            .map_err(|problems| Refusal::from(problems).also_as_json(as_json))?;
        output::warn(tree.warnings());
        let mut ticks = 0;
        let start = Instant::now();
        let fault = self.tick(&mut tree, &mut ticks).err();
        let ns_per_tick = start.elapsed().as_nanos() as f64 / ticks.max(1) as f64;
        let nodes = tree.outline().nodes.len();
        if as_json {
            output::print_json(&serde_json::json!({
                "nodes": nodes,
                "load_ns": load_time.as_nanos() as u64,
                "ticks": ticks,
                "ns_per_tick": ns_per_tick,
                "fault": fault.as_ref().map(Cause::to_string),
            }))?;
        } else {
            output::print(format_args!(
                "{nodes} nodes loaded in {load_time:.2?}\n{ticks} ticks at {ns_per_tick:.0} ns each\n"
            ))?;
        }
        Ok(fault.map_or(ExitCode::SUCCESS, |fault| {
            output::note(format_args!("fault: {fault}"));
            ExitCode::from(FAULT)
        }))
    }

    fn fastest_load(&self) -> Result<(Tree, Duration), Diagnostics> {
        let mut fastest = Duration::MAX;
        for _ in 1..LOADS {
            fastest = fastest.min(self.load()?.1);
        }
        self.load().map(|(tree, time)| (tree, time.min(fastest)))
    }

    /// The time covers reading, parsing and building, but not registering the nodes.
    fn load(&self) -> Result<(Tree, Duration), Diagnostics> {
        let mut registry = self.tree.nodes.registry()?;
        let start = Instant::now();
        let project = self.tree.project(&mut registry)?;
        let tree = project
            .build(&registry, self.tree.tree_id.as_deref())
            .map_err(offer_tree_id)?;
        Ok((tree, start.elapsed()))
    }

    /// A tree that ends starts again with the next tick.
    fn tick(&self, tree: &mut Tree, done: &mut u64) -> Result<(), Cause> {
        let (start, mut now) = (Instant::now(), Duration::ZERO);
        // Doubling batches keep the reading of the clock out of the measurement.
        let mut goal = self.ticks.unwrap_or(1);
        while *done < goal {
            tree.tick(now)?;
            now += TICK_PERIOD;
            *done += 1;
            if *done == goal && self.ticks.is_none() && start.elapsed() < DEFAULT_LENGTH / 2 {
                goal *= 2;
            }
        }
        Ok(())
    }
}
