#pragma once

#include <behaviortree_cpp/bt_factory.h>

using BT::BidirectionalPort, BT::InputPort, BT::OutputPort;
using BT::NodeStatus, BT::TreeNode;

void register_corpus(BT::BehaviorTreeFactory& factory);
void register_faults(BT::BehaviorTreeFactory& factory);
void register_values(BT::BehaviorTreeFactory& factory);

inline BT::Blackboard& blackboard_of(const TreeNode& node) { return *node.config().blackboard; }

inline void say(const std::string& line) { std::cout << line + "\n"; }
