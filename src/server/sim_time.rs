//! `use_sim_time`, which can be set while the node runs.

use std::sync::{Arc, Mutex};

use rclrs::{Clock, ClockType, MandatoryParameter, ParameterValue, QOS_PROFILE_CLOCK};

use super::{
    Refusal,
    driver::{Driver, Program},
    parameter,
};
use crate::{
    ros::{MessageType, Received, Ros, RosError, Subscription, redeclare_flag},
    runtime::lock,
    value::Value,
};

const NAME: &str = "use_sim_time";

/// Dropping it removes the parameter.
pub(super) fn declare<H: Program>(runs: &Driver<H>) -> Result<MandatoryParameter<bool>, Refusal> {
    let ros = runs.ros().clone();
    // If the node starts on simulated time, rclrs follows /clock itself.
    let own = Some(ros.clock()).filter(|it| matches!(it.clock_type(), ClockType::RosTime));
    let is_on_at_start = own.is_some();
    let simulated = Arc::new(Mutex::new(own.map(|clock| (clock, None))));
    let kept = simulated.clone();
    let prepare = move |is_on| {
        let mut simulated = lock(&simulated);
        if is_on && simulated.is_none() {
            let followed = follow(&ros).map_err(|why| format!("cannot follow /clock: {why}"));
            *simulated = Some(followed.map(|(clock, topic)| (clock, Some(topic)))?);
        }
        Ok(())
    };
    let about = "Whether ticks, the tree's timers and stamps follow /clock";
    let node = runs.ros().node();
    let handle = redeclare_flag(
        node,
        NAME,
        |it| it.default(is_on_at_start).description(about),
        prepare,
    )?;
    let switch = runs.loop_handle().poster(move |_, runs, is_on: bool| {
        let simulated = lock(&kept).as_ref().map(|(clock, _)| clock.clone());
        runs.set_clock(simulated.filter(|_| is_on).unwrap_or_else(Clock::system));
    });
    parameter::note_new(NAME, Some(&ParameterValue::Bool(handle.get())));
    handle.on_change(move |&is_on| {
        switch(is_on);
        parameter::note_change(NAME, &ParameterValue::Bool(is_on));
    });
    Ok(handle)
}

fn follow(ros: &Ros) -> Result<(Clock, Subscription), RosError> {
    let (clock, source) = Clock::with_source();
    let hear = Box::new(move |message: &Received| {
        let time = message.field("clock");
        let part = |name| time.as_ref()?.field(name).and_then(Value::as_integer);
        if let Some((seconds, nanoseconds)) = part("sec").zip(part("nanosec")) {
            source.set_ros_time_override(seconds as i64 * 1_000_000_000 + nanoseconds as i64);
        }
    });
    let message_type = MessageType::load("rosgraph_msgs/msg/Clock")?;
    let topic = Subscription::new(ros, "/clock", message_type, QOS_PROFILE_CLOCK, hear)?;
    Ok((clock, topic))
}
