// Registers a node as BehaviorTree.ROS2's `CreateRosNodePlugin` does.
#include "nodes.hpp"

struct RosNodeParams {
  std::weak_ptr<void> nh;
  std::string default_port_value;
  std::chrono::milliseconds server_timeout;
  std::chrono::milliseconds wait_for_server_timeout;
};

extern "C" void BT_RegisterRosNodeFromPlugin(BT::BehaviorTreeFactory& factory,
                                             const RosNodeParams& params) {
  factory.registerSimpleAction("MoveRobot", [params](TreeNode&) {
    say("the robot moves, with a timeout of " + std::to_string(params.server_timeout.count()));
    return NodeStatus::FAILURE;
  });
}
