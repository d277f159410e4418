#include "convert.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "messages.hpp"

namespace bt_cpp_host {
namespace {

template <class T>
T item_from(const Value& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (value.as<T>()) {
      return value.text();
    }
  } else if (auto number = value.number<T>()) {
    return *number;
  }
  throw std::runtime_error("it is of another kind, or out of range");
}

template <class Items>
Items items_from(const Value& value) {
  List spare;
  const List* items = items_of(value, spare);
  if (!items) {
    throw std::runtime_error("expected a list");
  }
  Items result;
  for (const auto& item : *items) {
    result.push_back(item_from<typename Items::value_type>(item));
  }
  return result;
}

template <class Items>
Value list_of(const Items& items) {
  List result;
  for (const typename Items::value_type& item : items) {
    result.push_back(scalar(item));
  }
  return {std::move(result)};
}

struct Conversion {
  const char* scalar_name;
  BT::Any (*from)(const Value&);
  /// Null for a scalar, which `BT::Any` widens by itself.
  Value (*to)(const BT::Any&);
};

using Conversions = std::unordered_map<std::type_index, Conversion>;

template <class T>
void add(Conversions& all, const char* name) {
  all[typeid(T)] = {name, [](const Value& value) { return BT::Any(item_from<T>(value)); }, nullptr};
  using Vector = std::vector<T>;
  all[typeid(Vector)] = {
      "",
      [](const Value& value) {
        return BT::Any(value.as<Bytes>() && std::is_same_v<T, uint8_t>
                           ? BT::Any(*value.as<Bytes>())
                           : BT::Any(items_from<Vector>(value)));
      },
      [](const BT::Any& any) -> Value {
        if constexpr (std::is_same_v<T, uint8_t>) {
          return {any.cast<Bytes>()};
        } else {
          return list_of(any.cast<Vector>());
        }
      },
  };
}

/// What the `Loop` nodes take.
template <class T>
void add_queue(Conversions& all) {
  using Queue = std::deque<T>;
  all[typeid(std::shared_ptr<Queue>)] = {
      "",
      [](const Value& value) { return BT::Any(std::make_shared<Queue>(items_from<Queue>(value))); },
      [](const BT::Any& any) {
        auto queue = any.cast<std::shared_ptr<Queue>>();
        return queue ? list_of(*queue) : Value{List()};
      },
  };
}

const Conversion* conversion_for(std::type_index type) {
  static const Conversions conversions = [] {
    Conversions all;
    add<bool>(all, "bool");
    add<int8_t>(all, "int8"), add<int16_t>(all, "int16");
    add<int32_t>(all, "int32"), add<int64_t>(all, "int64");
    add<uint8_t>(all, "uint8"), add<uint16_t>(all, "uint16");
    add<uint32_t>(all, "uint32"), add<uint64_t>(all, "uint64");
    add<float>(all, "real"), add<double>(all, "real");
    add<std::string>(all, "text");
    add_queue<bool>(all), add_queue<int>(all), add_queue<double>(all), add_queue<std::string>(all);
    // Nav2's timeouts, which the navigator has as integers.
    using Time = std::chrono::milliseconds;
    all[typeid(Time)] = {
        "",
        [](const Value& value) { return BT::Any(Time(item_from<int64_t>(value))); },
        [](const BT::Any& any) { return scalar(any.cast<Time>().count()); },
    };
    return all;
  }();
  auto found = conversions.find(type);
  return found == conversions.end() ? nullptr : &found->second;
}

std::optional<std::type_index> nearest_type(const Value& value) {
  const List& items = value.list();
  auto all = [&items](auto holds) {
    return !items.empty() && std::all_of(items.begin(), items.end(), holds);
  };
  auto is_int = [](const Value& item) { return item.as<int64_t>() && item.number<int>(); };
  if (value.as<bool>()) return typeid(bool);
  if (is_int(value)) return typeid(int);
  if (value.as<int64_t>()) return typeid(int64_t);
  if (value.as<uint64_t>()) return typeid(uint64_t);
  if (value.as<double>()) return typeid(double);
  if (value.as<std::string>()) return typeid(std::string);
  if (value.as<Bytes>()) return typeid(Bytes);
  if (all([](auto& item) { return item.template as<bool>(); })) return typeid(std::vector<bool>);
  if (all(is_int)) return typeid(std::vector<int>);
  if (all([](const Value& item) { return item.number<double>(); })) {
    return typeid(std::vector<double>);
  }
  if (all([](const Value& item) { return item.as<std::string>(); })) {
    return typeid(std::vector<std::string>);
  }
  return {};
}

}  // namespace

Value to_value(const BT::Any& any) {
  if (any.empty()) {
    return {};
  }
  const std::type_info& held = any.castedType();
  if (any.isString()) {
    return {any.cast<std::string>()};
  }
  if (held == typeid(int64_t)) {
    auto whole = any.cast<int64_t>();
    return any.type() == typeid(bool) ? Value{whole != 0} : Value{whole};
  }
  if (held == typeid(uint64_t)) {
    return {any.cast<uint64_t>()};
  }
  if (held == typeid(double)) {
    return {any.cast<double>()};
  }
  if (auto* conversion = conversion_for(held)) {
    return conversion->to(any);
  }
  return message_to_value(any).value_or(Value{Object{}});
}

std::optional<BT::Any> from_value(const Value& value, std::type_index type) {
  auto* conversion = conversion_for(type);
  return conversion ? conversion->from(value) : message_from_value(value, type);
}

BT::Any from_value(const Value& value) {
  auto type = nearest_type(value);
  return (type ? from_value(value, *type) : message_from_value(value)).value_or(BT::Any());
}

std::string scalar_name(std::type_index type) {
  auto* conversion = conversion_for(type);
  return conversion ? conversion->scalar_name : "";
}

}  // namespace bt_cpp_host
