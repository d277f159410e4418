//! What a program adds to the executor, the navigator or `btx`.

use std::error::Error;

use crate::{
    engine::Registry,
    extend::NodeSet,
    nav2::{Distribution, Nav2, Tf},
    ros::{self, Ros},
    runtime::Observer,
};

/// A program's own nodes and observers. It ends in `run_executor`, `run_navigator` or
/// [`run_btx`](Self::run_btx).
pub struct Extensions {
    /// A set without a name is always there.
    sets: Vec<(Option<String>, Box<dyn NodeSet>)>,
    observers: Vec<Box<dyn Fn() -> Box<dyn Observer> + Send + Sync>>,
}

impl Extensions {
    /// Those of the stock programs: `TransformPose`, the set `nav2` of the sourced
    /// distribution, and a set such as `nav2-kilted` for each.
    pub fn new() -> Self {
        let (sets, observers) = (Vec::new(), Vec::new());
        let mut stock = Self { sets, observers }
            .nodes(Tf)
            .named_nodes("nav2", Nav2(Distribution::sourced()));
        for distribution in Distribution::ALL {
            stock = stock.named_nodes(&distribution.set_name(), Nav2(distribution));
        }
        stock
    }

    /// Adds nodes that every tree can use.
    pub fn nodes(mut self, set: impl NodeSet) -> Self {
        self.sets.push((None, Box::new(set)));
        self
    }

    /// Adds nodes that the parameter `node_sets` or the option `--node-set` has to ask for.
    pub fn named_nodes(mut self, name: &str, set: impl NodeSet) -> Self {
        self.sets.push((Some(name.into()), Box::new(set)));
        self
    }

    /// Adds an observer of the node's runs, or of `btx sim`'s. `make` is called once for a node, and
    /// once for each simulation.
    pub fn observer<O: Observer + 'static>(
        mut self,
        make: impl Fn() -> O + Send + Sync + 'static,
    ) -> Self {
        self.observers.push(Box::new(move || Box::new(make())));
        self
    }

    pub(crate) fn set_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.sets.iter().filter_map(|(name, _)| name.as_deref())
    }

    /// The sets that are always there, and those of these names.
    pub(crate) fn chosen(&self, names: &[String]) -> impl Iterator<Item = &dyn NodeSet> {
        let sets = self.sets.iter();
        sets.filter(|(name, _)| name.as_ref().is_none_or(|name| names.contains(name)))
            .map(|(_, set)| &**set)
    }

    /// The built-in nodes, the ROS leaves and the [chosen](Self::chosen) sets.
    pub(crate) fn registry(
        &self,
        names: &[String],
        ros: Option<&Ros>,
    ) -> Result<Registry, Box<dyn Error + Send + Sync>> {
        let mut registry = Registry::new();
        ros::register(&mut registry, ros);
        for set in self.chosen(names) {
            set.register(&mut registry, ros)?;
        }
        Ok(registry)
    }

    pub(crate) fn observers(&self) -> impl Iterator<Item = Box<dyn Observer>> {
        self.observers.iter().map(|make| make())
    }
}

impl Default for Extensions {
    fn default() -> Self {
        Self::new()
    }
}
