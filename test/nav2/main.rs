//! Nav2's nodes and `bt_navigator`, on real ROS against rclpy.

#[path = "../support/mod.rs"]
mod support;

mod beside_nav2;
mod navigator;
mod nodes;
#[allow(dead_code, reason = "the benchmarks use the rest")]
mod real;
mod stack;
