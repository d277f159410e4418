// Loads plugins into a factory, and describes its nodes.
#pragma once

#include <map>
#include <set>

#include "btcpp.hpp"
#include "value.hpp"

namespace bt_cpp_host {

/// Laid out like BehaviorTree.ROS2's `RosNodeParams`, so that the host needs none of its headers.
/// Later versions hold a `std::weak_ptr`, which has the same two words.
struct RosNodeParams {
  /// An `rclcpp::Node`, or null.
  std::shared_ptr<void> node;
  std::string default_port_value;
  std::chrono::milliseconds server_timeout{};
  std::chrono::milliseconds wait_for_server_timeout{};
};

class Plugins {
 public:
  /// `uses_ros` tells whether the nodes that the factory has already need a robot.
  Plugins(BT::BehaviorTreeFactory& factory, bool uses_ros);

  void load(const std::string& file, bool is_optional, const RosNodeParams& params);

  Value describe() const;

  /// Throws if the port's type cannot be read from `text`.
  void check_literal(const std::string& id, const std::string& port, const std::string& text) const;

 private:
  void note_new_nodes(bool needs_robot);

  BT::BehaviorTreeFactory& factory_;
  std::set<void*> called_;
  /// For each node that is not built in.
  std::map<std::string, bool> needs_robot_;
};

}  // namespace bt_cpp_host
