//! Tells what a tree has done for its present goal from what it did for a preempted one.
//!
//! A preemption does not halt the tree, so the old path and error codes stay on the blackboard
//! until they are written again, and the controller may well finish the old path first.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use crate::{
    engine::{Access, Event, GoalState, NodeId, NodeView, ScopeId, State},
    runtime::{Moment, Observer, lock},
};

/// Watches from a preemption to the end of the run.
#[derive(Clone, Default)]
pub(super) struct Preemption(Arc<Mutex<Option<Since>>>);

/// What has happened since the preemption.
#[derive(Default)]
struct Since {
    written_keys: HashSet<Arc<str>>,
    route: Route,
}

#[derive(Default)]
struct Route {
    /// Whether the preemption has changed where the robot has to go.
    is_changed: bool,
    /// Those that have been asked for a path since.
    planners: HashSet<NodeId>,
    is_planned: bool,
    /// Those that have been given a path planned since.
    followers: HashSet<NodeId>,
    is_driven: bool,
    has_follower: bool,
}

impl Preemption {
    /// A new run begins.
    pub fn forget(&self) {
        *lock(&self.0) = None;
    }

    /// A goal has taken over the running tree.
    pub fn note(&self, has_same_places: bool) {
        let mut since = lock(&self.0);
        let since = since.get_or_insert_default();
        since.written_keys.clear();
        if !has_same_places {
            since.route = Route {
                is_changed: true,
                has_follower: since.route.has_follower,
                ..Route::default()
            };
        }
    }

    pub fn is_written_for_goal(&self, key: &str) -> bool {
        (lock(&self.0).as_ref()).is_none_or(|since| since.written_keys.contains(key))
    }

    /// Whether the path on the blackboard leads to an earlier goal.
    pub fn has_old_path(&self) -> bool {
        self.route_is(|route| !route.is_planned)
    }

    /// Whether a success would rest on a path that was planned for an earlier goal.
    pub fn has_followed_old_path(&self) -> bool {
        self.route_is(|route| route.has_follower && !route.is_driven)
    }

    fn route_is(&self, test: fn(&Route) -> bool) -> bool {
        (lock(&self.0).as_ref()).is_some_and(|since| since.route.is_changed && test(&since.route))
    }
}

impl Observer for Preemption {
    fn is_watching(&self) -> bool {
        lock(&self.0).is_some()
    }

    fn ticked(&mut self, moment: &Moment) {
        let mut since = lock(&self.0);
        let Some(Since {
            written_keys,
            route,
        }) = &mut *since
        else {
            return;
        };
        let outline = moment.tree.outline();
        route.has_follower = route.has_follower || outline.iter().any(follows);
        for event in moment.events {
            match event {
                Event::Write { scope, name, .. } if *scope == ScopeId::ROOT => {
                    written_keys.insert(name.clone());
                }
                Event::Goal { node, state, .. } if *state == GoalState::Requested => {
                    route.note_goal(outline.node(*node));
                }
                Event::Transition { node, to, .. } if *to == State::Success => {
                    route.note_success(outline.node(*node));
                }
                _ => {}
            }
        }
    }
}

impl Route {
    fn note_goal(&mut self, node: NodeView) {
        if plans(node) {
            self.planners.insert(node.id);
        } else if self.is_planned && follows(node) {
            self.followers.insert(node.id);
        }
    }

    fn note_success(&mut self, node: NodeView) {
        self.is_planned |= self.planners.contains(&node.id);
        self.is_driven |= self.followers.contains(&node.id);
    }
}

/// As `ComputePathToPose` does, or a `RosAction` of its type.
fn plans(node: NodeView) -> bool {
    has_port(node, ["path", "result.path"], |it| it == Access::Write)
}

/// As `FollowPath` does, or a `RosAction` of its type.
fn follows(node: NodeView) -> bool {
    node.manifest().kind == crate::engine::Kind::Action
        && node.manifest().is_asynchronous
        && has_port(node, ["path", "goal.path"], |it| it != Access::Write)
}

fn has_port(node: NodeView, names: [&str; 2], has_access: fn(Access) -> bool) -> bool {
    let uses = node.uses().iter().filter(|used| has_access(used.access));
    uses.filter_map(|used| node.attribute_of(used))
        .any(|attribute| names.contains(&attribute.name()))
}
