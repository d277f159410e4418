//! All of a simulation that lies outside its tree.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Waker,
    time::Duration,
};

use foldhash::HashMap;

use super::{
    choices::Choices,
    journal::Journal,
    servers::{Progress, Servers},
};
use crate::{
    engine::{ActiveGoals, GoalEnd, GoalState, NodeId, User},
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
#[derive(Clone)]
pub(crate) struct ScriptedWorld(Arc<Mutex<WorldState>>);

#[derive(Clone, Default)]
pub(crate) struct WorldState {
    pub journal: Journal,
    pub servers: Servers,
    /// Which of the scenario's scripts each leaf follows at present.
    pub script_of: HashMap<NodeId, usize>,
    /// How many runs have been taken from each script.
    pub runs_taken: HashMap<usize, usize>,
    /// A proof's, in place of the scenario's order of runs.
    pub choices: Option<Choices>,
}

impl ActiveGoals for ScriptedWorld {
    fn rival_of(&self, user: &User) -> Option<Arc<User>> {
        let world = self.lock();
        world
            .servers
            .users()
            .find(|it| user.shared_with(it).is_some())
            .cloned()
    }
}

impl ScriptedWorld {
    pub fn new() -> Self {
        let servers = Servers::with_unique_ids();
        Self(Arc::new(Mutex::new(WorldState {
            servers,
            ..WorldState::default()
        })))
    }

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

    fn active_goals(&self) -> Option<Arc<dyn ActiveGoals>> {
        Some(Arc::new(self.clone()))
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
        let (world, leaf) = (self.world.clone(), self.leaf);
        ScriptedGoal {
            world,
            leaf,
            id,
            was_replaced: OnceLock::new(),
        }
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
        if let Some(was_replaced) = old.as_ref().and_then(|old| old.was_replaced.get()) {
            was_replaced.store(true, Relaxed);
        }
        let old = old.as_ref().map(SentGoal::id);
        let id = world.servers.submit(self.leaf, &self.server, options, old);
        world.servers.set_goal_of(self.leaf, id);
        self.goal(id)
    }

    fn follow(&self, id: GoalId) -> Option<ScriptedGoal> {
        Some(self.goal(id))
    }
}

pub(crate) struct ScriptedGoal {
    world: ScriptedWorld,
    leaf: NodeId,
    id: GoalId,
    /// It is only there once its end has been asked for.
    was_replaced: OnceLock<Arc<AtomicBool>>,
}

impl SentGoal for ScriptedGoal {
    fn id(&self) -> GoalId {
        self.id
    }

    fn hold(&self, user: &Arc<User>) {
        self.world.lock().servers.set_user(self.id, user);
    }

    fn collect(&mut self) -> News {
        self.world.lock().servers.collect(self.id)
    }

    fn end(&self) -> GoalEnd {
        let (world, id) = (self.world.clone(), self.id);
        let was_sent = world.lock().servers.progress(id) != Some(Progress::Unsent);
        let was_replaced = self.was_replaced.get_or_init(Arc::default).clone();
        Box::new(move || match world.lock().servers.progress(id) {
            Some(_) => None,
            None if !was_sent => Some(GoalState::Unsent),
            None if was_replaced.load(Relaxed) => Some(GoalState::Aborted),
            None => Some(GoalState::Canceled),
        })
    }

    fn interrupt(&self) -> bool {
        self.world.lock().servers.interrupt(self.id)
    }
}

impl Drop for ScriptedGoal {
    fn drop(&mut self) {
        let WorldState {
            servers, choices, ..
        } = &mut *self.world.lock();
        if let Some(choices) = choices
            && let Some(Progress::Executing { .. }) = servers.progress(self.id)
            && choices.is_slow_cancel(self.leaf)
        {
            servers.set_cancel_duration(self.id, Duration::MAX);
        }
        servers.release(self.leaf, self.id);
    }
}
