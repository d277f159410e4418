// One node of each kind that the recorded cases do not have.
#include <thread>

#include "nodes.hpp"

namespace {

struct Threaded : BT::ThreadedAction {
  using ThreadedAction::ThreadedAction;

  NodeStatus tick() override {
    auto end =
        std::chrono::steady_clock::now() + std::chrono::milliseconds(getInput<int>("msec").value());
    while (std::chrono::steady_clock::now() < end) {
      if (isHaltRequested()) {
        say("the thread was halted");
        return NodeStatus::FAILURE;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    setOutput("done", true);
    return NodeStatus::SUCCESS;
  }
};

struct Coroutine : BT::CoroActionNode {
  using CoroActionNode::CoroActionNode;

  NodeStatus tick() override {
    for (int step = 1; step <= 3; step++) {
      setOutput("step", step);
      setStatusRunningAndYield();
    }
    return NodeStatus::SUCCESS;
  }
};

}  // namespace

struct Instant : BT::SyncActionNode {
  explicit Instant(const std::string& name) : SyncActionNode(name, {}) {}
  NodeStatus tick() override { return NodeStatus::SUCCESS; }
};

BT_REGISTER_NODES(factory) {
  register_corpus(factory);
  register_faults(factory);
  register_values(factory);
  factory.registerNodeType<Threaded>(
      "Threaded", BT::PortsList{InputPort<int>("msec", 20, "How long"), OutputPort<bool>("done")});
  factory.addMetadataToManifest("Threaded", {{"description", "Works on a thread."}});
  factory.registerNodeType<Coroutine>("Coroutine", BT::PortsList{OutputPort<int>("step")});
  factory.registerNodeType<Instant>("Instant");
  factory.registerSimpleCondition("Slow",
                                  [](TreeNode& node) {
                                    say("thinking");
                                    auto time = node.getInput<int>("msec").value();
                                    std::this_thread::sleep_for(std::chrono::milliseconds(time));
                                    return NodeStatus::SUCCESS;
                                  },
                                  {InputPort<int>("msec")});
}
