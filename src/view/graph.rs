//! A tree as a picture. Every format keeps the children in their order.

mod cards;
mod dot;
mod mermaid;
mod svg;
mod text;

pub(crate) use {cards::Graph, dot::Dot, mermaid::Mermaid, svg::Svg, text::Text};
