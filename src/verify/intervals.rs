//! What can happen between two ticks: timers run out, cancelled goals end, and the world writes.
//!
//! Many states lead to the same situation in this way, and then share the ticks that follow it.

use std::rc::Rc;

use foldhash::HashMap;

use super::{
    model::{Doubt, Model},
    situation::{Situation, SituationId, State},
    timers,
    zone::Zone,
};
use crate::sim::Choices;

/// One way from a state to the start of the next tick.
pub(super) struct Interval {
    /// By timer, whether it has run out.
    pub have_expired: Vec<bool>,
    /// The groups whose cancelled goals end.
    pub stopped: Vec<usize>,
    /// Each is the place of a key under `any_time`, and that of one of its values.
    pub writes: Vec<(usize, usize)>,
    /// Of the state's timers, at its end.
    pub zone: Zone,
    pub leads_to: SituationId,
}

/// What the world can do to one key: write the value at that place, or nothing.
type Writes = Rc<[(Option<usize>, SituationId)]>;

#[derive(Default)]
pub(super) struct Intervals {
    /// By the timers that run out, and the groups whose goals end.
    endings: HashMap<(SituationId, Vec<bool>, Vec<usize>), SituationId>,
    writes: HashMap<(SituationId, usize, bool), Writes>,
    /// About how much memory it takes.
    pub bytes: usize,
}

impl Intervals {
    /// The one that `choices` picks.
    pub fn after(
        &mut self,
        (state, zone): (&State, &Zone),
        model: &mut Model,
        choices: &mut Choices,
    ) -> Result<Interval, Doubt> {
        let (mut zone, mut leads_to) = (zone.clone(), state.situation);
        let have_expired = timers::pass_time(&mut zone, &state.wakes, choices);
        let stopping = &model.situations[leads_to].stopping;
        let stopped = (0..stopping.len()).filter(|&group| stopping[group] && choices.pick(2) == 1);
        let (stopped, mut writes) = (stopped.collect::<Vec<_>>(), Vec::new());
        if have_expired.contains(&true) || !stopped.is_empty() {
            leads_to = self.after_endings((leads_to, have_expired.clone(), stopped.clone()), model);
        }
        for key in 0..model.any_time.len() {
            let options = self.writes_of(key, leads_to, state.situation == model.first, model)?;
            let value;
            (value, leads_to) = options[choices.pick(options.len())];
            writes.extend(value.map(|value| (key, value)));
        }
        Ok(Interval {
            have_expired,
            stopped,
            writes,
            zone,
            leads_to,
        })
    }

    fn after_endings(
        &mut self,
        endings: (SituationId, Vec<bool>, Vec<usize>),
        model: &mut Model,
    ) -> SituationId {
        const OVERHEAD: usize = 192;
        *self
            .endings
            .entry(endings)
            .or_insert_with_key(|(before, have_expired, stopped)| {
                self.bytes += OVERHEAD + have_expired.len() + size_of_val(&**stopped);
                let mut situation = Situation::clone(&model.situations[*before]);
                timers::expire(&mut situation.tree.deadlines, have_expired);
                stopped
                    .iter()
                    .for_each(|&group| situation.stopping[group] = false);
                model.situations.id_of(situation)
            })
    }

    fn writes_of(
        &mut self,
        key: usize,
        from: SituationId,
        is_first: bool,
        model: &mut Model,
    ) -> Result<Writes, Doubt> {
        const OVERHEAD: usize = 96;
        if let Some(known) = self.writes.get(&(from, key, is_first)) {
            return Ok(known.clone());
        }
        let writes: Writes = model.writes_of(key, from, is_first)?.into();
        self.bytes += OVERHEAD + size_of_val(&*writes);
        self.writes.insert((from, key, is_first), writes.clone());
        Ok(writes)
    }
}
