//! `RosSubscribe` and `RosPublish`.

use serde_json::json;

use super::*;
use crate::support::wait_until;

const INT: &str = "std_msgs/msg/Int32";

fn watch(attributes: &str) -> String {
    format!(r#"<RosSubscribe topic_name="level" type="{INT}" {attributes}/>"#)
}

fn publish(attributes: &str) -> String {
    format!(r#"<RosPublish topic_name="out" type="{INT}" {attributes}/>"#)
}

#[test]
fn a_message_wakes_a_guard() {
    let graph = Graph::new();
    let body = format!(
        "<ReactiveFallback>{}{FOR_EVER}</ReactiveFallback>",
        watch("")
    );
    // The timer would not tick again before the test gave up.
    let (executor, probe) = (
        graph.executor(&body, json!({"tick_rate": 0.01})),
        graph.probe(),
    );
    let level = probe.topic("/level", INT);
    level.wait_for_subscriber();
    assert!(executor.is_running());
    level.publish(json!({"data": 1}));
    assert_eq!(executor.wait(), 0);
}

#[test]
fn a_best_effort_publisher_is_heard_unless_the_leaf_asks_for_reliable() {
    let graph = Graph::new();
    let body = format!(
        r#"<Sequence>{}<ScriptCondition code="level == 7"/>
           <Repeat num_cycles="-1"><Sequence><Inverter>{}</Inverter>{}<Sleep msec="50"/></Sequence></Repeat></Sequence>"#,
        until(&watch(r#"message.data="{level}""#)),
        watch(r#"qos.reliability="reliable" error="{why}""#),
        report("{why}"),
    );
    let (_executor, probe) = (graph.executor(&body, json!({})), graph.probe());
    let level = probe.topic_with_qos("/level", INT, json!({"best_effort": true}));
    level.publish_every(0.05, json!({"data": 7}));
    wait_for_report(
        &reports(&probe),
        "no message has come on `/level`: its publisher is best_effort",
    );
}

#[test]
fn an_earlier_message_is_only_heard_with_transient_local() {
    let graph = Graph::new();
    let probe = graph.probe();
    latched(&probe, "/level", INT).publish(json!({"data": 7}));
    // A process of its own: Cyclone gives what one subscription asks for to the others beside it.
    let asking = graph.executor(
        &until(&watch(r#"qos.durability="transient_local""#)),
        json!({}),
    );
    assert_eq!(asking.wait(), 0);
    let body = format!(
        r#"<Repeat num_cycles="-1"><Sequence><Inverter>{}</Inverter>{}<Sleep msec="50"/></Sequence></Repeat>"#,
        watch(r#"error="{why}""#),
        report("{why}"),
    );
    let _executor = graph.executor(&body, json!({}));
    wait_for_report(&reports(&probe), "needs the durability transient_local");
}

#[test]
fn a_message_ages_on_the_nodes_clock_and_a_jump_back_expires_it() {
    for (later, expires) in [(103, false), (106, true), (50, true)] {
        let graph = Graph::new();
        let guard = watch(r#"max_age="5" qos.durability="transient_local""#);
        let body = format!(
            "<Sequence>{}{}{}<ReactiveSequence>{guard}{}</ReactiveSequence></Sequence>",
            // Sleep keeps the tree's time, so its end shows that the clock has been heard.
            r#"<Sleep msec="1000"/>"#.to_owned() + &report("clock"),
            format_args!("<ReactiveFallback>{guard}{FOR_EVER}</ReactiveFallback>"),
            report("heard"),
            format_args!(
                r#"<ReactiveFallback><RosSubscribe topic_name="end" type="std_msgs/msg/Empty"
                     qos.durability="transient_local"/>{FOR_EVER}</ReactiveFallback>"#
            ),
        );
        let (executor, probe) = (
            graph.executor(&body, json!({"use_sim_time": true})),
            graph.probe(),
        );
        let (clock, reports) = (
            probe.topic("/clock", "rosgraph_msgs/msg/Clock"),
            reports(&probe),
        );
        let set_clock = |sec: u32, step: u32| {
            clock.publish(
                json!({"clock": {"sec": sec + step / 50, "nanosec": step % 50 * 20_000_000}}),
            );
        };
        clock.wait_for_subscriber();
        let mut steps = 0..;
        wait_until("the clock to be heard", || {
            set_clock(98, steps.next().unwrap().min(100));
            !reports.messages().is_empty()
        });
        clock.publish_every(0.02, json!({"clock": {"sec": 100}}));
        latched(&probe, "/level", INT).publish(json!({}));
        wait_for_report(&reports, "heard");
        let mut steps = 0..;
        wait_until("the verdict", || {
            let step = steps.next().unwrap();
            set_clock(later, step.min(40));
            if step == 40 && !expires {
                give_cue(&probe, "/end");
            }
            !executor.is_running()
        });
        assert_eq!(executor.wait(), i32::from(expires), "at {later} s");
        assert_eq!(executor.output().contains("more than 5 s old"), expires);
    }
}

#[test]
fn a_message_without_the_wanted_item_fails_the_leaf_and_writes_nothing() {
    let graph = Graph::new();
    let leaf = r#"<RosSubscribe topic_name="list" type="std_msgs/msg/Int32MultiArray" qos.durability="transient_local"
                    message.data.0="{first}" message.data.2="{third}" error="{why}"/>"#;
    let body = format!(
        r#"<Sequence><Script code="first := -1"/><Repeat num_cycles="-1"><Sequence>
             <Inverter>{leaf}</Inverter><ScriptCondition code="first == -1"/>{}<Sleep msec="50"/>
           </Sequence></Repeat></Sequence>"#,
        report("{why}")
    );
    let (_executor, probe) = (graph.executor(&body, json!({})), graph.probe());
    latched(&probe, "/list", "std_msgs/msg/Int32MultiArray").publish(json!({"data": [1, 2]}));
    wait_for_report(&reports(&probe), "`message.data.2`: a list has no item 2");
}

#[test]
fn what_a_short_tree_publishes_reaches_a_subscriber_that_it_waits_for() {
    let graph = Graph::new();
    let body = publish(r#"message.data="5" wait_for_subscribers="1""#);
    let (executor, probe) = (
        graph.executor(&body, patient(json!({"tick_rate": 0.01}))),
        graph.probe(),
    );
    probe.topic("/out", INT).wait_for_publisher();
    assert!(executor.is_running());
    let out = probe.subscribe("/out", INT);
    assert_eq!(executor.wait(), 0);
    assert_eq!(out.wait_for("the message", |_| true), json!({"data": 5}));
}

#[test]
fn nobody_need_listen_unless_the_leaf_says_so() {
    let graph = Graph::new();
    assert_eq!(graph.executor(&publish(""), json!({})).wait(), 0);
    let executor = graph.executor(
        &publish(r#"wait_for_subscribers="2" server_wait_timeout="0.1""#),
        json!({}),
    );
    assert_eq!(executor.wait(), 1);
    executor.wait_for_line("nothing was published on `/out`: only 0 of 2 subscribers appeared");
}

#[test]
fn a_name_can_come_from_a_key_and_is_remapped_within_the_namespace() {
    let graph = Graph::new();
    let body = format!(
        r#"<LoopString queue="a;~/b;old" value="{{topic}}">
             <RosPublish topic_name="{{topic}}" type="{INT}" qos.durability="transient_local" wait_for_subscribers="0"/>
           </LoopString>"#
    );
    let parameters = json!({"tree_file": graph.tree_file(&body), "on_finish": "stay"});
    let mut command = graph.node_command("bt_executor", &parameters);
    let _executor = Process::spawn(
        "bt_executor",
        command.args(["-r", "__ns:=/robot", "-r", "old:=new"]),
    );
    let probe = graph.probe();
    for topic in ["/robot/a", "/robot/bt_executor/b", "/robot/new"] {
        latched(&probe, topic, INT)
            .subscribe()
            .wait_for(topic, |_| true);
    }
}

#[test]
fn endless_new_names_do_not_pile_up_endpoints() {
    let graph = Graph::new();
    let names: Vec<_> = (0..200).map(|number| format!("t{number}")).collect();
    let body = format!(
        r#"<Sequence><LoopString queue="{}" value="{{topic}}">
             <RosPublish topic_name="{{topic}}" type="{INT}" wait_for_subscribers="0"/>
           </LoopString>{FOR_EVER}</Sequence>"#,
        names.join(";")
    );
    let (_executor, probe) = (graph.executor(&body, json!({})), graph.probe());
    wait_until("the last topic, without the first", || {
        let endpoints = probe.endpoints("/bt_executor").to_string();
        endpoints.contains("\"/t199\"") && !endpoints.contains("\"/t0\"")
    });
}

#[test]
fn five_hundred_leaves_share_their_endpoints_also_after_reloads() {
    let graph = Graph::new();
    let pair = watch("") + &publish("") + &watch("").replace("\"level", "\"/level");
    let body = format!("<Fallback>{FOR_EVER}{}</Fallback>", pair.repeat(250));
    let (_executor, probe) = (graph.executor(&body, json!({})), graph.probe());
    for order in ["halt", "reload", "reload", "start"] {
        probe.trigger(&format!("/bt_executor/{order}")).unwrap();
    }
    probe.topic("/level", INT).wait_for_subscriber();
    probe.topic("/out", INT).wait_for_publisher();
    let endpoints = probe.endpoints("/bt_executor").to_string();
    assert_eq!(
        ["\"/level\"", "\"/out\""].map(|name| endpoints.matches(name).count()),
        [1, 1]
    );
}
