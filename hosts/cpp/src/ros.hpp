// The host's ROS node, and the entries that nodes expect to find with it.
#pragma once

#include "btcpp.hpp"
#include "value.hpp"

namespace bt_cpp_host {

class Ros {
 public:
  /// Adds what `entries` lacks. It is null if the host was built without rclcpp.
  static std::unique_ptr<Ros> start(int argc, char** argv, const Value& settings,
                                    BT::Blackboard& entries);

  /// Whether the program's own code has started ROS, or may have.
  static bool is_used_by_program();

  virtual ~Ros() = default;

  /// The `rclcpp::Node`.
  virtual std::shared_ptr<void> node() const = 0;

  /// Runs the callbacks that are due.
  virtual void spin_some() = 0;
};

}  // namespace bt_cpp_host
