// Reads and fills the C++ struct of a ROS message.
#pragma once

#include <rosidl_typesupport_introspection_cpp/message_introspection.hpp>

#include "value.hpp"

namespace bt_cpp_host {

using Members = rosidl_typesupport_introspection_cpp::MessageMembers;

/// The type with a name such as `nav_msgs/msg/Path`, if it is installed.
const Members* find_message_type(const std::string& name);

Value read_message(const Members& type, const void* message);

/// Sets the fields that `value` has. It throws if one does not fit.
void fill_message(const Members& type, void* message, const Value& value);

}  // namespace bt_cpp_host
