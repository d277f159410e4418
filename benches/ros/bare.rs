//! The references: plain rclrs, with nothing of this crate in them.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Wake, Waker},
    time::Duration,
};

use rclrs::{
    Client, GoalStatusCode, IntoPrimitiveOptions, Node, RclrsErrorFilter, Service, SpinOptions,
    Timer,
};
use ros_env::test_msgs::{
    action::{Fibonacci, Fibonacci_Goal},
    srv::{Empty, Empty_Request, Empty_Response},
};

use crate::{Fallible, goals::IN_A_ROW, join_graph, server, support::wait_until};

pub const LOOP: &str = "bare_loop";
pub const LISTENER: &str = "bare_listener";
pub const LOOKALIKE: &str = "bare_lookalike";

/// Sends the same goals as the tree of [`crate::goals::in_a_row`], with rclrs's action client.
pub fn send_goals() -> Fallible {
    let (mut executor, node) = join_graph(LOOP)?;
    let client = node.create_action_client::<Fibonacci>(server::ACTION)?;
    wait_until("the server", || client.server_is_available() == Ok(true));
    let _timer = run_on_wait_set(&node, async move {
        for order in std::iter::repeat_n(1, 1 + IN_A_ROW).chain([server::REPORT]) {
            let goal = client.request_goal(Fibonacci_Goal { order }).await;
            let (status, _) = goal.expect("it is accepted").result.await;
            assert_eq!(status, GoalStatusCode::Succeeded);
        }
    })?;
    Ok(executor.spin(SpinOptions::default()).first_error()?)
}

/// rclrs's own tasks run on another thread, from which a quick reply to a goal can be lost.
fn run_on_wait_set(
    node: &Node,
    task: impl Future<Output = ()> + Send + 'static,
) -> Fallible<Timer> {
    struct Reset(Timer);
    impl Wake for Reset {
        fn wake(self: Arc<Self>) {
            self.0.reset().unwrap();
        }
    }
    let mut task = Some(Box::pin(task));
    let poll = move |timer: &Timer| {
        timer.cancel().unwrap();
        let waker = Waker::from(Arc::new(Reset(timer.clone())));
        let mut context = Context::from_waker(&waker);
        task.take_if(|task| task.as_mut().poll(&mut context).is_ready());
    };
    Ok(node.create_timer_repeating(Duration::ZERO, poll)?)
}

/// A 100 Hz timer, and the subscriptions that `bt_navigator` has, with callbacks that only count.
/// The [`LOOKALIKE`] also has as many services and clients as the navigator, and never uses them.
pub fn listen_like_the_navigator(role: &str) -> Fallible {
    let (mut executor, node) = join_graph(role)?;
    let topics = || node.get_subscription_names_and_types_by_node("bt_navigator", "/");
    // The tree's selectors are the last to subscribe.
    wait_until("the navigator", || {
        topics().is_ok_and(|topics| topics.contains_key("/planner_selector"))
    });
    let heard = Arc::new(AtomicU64::new(0));
    let mut subscriptions = Vec::new();
    for topic in topics()?.into_keys() {
        let theirs = node.get_subscriptions_info_by_topic(&topic)?.into_iter();
        // rclrs cannot load the type of an action's feedback. The simulated servers send none.
        for it in theirs.filter(|it| it.node_name == "bt_navigator") {
            if it.topic_type.contains("/msg/") {
                let heard = heard.clone();
                subscriptions.push(node.create_async_dynamic_subscription(
                    it.topic_type.as_str().try_into()?,
                    topic.qos(it.qos_profile.keep_last(100)),
                    // Unlike a plain callback, this is not handed to another thread.
                    move |_, _| {
                        if heard.fetch_add(1, Relaxed) == 100 {
                            println!("listening");
                        }
                        Box::pin(std::future::ready(()))
                    },
                )?);
            }
        }
    }
    let _idle = (role == LOOKALIKE)
        .then(|| idle_services_and_clients(&node))
        .transpose()?;
    let _timer = node.create_timer_repeating(Duration::from_millis(10), || {})?;
    Ok(executor.spin(SpinOptions::default()).first_error()?)
}

type Idle = (Vec<Service<Empty>>, Vec<Client<Empty>>);

fn idle_services_and_clients(node: &Node) -> Fallible<Idle> {
    let services_of = |name: &str| node.get_service_names_and_types_by_node(name, "/");
    let service_count = services_of("bt_navigator")?.len() - services_of(&node.name())?.len();
    let client_count = (node.get_client_names_and_types_by_node("bt_navigator", "/")?).len();
    let answer = |_: Empty_Request| Empty_Response::default();
    let service = |n| node.create_service::<Empty, _>(&format!("~/service_{n}"), answer);
    let client = |n| node.create_client::<Empty>(&format!("~/client_{n}"));
    Ok((
        (0..service_count).map(service).collect::<Result<_, _>>()?,
        (0..client_count).map(client).collect::<Result<_, _>>()?,
    ))
}
