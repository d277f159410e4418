// C++ values to and from those of the protocol.
#pragma once

#include <typeindex>

#include "btcpp.hpp"
#include "value.hpp"

namespace bt_cpp_host {

/// None for an empty `any`, and an object without a number for what cannot cross.
Value to_value(const BT::Any& any);

/// `value` as `type`. It is none for a type that cannot cross, and throws if the value does not
/// fit.
std::optional<BT::Any> from_value(const Value& value, std::type_index type);

/// `value` as the C++ type that is nearest to it. It is empty if there is none.
BT::Any from_value(const Value& value);

/// The protocol's name for a number, a flag or a string; otherwise empty.
std::string scalar_name(std::type_index type);

}  // namespace bt_cpp_host
