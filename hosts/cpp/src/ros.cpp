#include "ros.hpp"

#include <rclcpp/rclcpp.hpp>

#if BT_CPP_HOST_TF2
#include <tf2_ros/buffer.h>
#include <tf2_ros/create_timer_ros.h>
#include <tf2_ros/transform_listener.h>
#endif
#if BT_CPP_HOST_NAV2
#include <nav2_util/odometry_utils.hpp>
#endif

namespace bt_cpp_host {
namespace {

rclcpp::ParameterValue parameter_value(const Value& value) {
  if (auto* flag = value.as<bool>()) {
    return rclcpp::ParameterValue(*flag);
  }
  if (auto* whole = value.as<int64_t>()) {
    return rclcpp::ParameterValue(*whole);
  }
  if (auto* real = value.as<double>()) {
    return rclcpp::ParameterValue(*real);
  }
  if (value.as<std::string>()) {
    return rclcpp::ParameterValue(value.text());
  }
  std::vector<std::string> texts;
  for (const Value& item : value.list()) {
    texts.push_back(item.text());
  }
  return rclcpp::ParameterValue(texts);
}

rclcpp::Node::SharedPtr make_node(const Value& settings) {
  auto node = std::make_shared<rclcpp::Node>(settings["node_name"].text() + "_cpp_host");
  const Record& parameters = *settings["parameters"].as<Record>();
  for (size_t index = 0; index < parameters.values.size(); index++) {
    const std::string& name = parameters.layout->fields[index];
    // The executor has read the override already, and takes `30` for `30.0` where rclcpp does not.
    if (!node->has_parameter(name)) {
      node->declare_parameter(name, parameter_value(parameters.values[index]),
                              rcl_interfaces::msg::ParameterDescriptor(), true);
    }
  }
  return node;
}

class RosNode : public Ros {
 public:
  RosNode(const Value& settings, BT::Blackboard& entries) : entries_(entries) {
    auto given = entries.getEntry("node");
    bool is_given = given && given->value.type() == typeid(rclcpp::Node::SharedPtr);
    node_ = is_given ? given->value.cast<rclcpp::Node::SharedPtr>() : make_node(settings);
    add("node", [&] { return node_; });
    add_milliseconds("bt_loop_duration", "bt_loop_duration", 10);
    add_milliseconds("server_timeout", "default_server_timeout", 20);
    add_milliseconds("cancel_timeout", "default_cancel_timeout", 50);
    add_milliseconds("wait_for_service_timeout", "wait_for_service_timeout", 1000);
#if BT_CPP_HOST_TF2
    add("tf_buffer", [&] {
      auto buffer = std::make_shared<tf2_ros::Buffer>(node_->get_clock());
      buffer->setCreateTimerInterface(std::make_shared<tf2_ros::CreateTimerROS>(
          node_->get_node_base_interface(), node_->get_node_timers_interface()));
      buffer->setUsingDedicatedThread(true);
      auto listener = std::make_shared<tf2_ros::TransformListener>(*buffer, node_, true);
      transforms_ =
          std::make_shared<std::pair<decltype(buffer), decltype(listener)>>(buffer, listener);
      return buffer;
    });
#endif
#if BT_CPP_HOST_NAV2
    add("odom_smoother", [&] {
      auto topic = setting("odom_topic", std::string("odom"));
      return std::make_shared<nav2_util::OdomSmoother>(node_, setting("filter_duration", 0.3),
                                                       topic);
    });
#endif
  }

  std::shared_ptr<void> node() const override { return node_; }

  // The node is in the executor only meanwhile, so that a tree's node may spin it in its tick.
  void spin_some() override {
    if (rclcpp::ok() && !node_->get_node_base_interface()->get_associated_with_executor_atomic()) {
      executor_.add_node(node_, false);
      executor_.spin_some();
      executor_.remove_node(node_, false);
    }
  }

 private:
  template <class Make>
  void add(const std::string& key, Make make) {
    if (!entries_.getEntry(key)) {
      entries_.set(key, make());
    }
  }

  /// A parameter's value. It stays undeclared, since a tree's node may want to declare it.
  template <class T>
  T setting(const std::string& name, T fallback) const {
    if (node_->has_parameter(name)) {
      return node_->get_parameter(name).get_value<T>();
    }
    const auto& overrides = node_->get_node_parameters_interface()->get_parameter_overrides();
    auto found = overrides.find(name);
    return found == overrides.end() ? fallback : found->second.get<T>();
  }

  void add_milliseconds(const std::string& key, const std::string& parameter, int64_t fallback) {
    add(key, [&] { return std::chrono::milliseconds(setting(parameter, fallback)); });
  }

  BT::Blackboard& entries_;
  rclcpp::Node::SharedPtr node_;
  rclcpp::executors::SingleThreadedExecutor executor_;
  std::shared_ptr<void> transforms_;
};

}  // namespace

std::unique_ptr<Ros> Ros::start(int argc, char** argv, const Value& settings,
                                BT::Blackboard& entries) {
  if (!rclcpp::ok()) {
    rclcpp::init(argc, argv, rclcpp::InitOptions(), rclcpp::SignalHandlerOptions::None);
  }
  return std::make_unique<RosNode>(settings, entries);
}

bool Ros::is_used_by_program() { return rclcpp::ok(); }

}  // namespace bt_cpp_host
