//! How a report names nodes and blackboards.

use foldhash::HashMap;

use crate::{record::Shape, source::clipped};

const NAME_CHARACTERS: usize = 80;

pub(super) struct Labels {
    /// By node: its name alone.
    pub titles: Vec<String>,
    /// By node: its type, name and place.
    pub nodes: Vec<String>,
    /// By scope: what goes before the name of a key.
    pub scopes: Vec<String>,
}

impl Labels {
    pub fn of(shape: &Shape) -> Self {
        let short = |text: &str| clipped(text, NAME_CHARACTERS);
        let titles = Vec::from_iter(shape.titles().iter().map(|title| short(title)));
        let (mut scopes, mut calls) = (Vec::<String>::new(), HashMap::<_, usize>::default());
        for scope in &shape.scopes {
            *calls.entry(&scope.tree_id).or_default() += 1;
            scopes.push(scope.caller.map_or(String::new(), |caller| {
                let above = scopes.get(shape.nodes[caller].scope);
                let above = above.map_or(String::new(), |above| clipped(above, 400));
                format!("{above}{}/", titles[caller])
            }));
        }
        let nodes = shape.nodes.iter().zip(&titles).map(|(node, title)| {
            let mut label = short(&node.type_id);
            if *title != label {
                label += &format!(" \"{title}\"");
            }
            let file = node.file.rsplit('/').next().unwrap_or_default();
            if !file.is_empty() {
                label += &format!(" ({}:{})", short(file), node.line);
            }
            // Every call of a subtree has the same lines.
            if calls[&shape.scopes[node.scope].tree_id] > 1 {
                label += &format!(" in {}", scopes[node.scope].trim_end_matches('/'));
            }
            label
        });
        Self {
            nodes: nodes.collect(),
            titles,
            scopes,
        }
    }
}
