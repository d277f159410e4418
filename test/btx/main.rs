//! Everything that needs no ROS: the `btx` program, and the engine through its public API.

#[path = "../support/mod.rs"]
mod support;

mod folder;
mod hosted_corpus;
mod replay;

mod actions;
mod bench;
mod check;
mod commands;
mod corpus;
mod cpp_host;
mod differences;
mod extensions;
mod format_3;
mod found_files;
mod graph;
mod guards;
mod imports;
mod limits;
mod lints;
mod mission_nodes;
mod models;
mod nav2;
mod node_list;
mod package;
mod python_host;
mod recording;
mod released;
mod replay_command;
mod resources;
mod saved_page;
mod saved_state;
mod schema;
mod scripts;
mod sim;
mod sim_messages;
mod test_command;
mod verify;
mod verify_writes;
mod warehouse;
