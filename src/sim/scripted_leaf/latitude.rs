//! In a proof, a scripted leaf chooses among the writes that the real one could make.

use super::ScriptedLeaf;
use crate::{
    engine::Cx,
    ros::leaves::{LeafKind, Stage},
    sim::{
        choices::Decision,
        outputs::{Outlet, overlaps},
        servers::Progress,
        world::WorldState,
    },
    source::yaml::{Entries, unplaced},
    value::{Exact, Value},
};

impl ScriptedLeaf {
    /// What to write in place of `given`, if that differs. `Feedback` stands for a tick after
    /// which the leaf is RUNNING.
    pub(super) fn chosen_outputs(
        &self,
        stage: Stage,
        given: &Entries<Value>,
        cx: &Cx,
    ) -> Option<Entries<Value>> {
        let leaf = self.fixed.node;
        let WorldState {
            choices, servers, ..
        } = &mut *self.world().lock();
        let choices = choices.as_mut()?;
        let latitude = choices.latitudes.get(&leaf)?.clone();
        let passed = match stage {
            Stage::Halt => [Some(stage), None],
            _ => {
                let earlier = match choices.has_just_started(leaf) {
                    true => Some(Stage::Start),
                    false if servers.progress(self.goal) == Some(Progress::Unsent) => None,
                    false => Some(Stage::Feedback),
                };
                [earlier, Some(stage).filter(|it| *it != Stage::Feedback)]
            }
        };
        // A condition does not write what the key holds already, and only a watch can tell.
        let is_old_news = |outlet: &Outlet| {
            self.fixed.is_condition
                && cx.blackboard().is_watched(outlet.key)
                && outlet.value(&given.0).as_ref() == cx.value(outlet.key)
        };
        let mut outputs = given.clone();
        outputs.0.retain(|(name, _)| {
            let (mut unsure, mut outlets) = (latitude.unsure.iter(), self.fixed.outlets.iter());
            let may_go = unsure.any(|(it, when)| *when == stage && overlaps(it, &name.value))
                || outlets.any(|it| overlaps(&it.name, &name.value) && is_old_news(it));
            !may_go || choices.pick(2) == 0
        });
        let mut differs = outputs.0.len() != given.0.len();
        for (output, stages, values) in &latitude.free {
            if !passed.iter().flatten().any(|it| stages.contains(it)) {
                continue;
            }
            // To write what the key holds already is the same as to leave it alone.
            let outlet = self.fixed.outlets.iter().find(|it| it.name == *output);
            let outlet =
                outlet.filter(|it| outputs.0.is_empty() && !cx.blackboard().is_watched(it.key));
            let held = outlet.and_then(|it| cx.value(it.key)).cloned().map(Exact);
            let mut news = values.iter().filter(|&it| held != Some(Exact(it.clone())));
            let nth = choices.pick(news.clone().count() + 1).checked_sub(1);
            if let Some(value) = nth.and_then(|nth| news.nth(nth)) {
                outputs.0.retain(|(name, _)| *name.value != **output);
                outputs
                    .0
                    .push((unplaced(output.to_string()), value.clone()));
                differs = true;
            }
        }
        differs.then(|| {
            choices
                .log
                .push(Decision::Outputs(leaf, stage, outputs.clone()));
            outputs
        })
    }

    /// Lets the goals that this Cancel leaf may stop end for that reason.
    pub(super) fn call_off_goals(&self) {
        if self.kind() != Some(LeafKind::Cancel) {
            return;
        }
        let WorldState {
            choices, servers, ..
        } = &mut *self.world().lock();
        let latitude = (choices.as_ref()).and_then(|it| it.latitudes.get(&self.fixed.node));
        for &leaf in latitude.into_iter().flat_map(|it| &it.stops) {
            servers.call_off(leaf);
        }
    }
}
