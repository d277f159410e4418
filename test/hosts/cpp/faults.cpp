// Nodes that go wrong.
#include <unistd.h>

#include <csignal>
#include <thread>
#include <utility>

#include "nodes.hpp"

namespace {

void misbehave(const std::string& how) {
  if (how == "crash") {
    std::raise(SIGSEGV);
  } else if (how == "exit") {
    std::exit(7);
  } else if (how == "throw") {
    throw std::out_of_range("no such shelf");
  } else if (how == "throw_int") {
    throw 7;
  } else if (static bool is_taken = false; how == "once" && std::exchange(is_taken, true)) {
    throw std::runtime_error("it has been declared already");
  } else if (how == "hang") {
    say("hanging");
    std::this_thread::sleep_for(std::chrono::hours(1));
  } else if (how == "chatter") {
    std::string line;
    std::getline(std::cin, line);
    std::cout << std::string(100000, 'x') << '\0' << "chatter" << std::endl;
  }
}

/// RUNNING until it is halted, or until `tick` is `succeed`.
struct Misbehave : BT::StatefulActionNode {
  Misbehave(const std::string& name, const BT::NodeConfig& config)
      : StatefulActionNode(name, config) {
    misbehave(port("create"));
  }

  static BT::PortsList providedPorts() {
    return {InputPort<std::string>("create"), InputPort<std::string>("tick"),
            InputPort<std::string>("halt")};
  }

  std::string port(const std::string& name) { return getInput<std::string>(name).value_or(""); }

  NodeStatus onStart() override {
    say("started in " + std::to_string(getpid()));
    return onRunning();
  }

  NodeStatus onRunning() override {
    misbehave(port("tick"));
    return port("tick") == "succeed" ? NodeStatus::SUCCESS : NodeStatus::RUNNING;
  }

  void onHalted() override {
    say("halted " + name());
    misbehave(port("halt"));
  }
};

struct Spin : BT::DecoratorNode {
  explicit Spin(const std::string& name) : DecoratorNode(name, {}) {}

  NodeStatus tick() override {
    while (child()->executeTick() == NodeStatus::RUNNING) {
    }
    return NodeStatus::SUCCESS;
  }
};

}  // namespace

void register_faults(BT::BehaviorTreeFactory& factory) {
  factory.registerNodeType<Misbehave>("Misbehave");
  factory.registerNodeType<Spin>("SpinOnChild");
}
