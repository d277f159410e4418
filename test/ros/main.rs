//! The programs and ROS leaves on real rcl and DDS, against rclpy peers in other processes.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod demo;
mod endpoints;
mod goals;
mod groot2;
mod isolation;
mod launch;
mod leaves;
mod messages;
mod recording;
mod replay;
mod server;
mod viewer;
