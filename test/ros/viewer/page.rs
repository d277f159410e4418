//! The page in headless Chromium, watching live runs.

use std::fs;

use serde_json::{Value, json};

use super::{free_address, watched};
use crate::support::{Browser, Graph, Process, Signal, has_packages, tree_xml, wait_until};

pub const GUARDED: &str = r#"<ReactiveSequence name="guarded">
    <ScriptCondition name="door shut" code="shut"/>
    <Sleep name="long job" msec="{wait}"/>
  </ReactiveSequence>"#;

pub fn open(graph: &Graph, body: &str, parameters: Value) -> Option<(Process, Browser)> {
    let (executor, address) = watched(graph, body, parameters);
    let mut browser = Browser::open(&format!("http://{address}/"))?;
    browser.wait_for_text("#link", "Live");
    Some((executor, browser))
}

/// Where in the window a node is drawn, as a part of its width from its left edge.
pub fn place_of(browser: &mut Browser, name: &str, part: f64) -> [f64; 2] {
    let place = browser.evaluate(&format!(
        "{{ const node = page.tree.nodes.find((node) => node.name === {}), {{ x, y, scale }} = stage.camera;
            [x + (node.x + node.width * {part}) * scale, y + node.y * scale + $('tree').getBoundingClientRect().y] }}",
        json!(name)
    ));
    serde_json::from_value(place).unwrap()
}

/// Checks a pixel of a node's card against a colour of the style sheet.
#[track_caller]
fn assert_painted(browser: &mut Browser, name: &str, colour: &str) {
    let [x, y] = place_of(browser, name, 0.96);
    let colours = browser.evaluate(&format!(
        "{{ const pixel = $('tree').getContext('2d').getImageData({x}, {y} - $('tree').getBoundingClientRect().y, 1, 1);
            ['#' + [...pixel.data.slice(0, 3)].map((part) => part.toString(16).padStart(2, 0)).join(''), palette()('{colour}')] }}"
    ));
    assert_eq!(colours[0], colours[1], "{name} is not {colour}");
}

#[test]
fn a_node_runs_and_is_halted_and_the_timeline_goes_back_to_before_the_failure() {
    let graph = Graph::new();
    let parameters =
        json!({"autostart": false, "blackboard.shut": true, "blackboard.wait": 9_000_000});
    let Some((_executor, mut browser)) = open(&graph, GUARDED, parameters) else {
        return;
    };
    let job = place_of(&mut browser, "long job", 0.5);
    browser.drag(job, job);
    browser.wait_for_text("#node", "long job IDLE");

    let probe = graph.probe();
    probe.trigger("/bt_executor/start").unwrap();
    browser.wait_for_text("#node", "long job RUNNING");
    assert_painted(&mut browser, "long job", "running-fill");
    let panel = browser.text("#node");
    assert!(panel.contains("msec{wait}9000000"), "{panel}");
    assert!(
        panel.contains(r#"tree0.xml:3 <Sleep name="long job""#),
        "{panel}"
    );

    let open_door = probe.set_parameter("/bt_executor", "blackboard.shut", json!(false));
    open_door.unwrap();
    browser.wait_for_text("#heading", "FAILURE");
    browser.wait_for_text("#node", "long job HALTED");
    assert_painted(&mut browser, "long job", "halted-fill");
    assert_painted(&mut browser, "door shut", "failure-fill");
    browser.wait_for_text("#failure .reason", "its script is false");
    browser.wait_for_text("#failure .path", "guarded › door shut");
    browser.wait_for_text("#blackboard", "shutfalse");

    browser.click("#back-to-failure");
    browser.wait_for_text("#node", "door shut FAILURE");
    browser.click("#back");
    browser.wait_for_text("#node", "door shut SUCCESS");
    assert_painted(&mut browser, "long job", "running-fill");
    browser.wait_for_text("#blackboard", "shuttrue");
    browser.click("#latest");
    browser.wait_for_text("#node", "door shut FAILURE");
    browser.click("#scrub");
    browser.wait_for_text("#heading", "looking back");

    let mut outside = browser.requests.iter();
    assert!(outside.all(|url| url.starts_with("http://127.0.0.1:") || url == "data:,"));
}

#[test]
fn a_goal_shows_its_state_and_feedback_and_a_message_unfolds() {
    if !has_packages(&["patrol_msgs"]) {
        return;
    }
    let graph = Graph::new();
    let _robot = graph.python("examples/patrol/robot.py", &[]);
    let body = r#"<RosAction name="drive" action_name="drive" type="patrol_msgs/action/Drive"
        goal.place="far" goal.x="100000" feedback="{progress}" server_wait_timeout="60"
        goal_ack_timeout="60"/>"#;
    let Some((_executor, mut browser)) = open(&graph, body, json!({})) else {
        return;
    };
    browser.wait_for_text(
        "#node",
        "feedbackpatrol_msgs/action/Drive_Feedback distance",
    );
    browser.wait_for_text("#node", "stateexecuting");
    browser.wait_for_text(
        "#node",
        r#"sentpatrol_msgs/action/Drive_Goal place"far" x100000"#,
    );
    assert!(!browser.text("#blackboard").contains("distance"));
    browser.click("#blackboard summary");
    browser.wait_for_text("#blackboard", "distance");
}

#[test]
fn the_page_follows_a_reload_a_new_run_and_a_new_process() {
    let graph = Graph::new();
    let sleep = |name| format!(r#"<Sleep name="{name}" msec="9000000"/>"#);
    let (executor, address) = watched(&graph, &sleep("first"), json!({}));
    let Some(mut browser) = Browser::open(&format!("http://{address}/")) else {
        return;
    };
    browser.wait_for_text("#node", "first RUNNING");

    let probe = graph.probe();
    probe.trigger("/bt_executor/halt").unwrap();
    browser.wait_for_text("#heading", "HALTED 1 node · run 1");
    let edited = tree_xml(&format!("<Sequence>{}</Sequence>", sleep("second")));
    fs::write(graph.folder().join("tree0.xml"), edited).unwrap();
    probe.trigger("/bt_executor/reload").unwrap();
    browser.wait_for_text("#heading", "IDLE 2 nodes");
    probe.trigger("/bt_executor/start").unwrap();
    browser.wait_for_text("#node", "second RUNNING");
    probe.trigger("/bt_executor/pause").unwrap();
    browser.wait_for_text("#heading", "PAUSED 2 nodes · run 2");

    executor.signal(Signal::Int);
    browser.wait_for_text("#link", "Reconnecting");
    browser.wait_for_text("#heading", "HALTED");
    executor.wait();
    let _next = graph.executor(&sleep("third"), json!({"viewer_port": address.port()}));
    browser.wait_for_text("#node", "third RUNNING");
    browser.wait_for_text("#link", "Live");
}

#[test]
fn a_guard_of_the_recovery_does_not_hide_the_failure_that_led_to_it() {
    let graph = Graph::new();
    let body = r#"<Fallback>
        <Timeout name="in time" msec="10"><Sleep msec="9000000"/></Timeout>
        <ReactiveFallback>
          <ScriptCondition name="called off" code="false"/><Sleep name="recover" msec="9000000"/>
        </ReactiveFallback>
      </Fallback>"#;
    let Some((_executor, mut browser)) = open(&graph, body, json!({})) else {
        return;
    };
    browser.wait_for_text("#node", "recover RUNNING");
    browser.wait_for_text("#transitions", "FAILURE called off");
    assert_eq!(browser.text("#failure .path"), "Fallback › in time");
}

#[test]
fn the_failures_of_repeated_runs_stay_and_are_counted() {
    let graph = Graph::new();
    let parameters = json!({"blackboard.shut": false, "blackboard.wait": 9_000_000});
    let Some((executor, mut browser)) = open(&graph, GUARDED, parameters) else {
        return;
    };
    let probe = graph.probe();
    executor.wait_for_line("ended with FAILURE");
    wait_until("a second run", || {
        probe.trigger("/bt_executor/start").is_ok()
    });
    browser.wait_for_text("#heading", "FAILURE 3 nodes · run 2");
    let shut = probe.set_parameter("/bt_executor", "blackboard.shut", json!(true));
    shut.unwrap();
    wait_until("a third run", || {
        probe.trigger("/bt_executor/start").is_ok()
    });
    browser.wait_for_text("#heading", "RUNNING 3 nodes · run 3");
    browser.wait_for_text("#failure", "run 2, 0.0");
    browser.wait_for_text("#failure", "door shut its script is false shut = false");
    assert_eq!(browser.text("#count"), "2");
    browser.type_text("pp");
    browser.wait_for_text("#count", "1 of 2");
    browser.wait_for_text("#heading", "run 1");
}

#[test]
fn a_page_waits_for_the_first_tree() {
    let graph = Graph::new();
    let address = free_address();
    let parameters = json!({"viewer_port": address.port(), "autostart": false});
    let executor = Process::spawn(
        "bt_executor",
        &mut graph.node_command("bt_executor", &parameters),
    );
    executor.wait_for_line("the viewer is at");
    let Some(mut browser) = Browser::open(&format!("http://{address}/")) else {
        return;
    };
    browser.wait_for_text("#link", "Live");
    browser.wait_for_text("main", "No tree is loaded yet");
    for button in [
        "#fit",
        "#collapse",
        "#zoom-in",
        "#back",
        "#back-to-failure",
        "#tree",
    ] {
        browser.click(button);
    }
    browser.wait_for_text("#blackboard", "No key has a value");
}

#[test]
fn awkward_names_and_values_stay_text() {
    let graph = Graph::new();
    let awkward = r#"</script><img src=x onerror="hit()"> [a]&amp;"#;
    let xml = awkward
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;");
    let body = format!(
        r#"<Sequence name="{xml}">
          <SetBlackboard output_key="note" value="{xml}&#x9b;2J"/>
          <ScriptCondition name="{xml}" code="note == '{xml}'"/>
        </Sequence>"#
    );
    let Some((_executor, mut browser)) = open(&graph, &body, json!({})) else {
        return;
    };
    browser.wait_for_text("#heading", "FAILURE");
    browser.click("#failure h3 button");
    for part in [
        "#failure h3",
        "#failure .path",
        "#node h3",
        "#blackboard",
        "#transitions",
    ] {
        browser.wait_for_text(part, awkward);
    }
    let elements = browser.evaluate("document.querySelectorAll('img, script').length");
    assert_eq!(elements, 1);
    assert!(!browser.requests.iter().any(|url| url.ends_with("/x")));
}

#[test]
fn a_thousand_nodes_fit_in_order_and_can_be_searched_collapsed_and_moved() {
    let graph = Graph::new();
    let stop = |at| format!(r#"<SubTree ID="Stop" name="stop {at}."/>"#);
    let stops = String::from_iter((0..100).map(stop));
    let steps = "<AlwaysSuccess/>".repeat(7);
    let file = format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">
          <BehaviorTree ID="Main"><Sequence>{stops}</Sequence></BehaviorTree>
          <BehaviorTree ID="Stop"><Sequence>{steps}<Sleep msec="9000000"/></Sequence></BehaviorTree>
        </root>"#
    );
    let Some((_executor, mut browser)) = open(&graph, &file, json!({})) else {
        return;
    };
    browser.wait_for_text("#heading", "RUNNING 1,001 nodes");
    let faults = "{ const cards = stage.layout.visible, { x, y, scale } = stage.camera;
        const overlap = (a, b) => a !== b && Math.abs(a.y - b.y) < CARD_HEIGHT && a.x <= b.x && b.x < a.x + a.width;
        const follows = (a, b) => a.x === b.x ? a.y < b.y : a.x < b.x;
        [cards.filter((a) => cards.some((b) => overlap(a, b))).length,
         cards.filter(({ children }) => children.some((b, at) => at && !follows(children[at - 1], b))).length,
         cards.filter((a) => x + a.x * scale > $('tree').clientWidth || y + a.y * scale > $('tree').clientHeight).length] }";
    assert_eq!(browser.evaluate(faults), json!([0, 0, 0]));

    browser.click("#collapse");
    assert_eq!(browser.evaluate("stage.layout.visible.length"), 101);
    browser.enter("#search", "stop 77.");
    browser.wait_for_text("#node", "stop 77. IDLE");
    let knob = place_of(&mut browser, "stop 77.", 1.0);
    browser.drag(knob, knob);
    assert_eq!(browser.evaluate("stage.layout.visible.length"), 110);
    browser.enter("#search", "sleep");
    browser.wait_for_text("#matches", "1/100");
    assert_painted(&mut browser, "Sleep", "running-fill");

    let [x, y] = place_of(&mut browser, "Sleep", 0.5);
    browser.drag([x, y], [x - 50.0, y]);
    assert!((place_of(&mut browser, "Sleep", 0.5)[0] - (x - 50.0)).abs() < 1.0);
    let scale = browser.evaluate("stage.camera.scale").as_f64();
    let wheel = json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": -100});
    browser.call("Input.dispatchMouseEvent", wheel);
    wait_until("the zoom", || {
        browser.evaluate("stage.camera.scale").as_f64() > scale
    });
}

#[test]
fn a_kept_run_shows_where_it_stands_and_how_old_it_is_until_it_is_resumed() {
    let graph = Graph::new();
    let body = r#"<Sequence name="mission"><Script name="load" code="parcels := 3"/>
        <Sleep name="drive &lt;b&gt;home" msec="9000000"/><Script name="unload" code="parcels := 0"/>
      </Sequence>"#;
    let parameters = json!({"state_dir": graph.folder().join("kept")});
    let killed = graph.executor(body, parameters.clone());
    wait_until("a save", || graph.folder().join("kept/run.state").exists());
    drop(killed);

    let Some((_executor, mut browser)) = open(&graph, body, parameters) else {
        return;
    };
    browser.wait_for_text(
        "#notices",
        "A kept run waits for ~/resume at drive <b>home. It was saved",
    );
    browser.wait_for_text(
        "#heading",
        "PAUSED 4 nodes · run 1 · restored after a restart",
    );
    browser.wait_for_text("#transitions", "The run was restored");
    browser.wait_for_text("#blackboard", "parcels3");
    assert_painted(&mut browser, "drive <b>home", "running-fill");
    browser.evaluate("{ const later = page.history.state.restored.saved_unix_ms + 7500e3; Date.now = () => later; }");
    browser.wait_for_text("#notices", "It was saved 2 hours 5 minutes ago");

    graph.probe().trigger("/bt_executor/resume").unwrap();
    browser.wait_for_text("#heading", "RUNNING");
    assert!(!browser.text("#notices").contains("kept"));
}
