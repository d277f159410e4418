#include "tree.hpp"

#include <atomic>

namespace bt_cpp_host {

using BT::NodeStatus;

struct Tree::Node {
  std::string id;
  std::string name;
  uint32_t scope = 0;
  Config config;
  std::vector<const Entry*> outputs;
  std::vector<std::unique_ptr<Child>> children;
  std::unique_ptr<BT::TreeNode> instance;
  /// The thread that is in a call of the executor's, which alone may ask about children.
  std::atomic<std::thread::id> caller;
  /// When the tree's clock was zero, had it run in real time since this node started.
  std::chrono::steady_clock::time_point epoch;

  bool is_being_called() const { return caller == std::this_thread::get_id(); }

  /// Marks a call for as long as it lives.
  auto call() {
    caller = std::this_thread::get_id();
    auto end = [](Node* node) { node->caller = std::thread::id(); };
    return std::unique_ptr<Node, decltype(end)>(this, end);
  }
};

/// Stands for a child in the executor.
class Tree::Child : public BT::ActionNodeBase {
 public:
  Child(const std::string& name, Tree& tree, Node& parent)
      : ActionNodeBase(name, {}), tree_(tree), parent_(parent), index_(parent.children.size()) {}

  NodeStatus executeTick() override { return tick(); }

  NodeStatus tick() override {
    if (!parent_.is_being_called()) {
      throw std::logic_error("a child can only be ticked from its parent's own tick");
    }
    tree_.pass_on_resets(parent_);
    return static_cast<NodeStatus>(tree_.ask(parent_, Kind::tick_child, index_).status);
  }

  void halt() override {
    Parent::set_status(*this, NodeStatus::IDLE);
    if (parent_.is_being_called()) {
      tree_.pass_on_resets(parent_);
    } else {
      // A timer's thread does this. The executor hears of it in the next tick.
      Channel::wake_trees();
    }
  }

  void set_state(NodeStatus state) {
    state_ = state;
    Parent::set_status(*this, state);
  }

  /// A parent resets a child that has ended without calling it, so that shows only here.
  bool was_reset() const { return state_ != NodeStatus::IDLE && status() == NodeStatus::IDLE; }

 private:
  Tree& tree_;
  Node& parent_;
  size_t index_;
  NodeStatus state_ = NodeStatus::IDLE;
};

Tree::Tree(const List& scopes, BT::BehaviorTreeFactory& factory, Objects& objects, AskExecutor ask)
    : factory_(factory), ask_(std::move(ask)), mirror_(scopes, objects) {}

Tree::~Tree() {
  for (auto& [number, node] : nodes_) {
    try {
      if (node->instance) {
        stop(*node);
      }
    } catch (const std::exception& error) {
      std::cerr << "bt_cpp_host: halting " << node->name << ": " << error.what() << std::endl;
    }
  }
}

void Tree::add(uint32_t number, const Value& plan) {
  Node& node = *(nodes_[number] = std::make_unique<Node>());
  node.id = plan["id"].text();
  node.name = plan["name"].text();
  node.scope = plan["scope"].number<uint32_t>().value();
  const auto& manifest = factory_.manifests().at(node.id);
  Config& config = node.config;
  config.blackboard = mirror_.blackboard(node.scope);
#if !BT_CPP_HOST_VERSION_3
  config.manifest = &manifest;
  config.uid = number + 1;
  config.path = node.name == node.id ? node.id + "::" + std::to_string(config.uid) : node.name;
#endif
  for (const Value& port : plan["ports"].list()) {
    const std::string& name = port["name"].text();
    const BT::PortInfo& info = manifest.ports.at(name);
    bool has_key = !port["key"].is_none();
    std::string text = has_key ? mirror_.connect(node.scope, port, info) : port["text"].text();
    if (info.direction() != BT::PortDirection::OUTPUT) {
      config.input_ports[name] = text;
    }
    if (info.direction() != BT::PortDirection::INPUT) {
      config.output_ports[name] = text;
      if (has_key) {
        node.outputs.push_back(mirror_.entry(port["key"]));
      }
    }
  }
  for (const auto& [name, info] : manifest.ports) {
    if (info.direction() != BT::PortDirection::OUTPUT && !default_of(info).empty()) {
      config.input_ports.emplace(name, default_of(info));
    }
  }
  for (const Value& name : plan["children"].list()) {
    node.children.push_back(std::make_unique<Child>(name.text(), *this, node));
  }
}

void Tree::create(uint32_t number, const std::shared_ptr<BT::WakeUpSignal>& wake_up) {
  Node& node = *nodes_.at(number);
  node.instance = factory_.instantiateTreeNode(node.name, node.id, node.config);
  Parent::set_wake_up(*node.instance, wake_up);
  for (const auto& child : node.children) {
    if (auto* control = dynamic_cast<BT::ControlNode*>(node.instance.get())) {
      control->addChild(child.get());
    } else {
      dynamic_cast<BT::DecoratorNode&>(*node.instance).setChild(child.get());
    }
  }
}

NodeStatus Tree::tick(uint32_t number, NodeStatus was) {
  Node& node = *nodes_.at(number);
  // A RUNNING node may have moved on by itself, on its own thread.
  if (was != NodeStatus::RUNNING) {
    Parent::set_status(*node.instance, was);
  }
  auto call = node.call();
  NodeStatus status = node.instance->executeTick();
  pass_on_resets(node);
  return status;
}

void Tree::halt(uint32_t number) {
  Node& node = *nodes_.at(number);
  auto call = node.call();
  if (node.instance->status() == NodeStatus::RUNNING || !node.children.empty()) {
    bt_cpp_host::halt(*node.instance);
  }
  Parent::set_status(*node.instance, NodeStatus::IDLE);
  // The executor resets whichever child is left.
  for (const auto& child : node.children) {
    child->set_state(NodeStatus::IDLE);
  }
}

void Tree::rewind(uint32_t number) { stop(*nodes_.at(number)); }

/// As BehaviorTree.CPP does with every node of a tree that is halted, whatever its status.
void Tree::stop(Node& node) {
  for (const auto& child : node.children) {
    child->set_state(NodeStatus::IDLE);
  }
  bt_cpp_host::halt(*node.instance);
  Parent::set_status(*node.instance, NodeStatus::IDLE);
}

void Tree::keep_pace(uint32_t number, NodeStatus was, std::chrono::nanoseconds tree_time) {
  Node& node = *nodes_.at(number);
  auto now = std::chrono::steady_clock::now();
  if (was != NodeStatus::RUNNING) {
    node.epoch = now - tree_time;
  } else if (node.children.empty()) {
    // Well within the time that a tick may take.
    std::this_thread::sleep_until(std::min(node.epoch + tree_time, now + std::chrono::seconds(1)));
  }
}

std::vector<Change> Tree::changes(uint32_t number) {
  static const std::vector<const Entry*> none;
  Node& node = *nodes_.at(number);
  // Comparing a large output at every tick of a long action would cost too much.
  bool is_running = node.instance && node.instance->status() == NodeStatus::RUNNING;
  return mirror_.collect(node.scope, is_running ? none : node.outputs);
}

Frame Tree::ask(Node& parent, Kind kind, size_t child) {
  Frame request;
  request.kind = kind;
  request.node = child;
  request.changes = mirror_.collect(parent.scope, {});
  Frame answer = ask_(request);
  mirror_.apply(answer.changes);
  if (answer.kind == Kind::child_fault) {
    throw std::runtime_error("its child has faulted");
  }
  parent.children[child]->set_state(static_cast<NodeStatus>(answer.state));
  return answer;
}

void Tree::pass_on_resets(Node& parent) {
  for (size_t index = 0; index < parent.children.size(); index++) {
    if (parent.children[index]->was_reset()) {
      ask(parent, Kind::reset_child, index);
    }
  }
}

}  // namespace bt_cpp_host
