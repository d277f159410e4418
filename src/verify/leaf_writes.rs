//! Matches each way in which a scripted leaf could write a key with what the rules say of it.

use std::sync::Arc;

use foldhash::HashMap;

use super::model::Doubt;
use crate::{
    engine::{Key, NodeId, NodeView, Outline, ScopeId},
    ros::leaves::{LeafKind, Stage, Writing},
    sim::{Latitude, Outlet, Profile, Substitutions, Traits, below, scenario::Run},
    value::{Exact, FieldPath, Value},
};

/// What the rules say that a leaf writes to one key.
#[derive(Default)]
pub(super) struct Listing {
    /// Whether some write has no values at all.
    pub has_gap: bool,
    /// Whether only fields of the value are listed.
    pub is_partial: bool,
    pub values: Vec<Value>,
}

#[derive(Default)]
pub(super) struct LeafWrites {
    pub latitudes: HashMap<NodeId, Arc<Latitude>>,
    pub listings: HashMap<(NodeId, Key), Listing>,
    /// The leaves that may write the values of `any_time`.
    pub free_writers: Vec<NodeId>,
    /// The leaves that a Cancel leaf may stop.
    pub stoppable: Vec<NodeId>,
    /// Why some leaf cannot write here as it would on a robot.
    pub doubt: Option<Doubt>,
}

/// The name of a key of the main tree.
pub(super) fn main_name(outline: &Outline, key: Key) -> Option<&str> {
    let (scope, name) = &outline.keys[key.index()];
    name.as_deref().filter(|_| *scope == ScopeId::ROOT)
}

impl LeafWrites {
    pub fn new(
        outline: &Outline,
        substitutions: &Substitutions,
        any_time: &[(String, Vec<Value>)],
    ) -> Self {
        let values_of = |key| {
            let name = main_name(outline, key)?;
            let found = any_time
                .iter()
                .find(|(it, _)| it.trim_start_matches('@') == name);
            found.map(|(_, values)| &values[..])
        };
        let (mut this, traits) = (Self::default(), substitutions.traits());
        for (&leaf, profile) in &traits.profiles {
            let runs = substitutions.first_runs(leaf);
            let runs = &runs[..runs.partition_point(|run| !run.is_own_cancel())];
            let effects = profile.effects.as_ref();
            let mut latitude = Latitude {
                stops: stopped_by(profile, &traits, substitutions),
                may_succeed_unanswered: effects.is_some_and(|it| it.may_succeed_unanswered),
                ..Latitude::default()
            };
            for outlet in &profile.outlets {
                let output = Output::of(outlet, profile, runs);
                this.add(leaf, &output, values_of(outlet.key), &mut latitude);
                this.doubt = this
                    .doubt
                    .or_else(|| output.lacking_field(outline.node(leaf)));
            }
            this.stoppable.extend(&latitude.stops);
            if !latitude.free.is_empty()
                || !latitude.stops.is_empty()
                || latitude.may_succeed_unanswered
                || !runs[0].outputs.0.is_empty()
            {
                this.latitudes.insert(leaf, Arc::new(latitude));
            }
        }
        for leaf in traits.unheard.iter().map(|&it| outline.node(it)) {
            let mut written = leaf
                .uses()
                .iter()
                .filter(|it| super::unknown_values::writes(it));
            if written.any(|it| values_of(it.key).is_some()) {
                this.doubt = Some(Doubt {
                    cause: format!("{leaf} writes a key of `any_time`, but gets no message here"),
                    help: "list that leaf under `leaves`",
                });
            }
        }
        this
    }

    fn add(
        &mut self,
        leaf: NodeId,
        output: &Output,
        any_time: Option<&[Value]>,
        latitude: &mut Latitude,
    ) {
        let Output {
            outlet,
            writings,
            listed,
            ..
        } = output;
        if writings.is_empty() {
            return;
        }
        let listing = self.listings.entry((leaf, outlet.key)).or_default();
        listing.values.extend(listed.iter().cloned());
        listing.is_partial |= output.is_partial();
        let unlisted = writings.iter().filter(|it| !output.is_written_by_runs(it));
        let mut stages: Vec<_> = unlisted.map(|it| it.stage).collect();
        let is_opaque = output.profile.effects.is_none();
        if !listed.is_empty() && !is_opaque && stages.contains(&Stage::Halt) {
            stages.retain(|stage| *stage != Stage::Halt);
            (latitude.free).push((outlet.name.clone(), vec![Stage::Halt], listed.clone()));
        }
        match any_time {
            _ if stages.is_empty() => {}
            Some(values) => {
                listing.values.extend_from_slice(values);
                (latitude.free).push((outlet.name.clone(), stages, values.to_vec()));
                self.free_writers.push(leaf);
            }
            // Of a leaf that only its own code knows, the listing is all that is assumed.
            None => listing.has_gap |= !is_opaque || listed.is_empty(),
        }
        if listed.is_empty() || is_opaque || output.runs[0].is_mapped() {
            return;
        }
        let is_sure = |stage| writings.iter().any(|it| it.stage == stage && it.is_sure);
        if !is_sure(Stage::Success) {
            latitude.unsure.push((outlet.name.clone(), Stage::Success));
        }
        // A FAILURE without any output is among the runs.
        if !is_sure(Stage::Failure) && output.runs[0].outputs.0.len() > 1 {
            latitude.unsure.push((outlet.name.clone(), Stage::Failure));
        }
    }
}

/// One output of a scripted leaf.
struct Output<'a> {
    outlet: &'a Outlet,
    profile: &'a Profile,
    runs: &'a [Run],
    writings: Vec<Writing>,
    /// Its values under `outputs`. There are none if some listed message lacks it.
    listed: Vec<Value>,
}

impl<'a> Output<'a> {
    fn of(outlet: &'a Outlet, profile: &'a Profile, runs: &'a [Run]) -> Self {
        use Stage::*;
        let first_of_key = profile.outlets.iter().find(|it| it.key == outlet.key);
        let is_alias =
            outlet.name.starts_with('@') && first_of_key.is_some_and(|it| it.name != outlet.name);
        let writings = match &profile.effects {
            Some(effects) => {
                let own = effects
                    .writings
                    .iter()
                    .filter(|it| it.output == outlet.name);
                own.cloned().collect()
            }
            None if is_alias => Vec::new(),
            None => {
                let stages = [Start, Feedback, Success, Failure, Halt].into_iter();
                let stages = stages.filter(|it| *it == Success || !profile.is_query);
                let writing = |stage| Writing {
                    output: outlet.name.clone(),
                    stage,
                    is_sure: false,
                    is_reason: false,
                };
                stages.map(writing).collect()
            }
        };
        let given = runs.iter().filter(|run| !run.outputs.0.is_empty());
        let given: Option<Vec<_>> = given.map(|run| outlet.value(&run.outputs.0)).collect();
        let (mut listed, mut seen) = (given.unwrap_or_default(), foldhash::HashSet::default());
        listed.retain(|value| seen.insert(Exact(value.clone())));
        Self {
            outlet,
            profile,
            runs,
            writings,
            listed,
        }
    }

    /// Runs give outputs when they end, and messages to a mapping that gets no feedback.
    fn is_written_by_runs(&self, writing: &Writing) -> bool {
        let is_mapped = self.runs[0].is_mapped() && !writing.is_reason;
        match writing.stage {
            Stage::Success | Stage::Failure => is_mapped || !self.listed.is_empty(),
            Stage::Start | Stage::Halt => is_mapped,
            Stage::Feedback => false,
        }
    }

    fn is_partial(&self) -> bool {
        let names = self.runs[0].outputs.0.iter().map(|(name, _)| &*name.value);
        let mut whole = names.filter_map(|name| below(&self.outlet.name, name));
        !self.listed.is_empty() && whole.next().is_none()
    }

    /// Such a message makes the leaf fail, which one of the real type could not.
    fn lacking_field(&self, leaf: NodeView) -> Option<Doubt> {
        let mut messages = self.runs.iter().filter_map(Run::received);
        let lacks_it = messages.any(|(part, message)| {
            let path = below(&self.outlet.name, part).and_then(FieldPath::parse);
            path.is_some_and(|path| path.missing_field(&message.value).is_some())
        });
        (lacks_it && !self.profile.is_typed).then(|| Doubt {
            cause: format!(
                "{leaf} stores `{}`, which a listed message lacks",
                self.outlet.name
            ),
            help: "give each listed message every field that the tree reads",
        })
    }
}

/// The leaves on a Cancel leaf's server that could not succeed in the same way without it.
fn stopped_by(cancel: &Profile, traits: &Traits, substitutions: &Substitutions) -> Vec<NodeId> {
    if cancel.kind != Some(LeafKind::Cancel) {
        return Vec::new();
    }
    // `spin`, `/spin` and `/robot/spin` may be one server.
    fn last_word(profile: &Profile) -> Option<&str> {
        profile.name.as_deref()?.rsplit('/').next()
    }
    let is_stopped = |leaf: &NodeId| {
        let names = last_word(cancel).zip(traits.profiles.get(leaf).and_then(last_word));
        let has_runs = substitutions
            .first_runs(*leaf)
            .iter()
            .any(Run::is_own_cancel);
        names.is_none_or(|(a, b)| a == b) && (has_runs || traits.wait_for_cancels)
    };
    traits
        .goal_senders
        .iter()
        .copied()
        .filter(is_stopped)
        .collect()
}
