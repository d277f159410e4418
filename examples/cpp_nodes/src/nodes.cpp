// An ordinary plugin: nothing in it knows of bt_executor.
#include <behaviortree_cpp/bt_factory.h>

#include <nav_msgs/msg/path.hpp>

using geometry_msgs::msg::PoseStamped;
using nav_msgs::msg::Path;

class PlanRows : public BT::SyncActionNode {
 public:
  using SyncActionNode::SyncActionNode;

  static BT::KeyValueVector metadata() {
    return {{"description", "Plans a path back and forth over a field."}};
  }

  static BT::PortsList providedPorts() {
    return {
        BT::InputPort<double>("length", "Metres along a row"),
        BT::InputPort<int>("rows", 2, "How many rows"),
        BT::InputPort<double>("spacing", 0.5, "Metres between rows"),
        BT::OutputPort<Path>("path", "The ends of the rows, in the order of driving"),
    };
  }

  BT::NodeStatus tick() override {
    auto length = getInput<double>("length");
    if (!length) {
      throw BT::RuntimeError(length.error());
    }
    Path path;
    path.header.frame_id = "map";
    for (int end = 0; end < 2 * getInput<int>("rows").value(); end++) {
      PoseStamped& pose = path.poses.emplace_back();
      pose.header = path.header;
      pose.pose.position.x = (end + 1) / 2 % 2 * *length;
      pose.pose.position.y = end / 2 * getInput<double>("spacing").value();
    }
    setOutput("path", path);
    return path.poses.empty() ? BT::NodeStatus::FAILURE : BT::NodeStatus::SUCCESS;
  }
};

BT_REGISTER_NODES(factory) { factory.registerNodeType<PlanRows>("PlanRows"); }
