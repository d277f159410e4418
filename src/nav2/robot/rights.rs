//! The endpoints that Nav2's nodes would open, for a security policy.

use std::cell::RefCell;

use super::{Feed, PATH_SERVICE, Settings};
use crate::ros::policy::Right;

type Rights = Vec<(Right, String)>;

thread_local! {
    static NOTED: RefCell<Option<(Settings, Rights)>> = const { RefCell::new(None) };
}

/// Gives what the nodes that `build` creates need, on a robot with these settings.
pub(crate) fn rights_needed_by<T>(settings: Settings, build: impl FnOnce() -> T) -> (T, Rights) {
    NOTED.set(Some((settings, Vec::new())));
    (build(), NOTED.take().unwrap_or_default().1)
}

pub(super) fn note(rights: impl FnOnce(&Settings) -> Rights) {
    NOTED.with_borrow_mut(|noted| {
        if let Some((settings, noted)) = noted {
            noted.extend(rights(settings));
        }
    });
}

impl Feed {
    pub(crate) fn rights(self, settings: &Settings) -> Rights {
        let topics: &[&str] = match self {
            Self::Transforms => &["/tf", "/tf_static"],
            Self::Odometry => &[&settings.odom_topic],
            Self::RawOdometry => &["odom"],
            Self::GoalUpdates => &[&settings.goal_updater_topic],
            Self::GoalListUpdates => &[&settings.goals_updater_topic],
            Self::PathChecks => return vec![(Right::Request, PATH_SERVICE.into())],
        };
        Vec::from_iter(topics.iter().map(|&name| (Right::Subscribe, name.into())))
    }
}
