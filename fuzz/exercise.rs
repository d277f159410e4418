//! What both fuzz targets do with a tree file.

use std::{hint::black_box, sync::LazyLock, time::Duration};

use bt_executor::{Project, Registry};

static NODES: LazyLock<Registry> = LazyLock::new(Registry::new);

/// Parses, lints, builds and ticks it, and renders what is wrong with it.
pub fn exercise(xml: &str) {
    let project = match Project::parse("fuzz.xml", xml) {
        Ok(project) => project,
        Err(problems) => return drop(black_box(problems.to_string())),
    };
    black_box(project.lint(&NODES, |_| false).to_string());
    let Ok(mut tree) = project.build(&NODES, None) else {
        return;
    };
    for second in 0..3 {
        if let Err(fault) = tree.tick(Duration::from_secs(second)) {
            // The engine catches a node's panic, but the fuzzer's panic hook aborts first.
            black_box(fault.to_string());
        }
    }
    black_box(tree.halt().is_ok());
}
