//! What a run is between two ticks.

use std::{ops::Index, rc::Rc, time::Duration};

use super::{
    table::Table,
    timers::{self, Wakes},
};
use crate::{
    engine::Fields,
    sim::{History, Servers},
    value::Exact,
};

/// All that the next tick can depend on. That is whether a timer has run out, and not when it will.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Situation {
    pub tree: Fields,
    pub servers: ServersId,
    /// By group, whether a cancelled goal has yet to end.
    pub stopping: Vec<bool>,
    pub history: History,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SituationId(usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ServersId(usize);

/// All of a run between two ticks but the timing, which a zone has.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub situation: SituationId,
    pub wakes: Wakes,
}

/// Every situation that has been met. Most of them share their servers with many others.
pub(super) struct Situations {
    situations: Table<Situation>,
    servers: Table<Servers>,
}

impl Situation {
    pub fn timer_places(&self) -> impl Iterator<Item = usize> {
        timers::places(&self.tree.deadlines)
    }

    fn bytes_held(&self) -> usize {
        let Fields {
            numbers,
            values,
            deadlines,
        } = &self.tree;
        numbers.capacity()
            + values.capacity() * size_of::<Exact>()
            + deadlines.capacity() * size_of::<Option<Duration>>()
            + self.stopping.len()
            + self.history.len()
    }
}

impl Situations {
    pub fn new() -> Self {
        Self {
            situations: Table::new(),
            servers: Table::new(),
        }
    }

    pub fn id_of(&mut self, situation: Situation) -> SituationId {
        SituationId(self.situations.number_of(situation, Situation::bytes_held))
    }

    pub fn id_of_servers(&mut self, servers: Servers) -> ServersId {
        const OF_A_GOAL: usize = 8000;
        ServersId(
            self.servers
                .number_of(servers, |it| OF_A_GOAL * it.goals().count()),
        )
    }

    pub fn servers(&self, id: ServersId) -> &Servers {
        &self.servers[id.0]
    }

    /// About how much memory they take.
    pub fn bytes(&self) -> usize {
        self.situations.bytes + self.servers.bytes
    }
}

impl Index<SituationId> for Situations {
    type Output = Rc<Situation>;

    fn index(&self, id: SituationId) -> &Rc<Situation> {
        &self.situations[id.0]
    }
}
