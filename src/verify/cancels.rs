//! Goals that have been cancelled and have not ended.
//!
//! A tree can halt any number of goals that never end. But all that a rule or another leaf can tell
//! is whether some goal of a certain group is still active, so a state keeps just that. A leaf
//! whose cancelled goals nobody can tell of is in no group, and those end at once.

use std::{sync::Arc, time::Duration};

use crate::{
    engine::{NodeId, Tree, User},
    ros::action::goal::{GoalOptions, GoalStatus},
    sim::{Progress, Query, Rules, Servers, Traits},
};

/// Leaves whose cancelled goals have the same effect: the same rules ask whether they are active,
/// and they use the same resources.
pub(super) struct Group {
    pub leaves: Vec<NodeId>,
    user: Option<Arc<User>>,
}

pub(super) struct Groups(pub Vec<Group>);

impl Groups {
    pub fn new(leaves: &Traits, rules: &Rules, tree: &Tree) -> Self {
        let queries = rules.terms.iter().filter_map(|term| term.query.as_ref());
        let asked: Vec<_> = queries
            .filter(|(query, _)| *query == Query::Active)
            .collect();
        let (mut groups, mut traits) = (Vec::<Group>::new(), Vec::new());
        for &leaf in &leaves.goal_senders {
            let user = tree.resources().user(leaf).cloned();
            let picks: Vec<_> = asked.iter().map(|(_, it)| it.contains(&leaf)).collect();
            if !leaves.wait_for_cancels && user.is_none() && !picks.contains(&true) {
                continue;
            }
            let own = (picks, user.as_ref().map(|user| user.names.clone()));
            match traits.iter().position(|known| *known == own) {
                Some(group) => groups[group].leaves.push(leaf),
                None => {
                    traits.push(own);
                    groups.push(Group {
                        leaves: vec![leaf],
                        user,
                    });
                }
            }
        }
        Self(groups)
    }

    /// Takes the cancelled goals off the servers, and tells of each group whether it had one.
    pub fn take_from(&self, servers: &mut Servers) -> Vec<bool> {
        let goals = servers.goals();
        let cancelled =
            goals.filter(|(.., progress)| matches!(progress, Progress::Canceling { .. }));
        let cancelled: Vec<_> = cancelled.collect();
        for &(id, ..) in &cancelled {
            servers.end(id, GoalStatus::Canceled, None);
        }
        let has_one = |group: &Group| cancelled.iter().any(|it| group.leaves.contains(&it.1));
        self.0.iter().map(has_one).collect()
    }
}

impl Group {
    /// Puts a cancelled goal of this group on the servers.
    pub fn put_on(&self, servers: &mut Servers) {
        let id = servers.submit(
            self.leaves[0],
            &"(stopping)".into(),
            GoalOptions::default(),
            None,
        );
        self.user.iter().for_each(|user| servers.set_user(id, user));
        servers.set_cancel_duration(id, Duration::MAX);
        servers.release(self.leaves[0], id);
    }
}
