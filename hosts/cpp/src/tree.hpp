// The hosted nodes of one tree. Their children are the executor's.
#pragma once

#include <functional>
#include <thread>

#include "mirror.hpp"

namespace bt_cpp_host {

/// Sends a request about a child, and gives the executor's answer.
using AskExecutor = std::function<Frame(const Frame&)>;

class Tree {
 public:
  Tree(const List& scopes, BT::BehaviorTreeFactory& factory, Objects& objects, AskExecutor ask);
  ~Tree();

  Mirror& mirror() { return mirror_; }

  /// Connects the ports that `plan` names. The node does not exist before `create`.
  void add(uint32_t number, const Value& plan);
  void create(uint32_t number, const std::shared_ptr<BT::WakeUpSignal>& wake_up);
  BT::NodeStatus tick(uint32_t number, BT::NodeStatus was);
  void halt(uint32_t number);
  void rewind(uint32_t number);

  /// Holds a RUNNING leaf's tick back until as much real time has passed as the tree's clock says.
  void keep_pace(uint32_t number, BT::NodeStatus was, std::chrono::nanoseconds tree_time);

  /// What the node has changed on the blackboard.
  std::vector<Change> changes(uint32_t number);

 private:
  class Child;
  struct Node;

  Frame ask(Node& parent, Kind kind, size_t child);
  void pass_on_resets(Node& parent);
  static void stop(Node& node);

  BT::BehaviorTreeFactory& factory_;
  AskExecutor ask_;
  Mirror mirror_;
  std::map<uint32_t, std::unique_ptr<Node>> nodes_;
};

}  // namespace bt_cpp_host
