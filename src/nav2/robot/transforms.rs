//! The TF buffer.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use transforms::{
    Registry,
    errors::RegistryError,
    geometry::Transform,
    time::{Stamp, Timestamp},
};

use crate::{
    Value,
    nav2::geometry::{Pose, frame_of, stamp_of},
};

const HISTORY: Duration = Duration::from_secs(10);
/// No localizer dates a transform further ahead than this, in nanoseconds.
const MOST_AHEAD: i64 = 2_000_000_000;
const MAX_FRAMES: usize = 10_000;
const MAX_QUESTIONS: usize = 16;

/// Why one frame cannot be found in another.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct TfError(Arc<str>);

/// Where one frame is in another, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::nav2) struct Placement {
    pub stamp: u64,
    pub pose: Pose,
}

pub(super) struct Transforms {
    registry: Registry,
    /// Whether each child frame is static.
    frames: HashMap<String, bool>,
    last_arrival: i64,
    /// The time to which the clock last jumped back.
    restarted: Option<i64>,
    /// A lookup allocates, so its answer is kept until a transform arrives.
    questions: Vec<Question>,
}

struct Question {
    target: String,
    source: String,
    stamp: u64,
    /// `None` once it is out of date.
    answer: Option<Result<Placement, TfError>>,
    /// Whether it was asked since the last message, and so is worth answering in advance.
    is_wanted: bool,
}

impl Default for Transforms {
    fn default() -> Self {
        Self {
            registry: Registry::with_max_age(HISTORY),
            frames: HashMap::default(),
            last_arrival: 0,
            restarted: None,
            questions: Vec::new(),
        }
    }
}

impl Transforms {
    /// Takes in a TFMessage that arrived at the ROS time `now`. Malformed transforms are left out.
    pub fn receive(&mut self, message: &Value, is_static: bool, now: i64) {
        if now < std::mem::replace(&mut self.last_arrival, now) {
            // A simulation has restarted, and what is stored would hide everything new.
            for (frame, _) in self.frames.extract_if(|_, is_static| !*is_static) {
                self.registry.remove_frame(&frame);
            }
            self.restarted = Some(now);
        }
        // So would the messages from before the restart that were still waiting to be taken.
        let is_just_restarted =
            (self.restarted).is_some_and(|time| now.saturating_sub(time) < MOST_AHEAD);
        let is_left_over = |stamped| {
            is_just_restarted
                && !is_static
                && i128::from(stamp_of(stamped)) > i128::from(now) + i128::from(MOST_AHEAD)
        };
        let stamped = message.field("transforms").and_then(Value::as_list);
        for stamped in stamped.unwrap_or_default() {
            if let Some(transform) = read(stamped, is_static).filter(|_| !is_left_over(stamped)) {
                self.add(transform, is_static);
            }
        }
        for asked in &mut self.questions {
            asked.answer = std::mem::take(&mut asked.is_wanted)
                .then(|| answer(&self.registry, &asked.target, &asked.source, asked.stamp));
        }
    }

    fn add(&mut self, transform: Transform, is_static: bool) {
        let child = transform.child();
        if self.frames.len() >= MAX_FRAMES && !self.frames.contains_key(child) {
            return;
        }
        let mut added = self.registry.add_transform(transform.clone());
        if let Err(
            RegistryError::ReparentingNotSupported { .. } | RegistryError::StaticDynamicConflict,
        ) = added
        {
            self.registry.remove_frame(child);
            added = self.registry.add_transform(transform.clone());
        }
        if added.is_ok() && self.frames.get(child) != Some(&is_static) {
            self.frames.insert(child.into(), is_static);
        }
    }

    /// Where `source` is in `target` at `stamp`, or most recently if that is zero.
    pub fn look_up(
        &mut self,
        target: &str,
        source: &str,
        stamp: u64,
    ) -> Result<Placement, TfError> {
        let (target, source) = (bare(target), bare(source));
        let is_it = |asked: &&mut Question| {
            asked.stamp == stamp && asked.target == target && asked.source == source
        };
        if let Some(asked) = self.questions.iter_mut().find(is_it) {
            asked.is_wanted = true;
            let anew = || answer(&self.registry, target, source, stamp);
            return asked.answer.get_or_insert_with(anew).clone();
        }
        if self.questions.len() == MAX_QUESTIONS {
            self.questions.remove(0);
        }
        let answer = answer(&self.registry, target, source, stamp);
        self.questions.push(Question {
            target: target.into(),
            source: source.into(),
            stamp,
            answer: Some(answer.clone()),
            is_wanted: true,
        });
        answer
    }
}

/// ROS 1 wrote frames with a leading slash.
fn bare(frame: &str) -> &str {
    frame.strip_prefix('/').unwrap_or(frame)
}

fn read(stamped: &Value, is_static: bool) -> Option<Transform> {
    let parent = bare(frame_of(stamped));
    let child = bare(stamped.field("child_frame_id")?.as_str()?);
    if parent.is_empty() || child.is_empty() {
        return None;
    }
    let transform = stamped.field("transform")?;
    let pose = Pose::from_parts(transform.field("translation"), transform.field("rotation"));
    let stamp = match is_static {
        true => Stamp::Static,
        false => Stamp::At(Timestamp::from_nanos(stamp_of(stamped))),
    };
    let rotation = pose.orientation.normalize().ok()?;
    Transform::new(parent, child, pose.position, rotation, stamp).ok()
}

fn answer(
    registry: &Registry,
    target: &str,
    source: &str,
    stamp: u64,
) -> Result<Placement, TfError> {
    let missing = |why: &dyn std::fmt::Display| {
        TfError(format!("no transform from `{source}` to `{target}`: {why}").into())
    };
    if target.is_empty() || source.is_empty() {
        return Err(missing(&"a frame has no name"));
    }
    let time = match stamp {
        0 => match registry.latest_common_time(target, source) {
            Ok(Stamp::At(time)) => time,
            Ok(Stamp::Static) => Timestamp::zero(),
            Err(why) => return Err(missing(&why)),
        },
        _ => Timestamp::from_nanos(stamp),
    };
    let found = registry.get_transform(target, source, time);
    let found = found.map_err(|why| missing(&why))?;
    Ok(Placement {
        stamp: time.as_nanos(),
        pose: Pose {
            position: found.translation(),
            orientation: found.rotation(),
        },
    })
}

#[cfg(test)]
mod tests {
    use {super::*, crate::nav2::testing::transform};

    const SECOND: u64 = 1_000_000_000;

    fn driving(seconds: &[u32]) -> Transforms {
        let mut buffer = Transforms::default();
        for &sec in seconds {
            let message = transform("odom", "/base", sec, [sec.into(), 0.0, 0.0]);
            buffer.receive(&message, false, sec.into());
        }
        buffer
    }

    fn x(buffer: &mut Transforms, target: &str, stamp: u64) -> Option<f64> {
        Some(buffer.look_up(target, "base", stamp).ok()?.pose.position.x)
    }

    #[test]
    fn it_interpolates_within_its_history_and_never_beyond() {
        let mut buffer = driving(&[1, 10, 20]);
        let found = [0, 5, 15, 21].map(|sec| x(&mut buffer, "odom", sec * SECOND));
        assert_eq!(found, [Some(20.0), None, Some(15.0), None]);
    }

    #[test]
    fn the_newest_is_the_last_moment_that_the_whole_chain_covers() {
        let mut buffer = driving(&[1, 5]);
        assert_eq!(x(&mut buffer, "map", 0), None);
        for sec in [2, 3] {
            buffer.receive(&transform("map", "odom", sec, [100.0, 0.0, 0.0]), false, 5);
        }
        assert_eq!(x(&mut buffer, "map", 0), Some(103.0));
    }

    #[test]
    fn a_restarted_clock_drops_all_but_the_static_frames() {
        let mut buffer = driving(&[500]);
        buffer.receive(&transform("map", "odom", 0, [100.0, 0.0, 0.0]), true, 500);
        buffer.receive(&transform("odom", "base", 1, [1.0, 0.0, 0.0]), false, 1);
        assert_eq!(x(&mut buffer, "map", 0), Some(101.0));
    }

    #[test]
    fn a_transform_from_before_a_restart_that_is_taken_after_it_hides_nothing() {
        let mut buffer = driving(&[500]);
        buffer.receive(&transform("odom", "base", 501, [501.0, 0.0, 0.0]), false, 1);
        buffer.receive(&transform("odom", "base", 1, [1.0, 0.0, 0.0]), false, 1);
        assert_eq!(x(&mut buffer, "odom", 0), Some(1.0));
    }

    #[test]
    fn malformed_transforms_and_cycles_change_nothing() {
        let mut buffer = driving(&[1]);
        for (parent, child) in [("base", "odom"), ("base", "base"), ("", "base")] {
            buffer.receive(&transform(parent, child, 2, [9.0, 0.0, 0.0]), false, 2);
        }
        buffer.receive(&"no message".into(), false, 2);
        assert_eq!(x(&mut buffer, "odom", 0), Some(1.0));
    }
}
