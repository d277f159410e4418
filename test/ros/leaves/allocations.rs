//! A steady tick of the ROS leaves allocates nothing.

use bt_executor::{Cx, Decorator, Node, State, Tick};
use serde_json::json;

use super::*;
use crate::support::has_packages;

const AS_EXECUTOR: &str = "BT_EXECUTOR_TEST_AS_EXECUTOR";
const LEAVES: &str = "
version: 1
leaves:
  Count:
    action: test_msgs/action/Fibonacci
    name: count
    inputs: {order: {type: int, optional: true}}
    goal: {order: order}
    resend: true
  IsHigh:
    subscribe: std_msgs/msg/Int32
    name: level
    qos: {durability: transient_local}
    inputs: {age: {type: double, optional: true}}
    outputs: {level: int}
    max_age: age
    on_message: level := message.data
    success_if: message.data > 1
";

/// Prints a line each time that its child has been ticked 100 times in a row without allocating.
struct Counted(u32);

impl Decorator for Counted {
    fn tick(&mut self, _: State, child: &mut Node, cx: &mut Cx) -> Tick {
        let mut status = None;
        let counted = allocation_counter::measure(|| status = Some(child.tick(cx)));
        self.0 = if counted.count_total == 0 {
            self.0 + 1
        } else {
            0
        };
        if self.0 == 100 {
            self.0 = 0;
            println!("100 steady ticks");
        }
        status.unwrap()
    }
}

#[test]
fn a_steady_tick_of_every_ros_leaf_allocates_nothing() {
    if std::env::var_os(AS_EXECUTOR).is_some() {
        bt_executor::run(|nodes, _| {
            nodes.decorator("Counted", |()| Counted(0));
            Ok(())
        });
        return;
    }
    if !has_packages(&["test_msgs"]) {
        return;
    }
    let graph = Graph::new();
    let (echo, probe) = (Echo::start(&graph), graph.probe());
    echo.serve(
        "service",
        "ask",
        "std_srvs/srv/SetBool",
        json!({"hold": true}),
    );
    echo.serve(
        "action",
        "count",
        "test_msgs/action/Fibonacci",
        json!({"hold": true}),
    );
    echo.serve("service", "may", "std_srvs/srv/Trigger", json!({}));
    latched(&probe, "/level", "std_msgs/msg/Int32").publish(json!({"data": 2}));
    let level = r#"<RosSubscribe topic_name="level" type="std_msgs/msg/Int32" qos.durability="transient_local"
                     max_age="1000" message="{all}" message.data="{level}" error="{fine}"/>"#;
    let body = format!(
        r#"<Sequence><Script code="x := 0.0; order := 5"/>{}<Counted><ReactiveSequence>
             {level}<IsHigh level="{{level}}"/>
             <Inverter><RosSubscribe topic_name="silent" type="std_msgs/msg/Empty" error="{{why}}"/></Inverter>
             <RosService service_name="may" type="std_srvs/srv/Trigger" period="1000" response="{{may}}"/>
             <Script code="x += 0.5"/>
             <RosPublish topic_name="speed" type="geometry_msgs/msg/TwistStamped" wait_for_subscribers="0"
                         message.header.frame_id="base" message.twist.linear.x="{{x}}"/>
             <Parallel success_count="4">
               <RosWaitMessage topic_name="silent" type="std_msgs/msg/Empty" queued="true"/>
               <RosService service_name="ask" type="std_srvs/srv/SetBool"/>
               <RosAction action_name="count" type="test_msgs/action/Fibonacci" goal.order="{{order}}"
                          resend="true" feedback.sequence="{{sequence}}"/>
               <Count/>
             </Parallel>
           </ReactiveSequence></Counted></Sequence>"#,
        until(level)
    );
    let parameters = json!({"tree_file": graph.tree_file(&body), "leaf_files": [graph.file("leaves.yaml", LEAVES)]});
    let plain = graph.node_command("bt_executor", &patient(parameters));
    let mut command = graph.command(std::env::current_exe().unwrap());
    let test = std::thread::current().name().unwrap().to_owned();
    command
        .args(["--exact", "--nocapture", &test, "--"])
        .args(plain.get_args());
    let executor = Process::spawn("bt_executor", command.env(AS_EXECUTOR, "1"));
    echo.got(4);
    let before = executor.output().matches("steady ticks").count();
    executor.wait_for_lines("steady ticks", before + 2);
}
