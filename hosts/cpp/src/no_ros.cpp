// Takes the place of ros.cpp where there is no rclcpp.
#include <dlfcn.h>

#include "ros.hpp"

namespace bt_cpp_host {

std::unique_ptr<Ros> Ros::start(int, char**, const Value&, BT::Blackboard&) { return nullptr; }

bool Ros::is_used_by_program() { return dlsym(RTLD_DEFAULT, "rcl_init") != nullptr; }

}  // namespace bt_cpp_host
