// Nodes that pass values on.
#include <nav_msgs/msg/path.hpp>
#include <test_msgs/msg/unbounded_sequences.hpp>
#include <test_msgs/msg/w_strings.hpp>

#include "nodes.hpp"

namespace {

using geometry_msgs::msg::PoseStamped;
using nav_msgs::msg::Path;

enum class Gear { LOW = 1, HIGH = 2 };

/// It says when the last copy of it is gone.
struct Parcel {
  std::vector<std::string> labels;
  std::shared_ptr<void> seal{nullptr, [](void*) { say("a parcel is gone"); }};
};

template <class Body>
void add(BT::BehaviorTreeFactory& factory, const std::string& id, BT::PortsList ports, Body body) {
  auto tick = [body](TreeNode& node) { return body(node), NodeStatus::SUCCESS; };
  factory.registerSimpleAction(id, tick, std::move(ports));
}

template <class T>
T input(TreeNode& node, const std::string& port) {
  auto value = node.getInput<T>(port);
  return value ? *value : throw std::runtime_error(value.error());
}

template <class T>
void add_copy(BT::BehaviorTreeFactory& factory, const std::string& name) {
  add(factory, "Copy" + name, {InputPort<T>("in"), OutputPort<T>("out")},
      [](TreeNode& node) { node.setOutput("out", input<T>(node, "in")); });
}

void add_messages(BT::BehaviorTreeFactory& factory) {
  add_copy<builtin_interfaces::msg::Time>(factory, "Time");
  add_copy<std::vector<PoseStamped>>(factory, "Poses");
  add_copy<PoseStamped::SharedPtr>(factory, "SharedPose");
  add_copy<test_msgs::msg::UnboundedSequences>(factory, "Sequences");
  add_copy<test_msgs::msg::WStrings>(factory, "WStrings");
  add(factory, "Plan",
      {InputPort<PoseStamped>("goal"), InputPort<int>("steps"), OutputPort<Path>("path")},
      [](TreeNode& node) {
        Path path;
        auto goal = input<PoseStamped>(node, "goal");
        int steps = input<int>(node, "steps");
        path.header = goal.header;
        for (int step = 1; step <= steps; step++) {
          path.poses.push_back(goal);
          path.poses.back().pose.position.x *= double(step) / steps;
        }
        node.setOutput("path", path);
      });
  add(factory, "CountPoses", {InputPort<Path>("path"), OutputPort<int>("count")},
      [](TreeNode& node) {
        auto path = node.getLockedPortContent("path");
        int count = path->castPtr<Path>()->poses.size();
        node.setOutput("count", count);
      });
  add(factory, "ReadGoalsDirectly", {}, [](TreeNode& node) {
    BT::Any copy = *blackboard_of(node).getAnyLocked("goals").get();
    auto goals = copy.cast<std::vector<PoseStamped>>();
    auto goal = blackboard_of(node).get<PoseStamped>("goal");
    blackboard_of(node).set("frames", goal.header.frame_id + goals.back().header.frame_id);
  });
}

void add_parcels(BT::BehaviorTreeFactory& factory) {
  add(factory, "Pack", {InputPort<std::string>("label"), OutputPort<Parcel>("parcel")},
      [](TreeNode& node) {
        node.setOutput("parcel", Parcel{{input<std::string>(node, "label")}});
      });
  add(factory, "Stamp", {InputPort<Parcel>("parcel")}, [](TreeNode& node) {
    node.getLockedPortContent("parcel")->castPtr<Parcel>()->labels.push_back("stamped");
  });
  add(factory, "Unpack", {InputPort<Parcel>("parcel"), OutputPort("labels")},
      [](TreeNode& node) { node.setOutput("labels", input<Parcel>(node, "parcel").labels); });
}

}  // namespace

void register_values(BT::BehaviorTreeFactory& factory) {
  add_copy<bool>(factory, "Bool");
  add_copy<int>(factory, "Int");
  add_copy<uint64_t>(factory, "Large");
  add_copy<double>(factory, "Real");
  add_copy<std::string>(factory, "Text");
  add_copy<Gear>(factory, "Gear");
  add_copy<std::vector<double>>(factory, "Reals");
  add_copy<std::vector<std::string>>(factory, "Texts");
  factory.registerScriptingEnums<Gear>();
  add_messages(factory);
  add_parcels(factory);
  add(factory, "Append", {BidirectionalPort<std::vector<int>>("list")}, [](TreeNode& node) {
    node.getLockedPortContent("list")->castPtr<std::vector<int>>()->push_back(9);
  });
  add(factory, "DoubleDirectly", {InputPort<std::string>("from"), InputPort<std::string>("to")},
      [](TreeNode& node) {
        auto number = blackboard_of(node).get<double>(input<std::string>(node, "from"));
        blackboard_of(node).set(input<std::string>(node, "to"), number * 2);
      });
  add(factory, "UnsetDirectly", {InputPort<std::string>("key")},
      [](TreeNode& node) { blackboard_of(node).unset(input<std::string>(node, "key")); });
}
