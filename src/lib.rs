//! A ROS 2 behavior-tree executor.
