// The stubs of the recorded cases. `@returns_ID` holds a stub's results, and `@events` its log.
#include "nodes.hpp"

namespace {

class Script {
 public:
  static void log(const TreeNode& node, const std::string& event) {
    auto events = blackboard_of(node).get<std::string>("@events");
    blackboard_of(node).set("@events", events + node.registrationName() + ":" + event + " ");
  }

  NodeStatus next(const TreeNode& node, const std::string& event) {
    log(node, event);
    auto key = "@returns_" + node.registrationName();
    auto returns = blackboard_of(node).get<std::vector<std::string>>(key);
    return BT::convertFromString<NodeStatus>(returns[next_++ % returns.size()]);
  }

 private:
  size_t next_ = 0;
};

struct ActionStub : BT::StatefulActionNode, Script {
  using StatefulActionNode::StatefulActionNode;
  NodeStatus onStart() override { return next(*this, "start"); }
  NodeStatus onRunning() override { return next(*this, "running"); }
  void onHalted() override { log(*this, "halted"); }
};

struct ConditionStub : BT::ConditionNode, Script {
  using ConditionNode::ConditionNode;
  NodeStatus tick() override { return next(*this, "tick"); }
};

}  // namespace

void register_corpus(BT::BehaviorTreeFactory& factory) {
  for (int number = 0; number < 25; number++) {
    factory.registerNodeType<ActionStub>("A" + std::to_string(number), BT::PortsList());
    factory.registerNodeType<ConditionStub>("C" + std::to_string(number), BT::PortsList());
  }
  // The library's own controls and decorators, under names that make them a plugin's.
  for (const auto& id : factory.builtinNodes()) {
    auto manifest = factory.manifests().at(id);
    if (manifest.type == BT::NodeType::CONTROL || manifest.type == BT::NodeType::DECORATOR) {
      manifest.registration_ID = "Hosted" + id;
      factory.registerBuilder(manifest, factory.builders().at(id));
    }
  }
}
