//! All of a simulation that lies outside its tree.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    task::Waker,
    time::Duration,
};

use foldhash::HashMap;

use super::{journal::Journal, servers::Servers};
use crate::{
    engine::NodeId,
    ros::{
        GoalId, Timeouts,
        action::{
            goal::GoalOptions,
            sender::{GoalSender, News, SentGoal},
        },
    },
    runtime::{World, lock},
    value::Value,
};

/// Shared by the run loop and the scripted leaves.
#[derive(Clone, Default)]
pub(crate) struct ScriptedWorld(Arc<Mutex<WorldState>>);

#[derive(Clone, Default)]
pub(crate) struct WorldState {
    pub(super) journal: Journal,
    pub servers: Servers,
    /// Which of the scenario's scripts each leaf follows at present.
    pub script_of: HashMap<NodeId, usize>,
    /// How many runs have been taken from each script.
    pub runs_taken: HashMap<usize, usize>,
    /// The goal that each leaf submitted last.
    pub goal_of: HashMap<NodeId, GoalId>,
}

impl ScriptedWorld {
    pub fn lock(&self) -> MutexGuard<'_, WorldState> {
        lock(&self.0)
    }

    /// The client through which `leaf` reaches the server of that name.
    pub fn client(&self, leaf: NodeId, server: &str) -> ScriptedClient {
        ScriptedClient {
            world: self.clone(),
            leaf,
            server: server.into(),
        }
    }
}

impl World for ScriptedWorld {
    fn is_settled(&self) -> bool {
        self.lock().servers.is_settled()
    }

    fn cancel_timeout(&self) -> Duration {
        Timeouts::default().cancel
    }
}

#[derive(Clone)]
pub(crate) struct ScriptedClient {
    world: ScriptedWorld,
    leaf: NodeId,
    server: Arc<str>,
}

impl ScriptedClient {
    fn goal(&self, id: GoalId) -> ScriptedGoal {
        let world = self.world.clone();
        ScriptedGoal { world, id }
    }
}

impl GoalSender for ScriptedClient {
    type Goal = ScriptedGoal;

    fn name(&self) -> &str {
        &self.server
    }

    fn timeouts(&self) -> Timeouts {
        Timeouts::default()
    }

    fn send(
        &self,
        _: Value,
        options: GoalOptions,
        old: Option<ScriptedGoal>,
        _: &Waker,
    ) -> ScriptedGoal {
        let mut world = self.world.lock();
        let old = old.as_ref().map(SentGoal::id);
        let id = world.servers.submit(self.leaf, &self.server, options, old);
        world.goal_of.insert(self.leaf, id);
        self.goal(id)
    }

    fn follow(&self, id: GoalId) -> Option<ScriptedGoal> {
        Some(self.goal(id))
    }
}

pub(crate) struct ScriptedGoal {
    world: ScriptedWorld,
    id: GoalId,
}

impl SentGoal for ScriptedGoal {
    fn id(&self) -> GoalId {
        self.id
    }

    fn collect(&mut self) -> News {
        self.world.lock().servers.collect(self.id)
    }

    fn interrupt(&self) -> bool {
        self.world.lock().servers.interrupt(self.id)
    }
}

impl Drop for ScriptedGoal {
    fn drop(&mut self) {
        self.world.lock().servers.release(self.id);
    }
}
