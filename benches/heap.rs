//! Prints, as JSON, what a tree file takes from the heap: once loaded, and in a steady tick.

use std::{error::Error, time::Duration};

use bt_executor::{Project, Registry};

const WARM_UP_TICKS: u32 = 120;
const TICKS: u32 = 120;
const PERIOD: Duration = Duration::from_millis(10);
/// What glibc adds to a block on average. The peer's figure comes from glibc, and so includes it.
const BLOCK_OVERHEAD: i64 = 16;

fn main() -> Result<(), Box<dyn Error>> {
    for file in std::env::args().skip(1).filter(|word| word != "--bench") {
        let registry = Registry::new();
        let mut loaded = None;
        let load = allocation_counter::measure(|| {
            loaded = Some(Project::read(&file).and_then(|project| project.build(&registry, None)));
        });
        let mut tree = loaded.ok_or("not loaded")??;
        let mut tick = |number| tree.tick(PERIOD * number).map(drop);
        (0..WARM_UP_TICKS).try_for_each(&mut tick)?;
        let mut ticked = Ok(());
        let ticks = allocation_counter::measure(|| {
            ticked = (WARM_UP_TICKS..WARM_UP_TICKS + TICKS).try_for_each(&mut tick);
        });
        ticked?;
        let report = serde_json::json!({
            "bytes": load.bytes_current + load.count_current * BLOCK_OVERHEAD,
            "allocations_per_tick": ticks.count_total as f64 / f64::from(TICKS),
        });
        println!("{report}");
    }
    Ok(())
}
