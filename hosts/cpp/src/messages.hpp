// ROS messages of any installed type, to and from values, through their introspection data.
#pragma once

#include <typeindex>

#include "btcpp.hpp"
#include "value.hpp"

namespace bt_cpp_host {

/// The value, if `any` holds a message, a `std::vector` of them or a `std::shared_ptr` to one.
std::optional<Value> message_to_value(const BT::Any& any);

/// `value` as `type`, if that is one of those three forms. It throws if the value does not fit.
std::optional<BT::Any> message_from_value(const Value& value, std::type_index type);

/// `value` as the message, or the vector of messages, that it names itself.
std::optional<BT::Any> message_from_value(const Value& value);

}  // namespace bt_cpp_host
