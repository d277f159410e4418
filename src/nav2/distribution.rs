//! How Nav2's nodes differ between the distributions of ROS.

use std::{borrow::Cow, env, ops::RangeInclusive};

use serde_json::Value as Json;

use super::geometry::Poses;
use crate::{
    Diagnostic,
    extend::NodeType,
    source::{Source, yaml},
};

/// From the oldest to the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Distribution {
    Humble,
    Jazzy,
    Kilted,
    Lyrical,
}

use Distribution::{Humble, Jazzy, Kilted, Lyrical};

type Span = RangeInclusive<Distribution>;

/// The nodes written in Rust that only some have.
const NODES: [(&[&str], Span); 5] = [
    (&["IsPathValid"], Humble..=Kilted),
    (
        &[
            "ArePosesNear",
            "ConcatenatePaths",
            "GetCurrentPose",
            "GetPoseFromPath",
        ],
        Jazzy..=Lyrical,
    ),
    (&["IsStopped"], Kilted..=Kilted),
    (
        &[
            "AppendGoalPoseToGoals",
            "ExtractRouteNodesAsGoals",
            "GetNextFewGoals",
        ],
        Kilted..=Lyrical,
    ),
    (
        &[
            "CheckStopStatus",
            "IsGoalNearby",
            "NonblockingSequence",
            "PauseResumeController",
            "PersistentSequence",
        ],
        Lyrical..=Lyrical,
    ),
];

/// Their ports that only some have.
const PORTS: [(&str, &[&str], Span); 12] = [
    ("GoalReached", &["global_frame"], Humble..=Jazzy),
    ("RemovePassedGoals", &["global_frame"], Humble..=Jazzy),
    ("TruncatePathLocal", &["robot_frame"], Humble..=Kilted),
    ("GlobalUpdatedGoal", &["goal", "goals"], Jazzy..=Lyrical),
    ("GoalUpdated", &["goal", "goals"], Jazzy..=Lyrical),
    ("GoalUpdatedController", &["goal", "goals"], Jazzy..=Lyrical),
    ("SpeedController", &["goal", "goals"], Jazzy..=Lyrical),
    (
        "GoalUpdater",
        &["input_goals", "output_goals"],
        Kilted..=Lyrical,
    ),
    (
        "IsPathValid",
        &["max_cost", "consider_unknown_as_obstacle"],
        Kilted..=Lyrical,
    ),
    (
        "RemovePassedGoals",
        &["input_waypoint_statuses", "output_waypoint_statuses"],
        Kilted..=Lyrical,
    ),
    ("RoundRobin", &["wrap_around"], Lyrical..=Lyrical),
    (
        "TruncatePathLocal",
        &["robot_base_frame"],
        Lyrical..=Lyrical,
    ),
];

/// The ports that are plain lists of poses before Kilted.
const GOAL_LISTS: [&str; 3] = ["goals", "input_goals", "output_goals"];

/// These are links into `config`, because colcon installs only `src` for dependent packages.
const JAZZYS_LEAVES: &str = include_str!("leaves/jazzy.yaml");

/// What turns Jazzy's leaves into those of the others, in order.
const CHANGES: [(&str, Span); 3] = [
    (include_str!("leaves/humble.yaml"), Humble..=Humble),
    (include_str!("leaves/kilted.yaml"), Kilted..=Lyrical),
    (include_str!("leaves/lyrical.yaml"), Lyrical..=Lyrical),
];

impl Distribution {
    pub const ALL: [Self; 4] = [Humble, Jazzy, Kilted, Lyrical];

    pub fn name(self) -> &'static str {
        match self {
            Humble => "humble",
            Jazzy => "jazzy",
            Kilted => "kilted",
            Lyrical => "lyrical",
        }
    }

    /// The name of its set of nodes.
    pub fn set_name(self) -> String {
        format!("nav2-{}", self.name())
    }

    /// Jazzy if none is. Rolling counts as the newest.
    pub fn sourced() -> Self {
        let is_sourced = env::var_os("AMENT_PREFIX_PATH").is_some_and(|path| !path.is_empty());
        match env::var("ROS_DISTRO")
            .ok()
            .filter(|_| is_sourced)
            .as_deref()
        {
            Some("rolling") => Lyrical,
            name => (Self::ALL.into_iter().find(|it| Some(it.name()) == name)).unwrap_or(Jazzy),
        }
    }

    /// The node as this distribution has it, if it does.
    pub(super) fn adapt(self, mut node: NodeType) -> Option<NodeType> {
        let mut absent = NODES.iter().filter(|(_, span)| !span.contains(&self));
        if absent.any(|(ids, _)| ids.contains(&node.id())) {
            return None;
        }
        for (id, ports, span) in PORTS {
            if id == node.id() && !span.contains(&self) {
                node = ports.iter().copied().fold(node, NodeType::without_port);
            }
        }
        if self < Kilted {
            node = (GOAL_LISTS.into_iter()).fold(node, NodeType::with_port_type::<Poses>);
        }
        Some(node)
    }

    /// The text of its leaf file.
    pub(super) fn leaves(self) -> Result<Cow<'static, str>, Diagnostic> {
        if self == Jazzy {
            return Ok(JAZZYS_LEAVES.into());
        }
        let read = |text: &str| yaml::parse::<Json>(&Source::new(self.name(), text)?);
        let mut leaves = read(JAZZYS_LEAVES)?;
        for (changes, _) in CHANGES.iter().filter(|(_, span)| span.contains(&self)) {
            apply(read(changes)?, &mut leaves);
        }
        Ok(format!("{leaves:#}").into())
    }
}

/// A JSON merge patch, in which `KEY+` also adds statements to the script `KEY`.
fn apply(changes: Json, target: &mut Json) {
    match (changes, target) {
        (Json::Object(changes), Json::Object(members)) => {
            for (key, change) in changes {
                let script = key.strip_suffix('+').and_then(|key| members.get_mut(key));
                match (script, change) {
                    (Some(Json::String(script)), Json::String(more)) => {
                        *script = format!("{}; {more}", script.trim_end());
                    }
                    (_, Json::Null) => _ = members.shift_remove(&key),
                    (_, change) => apply(change, members.entry(key).or_insert(Json::Null)),
                }
            }
        }
        (changes, target) => *target = changes,
    }
}
