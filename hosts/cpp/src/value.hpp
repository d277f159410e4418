// The values of the protocol.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace bt_cpp_host {

struct Value;
using List = std::vector<Value>;
using Bytes = std::vector<uint8_t>;

struct Layout {
  std::string type_name;
  std::vector<std::string> fields;
};

struct Record {
  std::shared_ptr<const Layout> layout;
  List values;
};

/// A C++ value that stays here, by its number.
struct Object {
  uint64_t number = 0;
};

/// In a change: the entry was written with the value that it had.
struct Rewritten {};

struct Value {
  std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string, Bytes, List, Record,
               Object, Rewritten>
      content;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&content);
  }

  bool is_none() const { return as<std::monostate>() != nullptr; }

  /// The named field, or none.
  const Value& operator[](std::string_view field) const;

  /// These are empty for a value of another kind.
  const std::string& text() const;
  const List& list() const;

  /// The number, if a `T` holds it. Only `float` may round.
  template <class T>
  std::optional<T> number() const;
};

/// Whether they are of one kind and content. NaN is itself, and all objects are alike.
bool is_same(const Value& a, const Value& b);

Value record(std::vector<std::pair<std::string, Value>> fields);

/// The items of a list or of bytes. `spare` holds them if they had to be made.
const List* items_of(const Value& value, List& spare);

template <class T>
Value scalar(const T& content) {
  if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string> ||
                std::is_same_v<T, uint64_t>) {
    return {content};
  } else if constexpr (std::is_integral_v<T>) {
    return {static_cast<int64_t>(content)};
  } else {
    return {static_cast<double>(content)};
  }
}

template <class T>
std::optional<T> Value::number() const {
  // It holds every 64-bit integer exactly.
  long double wide = 0;
  if (auto* flag = as<bool>()) {
    wide = *flag;
  } else if (auto* whole = as<int64_t>()) {
    wide = *whole;
  } else if (auto* large = as<uint64_t>()) {
    wide = *large;
  } else if (auto* real = as<double>()) {
    wide = *real;
  } else {
    return {};
  }
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (!(wide >= Limits::min() && wide <= Limits::max()) || static_cast<T>(wide) != wide) {
      return {};
    }
  }
  return static_cast<T>(wide);
}

}  // namespace bt_cpp_host
