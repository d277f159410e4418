//! What a large message costs: by what is read of it, and not by its size or its type.

use std::{thread::sleep, time::Duration};

use serde_json::json;

use crate::{
    figures::{Row, cpu_percent, peak_megabytes},
    support::{Graph, Talker},
};

const GRID: &str = "nav_msgs/msg/OccupancyGrid";
const IMAGE: &str = "sensor_msgs/msg/Image";
const CELLS: usize = 4000 * 4000;
const MESSAGES: u32 = 10;

pub fn run() {
    one_field();
    the_same_map_twice();
}

fn watching(type_name: &str, outputs: &str) -> String {
    let leaf = format!(r#"<RosSubscribe topic_name="big" type="{type_name}" {outputs}/>"#);
    format!(
        "<KeepRunningUntilFailure><ForceSuccess>{leaf}</ForceSuccess></KeepRunningUntilFailure>"
    )
}

fn one_field() {
    let (grid, image) = (
        at_one_hertz(
            GRID,
            "info.width",
            |width| json!({"info": {"width": width}}),
        ),
        at_one_hertz(IMAGE, "width", |width| json!({"width": width})),
    );
    let describe = |(cpu, memory): (f64, f64)| format!("{cpu:.1}% of a core, {memory:.0} MB");
    let (cpu, memory) = (grid.0 / image.0, grid.1 / image.1);
    Row {
        what: "One field of a 16 MB OccupancyGrid at 1 Hz: CPU, peak memory".into(),
        ours: describe(grid),
        reference: format!("an Image: {}", describe(image)),
        ratio: format!("{cpu:.2}x, {memory:.2}x"),
        target: "at most 2x",
        met: Some(cpu <= 2.0 && memory <= 2.0),
    }
    .print();
}

/// The node's share of a core, and its peak memory.
fn at_one_hertz(type_name: &str, field: &str, message: fn(u32) -> serde_json::Value) -> (f64, f64) {
    let graph = Graph::new();
    let guard = watching(type_name, &format!(r#"message.{field}="{{width}}""#));
    let body = format!(
        r#"<Sequence><Script code="width := 0"/><Parallel success_count="1">{guard}
             <WaitUntil><ScriptCondition code="width == {}"/></WaitUntil>
           </Parallel></Sequence>"#,
        MESSAGES + 1
    );
    let executor = graph.executor(&body, json!({}));
    let talker = Talker::start(&graph, "/big", type_name);
    let [cpu] = cpu_percent([&executor], || {
        for width in 1..=MESSAGES {
            talker.picture(message(width), CELLS);
            sleep(Duration::from_secs(1));
        }
    });
    let memory = peak_megabytes(&executor);
    // They come in order, so this shows that the node has been receiving them.
    talker.picture(message(MESSAGES + 1), CELLS);
    assert_eq!(executor.wait(), 0);
    (cpu, memory)
}

fn the_same_map_twice() {
    let graph = Graph::new();
    let outputs = r#"message.header="{header}" message.data="{cells}""#;
    let executor = graph.executor(&watching(GRID, outputs), json!({}));
    let talker = Talker::start(&graph, "/big", GRID);
    let [once, twice] = [1, 2].map(|second| {
        talker.picture(json!({"header": {"stamp": {"sec": second}}}), CELLS / 4);
        sleep(Duration::from_secs(2));
        cpu_percent([&executor], || sleep(Duration::from_secs(4)))[0]
    });
    Row {
        what: "Ticks at 100 Hz after the same 4 MB map has come twice: CPU".into(),
        ours: format!("{twice:.2}% of a core"),
        reference: format!("after it came once: {once:.2}%"),
        ratio: format!("{:.2}x", twice / once),
        target: "at most 1.5x",
        met: Some(twice <= 1.5 * once),
    }
    .print();
}
