//! The programs and ROS leaves on real rcl and DDS, against rclpy peers in other processes.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod endpoints;
mod isolation;
mod server;
mod viewer;
