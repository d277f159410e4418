// Runs the nodes of a BehaviorTree.CPP factory for bt_executor.
#pragma once

#if BT_CPP_HOST_VERSION_3
#include <behaviortree_cpp_v3/bt_factory.h>
#else
#include <behaviortree_cpp/bt_factory.h>
#endif

namespace bt_cpp_host {

/// Serves the executor that started this program until it is done, and gives the exit status.
/// Call it from `main`, in place of creating and ticking a tree, and name the program in `plugins`.
///
/// Every tree and subtree starts with the values of `entries`. If its key `node` holds an
/// `rclcpp::Node::SharedPtr`, the host uses that node instead of making one.
int serve(int argc, char** argv, BT::BehaviorTreeFactory& factory,
          const BT::Blackboard::Ptr& entries = BT::Blackboard::create());

}  // namespace bt_cpp_host
