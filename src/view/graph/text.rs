//! An outline for terminals, one node to a line, with nothing cut short.

use std::fmt;

use super::cards::Graph;

pub(crate) struct Text<'a>(pub &'a Graph);

impl fmt::Display for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self(graph) = self;
        writeln!(out, "{}", graph.title)?;
        let mut rails: Vec<&str> = Vec::new();
        for card in &graph.cards {
            rails.truncate(card.depth);
            let (branch, rail) = match card.is_last_child {
                true => ("└─ ", "   "),
                false => ("├─ ", "│  "),
            };
            write!(out, "{}{branch}", rails.concat())?;
            rails.push(rail);
            match &card.type_id {
                Some(type_id) => write!(out, "{} [{type_id}]", card.name)?,
                None => write!(out, "{}", card.name)?,
            }
            for (name, value) in &card.attributes {
                write!(out, " {name}=\"{value}\"")?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
