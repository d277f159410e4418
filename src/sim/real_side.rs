//! What is left of a real leaf when a simulation scripts its other side.

use std::{
    any::Any,
    sync::{Arc, atomic::AtomicBool},
};

use super::{
    latitude::Profile, optional_mapping::OptionalMapping, outputs::Outlet, world::ScriptedWorld,
};
use crate::{
    engine::{Behavior, Build, NodeId, Saveable, StateVisitor},
    ros::leaves::{LeafKind, Mapping, Protocol, Setting, Unconnected, action_leaf},
    source::Diagnostic,
};

pub(crate) enum RealSide {
    /// It is no ROS leaf, so nothing of it runs.
    Nothing,
    /// A service or topic leaf.
    Mapping(LeafKind, Box<dyn Mapping>),
    /// The whole action leaf, as a client of the scripted servers.
    Action(Box<dyn Behavior>),
}

pub fn may_wait_for_cancels(real: &dyn Behavior) -> bool {
    let leaf = (real as &dyn Any).downcast_ref::<Unconnected>();
    leaf.is_some_and(|it| it.mapping.has(Setting::WaitForCancels))
}

/// Whether it has a topic, and so would hear something on a robot.
pub fn has_endpoint(real: &dyn Behavior) -> bool {
    let leaf = (real as &dyn Any).downcast_ref::<Unconnected>();
    leaf.is_some_and(|it| it.kind.is_some())
}

pub fn profile(real: &dyn Behavior, build: &Build) -> Profile {
    let leaf = (real as &dyn Any).downcast_ref::<Unconnected>();
    let leaf = leaf.filter(|it| it.kind.is_some());
    Profile {
        kind: leaf.and_then(|it| it.kind),
        name: leaf.and_then(|it| it.mapping.fixed_name()).map(Into::into),
        is_typed: leaf.is_some_and(|it| it.protocol.is_some()),
        is_query: leaf.is_none() && build.manifest.senses_robot && build.manifest.is_external,
        outlets: Outlet::all_of(build),
        effects: leaf.and_then(|it| it.mapping.effects()),
    }
}

impl RealSide {
    /// Also gives the leaf's types, if they are installed. The mapping runs while `is_mapped`.
    pub fn of(
        real: Box<dyn Behavior>,
        leaf: NodeId,
        world: &ScriptedWorld,
        is_mapped: &Arc<AtomicBool>,
        is_ever_mapped: bool,
    ) -> Result<(Self, Option<Protocol>), Diagnostic> {
        let unconnected = (real as Box<dyn Any>).downcast::<Unconnected>().ok();
        let Some((kind, real)) = unconnected.and_then(|it| Some((it.kind?, it))) else {
            return Ok((Self::Nothing, None));
        };
        let mapping = Box::new(OptionalMapping {
            real: real.mapping,
            is_used: is_mapped.clone(),
            is_ever_used: is_ever_mapped,
        });
        let world = world.clone();
        let side = match kind {
            LeafKind::Action => Self::Action(action_leaf(
                move |name| Ok(world.client(leaf, name)),
                mapping,
            )?),
            _ => Self::Mapping(kind, mapping),
        };
        Ok((side, real.protocol))
    }

    pub fn kind(&self) -> Option<LeafKind> {
        match self {
            Self::Nothing => None,
            Self::Mapping(kind, _) => Some(*kind),
            Self::Action(_) => Some(LeafKind::Action),
        }
    }
}

impl Saveable for RealSide {
    fn visit_state(&mut self, visitor: &mut StateVisitor) {
        match self {
            Self::Nothing => {}
            Self::Mapping(_, mapping) => mapping.visit_state(visitor),
            Self::Action(leaf) => leaf.visit_state(visitor),
        }
    }
}
