//! Nav2's nodes and `bt_navigator`, on real ROS against rclpy.

#[path = "../support/mod.rs"]
mod support;

mod navigator;
mod nodes;
mod stack;
