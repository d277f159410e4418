//! The TF buffer.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use glam::{DQuat, DVec3};
use transforms::{
    Registry,
    errors::RegistryError,
    geometry::{Quaternion, Transform, Vector3},
    time::{Stamp, Timestamp},
};

use crate::{
    nav2::geometry::{Pose, frame_of, stamp_of},
    value::Value,
};

const HISTORY: Duration = Duration::from_secs(10);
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
    /// A lookup allocates, so the recent ones are answered anew as transforms arrive, not in a tick.
    questions: Vec<Question>,
}

struct Question {
    target: String,
    source: String,
    stamp: u64,
    answer: Result<Placement, TfError>,
}

impl Default for Transforms {
    fn default() -> Self {
        Self {
            registry: Registry::with_max_age(HISTORY),
            frames: HashMap::default(),
            last_arrival: 0,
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
        }
        let stamped = message.field("transforms").and_then(Value::as_list);
        for stamped in stamped.unwrap_or_default() {
            if let Some(transform) = read(stamped, is_static) {
                self.add(transform, is_static);
            }
        }
        for asked in &mut self.questions {
            asked.answer = answer(&self.registry, &asked.target, &asked.source, asked.stamp);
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
        let is_it = |asked: &&Question| {
            asked.stamp == stamp && asked.target == target && asked.source == source
        };
        if let Some(asked) = self.questions.iter().find(is_it) {
            return asked.answer.clone();
        }
        if self.questions.len() == MAX_QUESTIONS {
            self.questions.remove(0);
        }
        let answer = answer(&self.registry, target, source, stamp);
        self.questions.push(Question {
            target: target.into(),
            source: source.into(),
            stamp,
            answer: answer.clone(),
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
    let (at, turn) = (pose.position, pose.orientation);
    let rotation = Quaternion::from_wxyz(turn.w, turn.x, turn.y, turn.z);
    let stamp = match is_static {
        true => Stamp::Static,
        false => Stamp::At(Timestamp::from_nanos(stamp_of(stamped))),
    };
    let translation = Vector3::new(at.x, at.y, at.z);
    Transform::new(
        parent,
        child,
        translation,
        rotation.normalize().ok()?,
        stamp,
    )
    .ok()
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
    let (at, turn) = (found.translation(), found.rotation());
    Ok(Placement {
        stamp: time.as_nanos(),
        pose: Pose {
            position: DVec3::new(at.x, at.y, at.z),
            orientation: DQuat::from_xyzw(turn.x, turn.y, turn.z, turn.w),
        },
    })
}
