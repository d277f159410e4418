#include "value.hpp"

#include <algorithm>

namespace bt_cpp_host {

const Value& Value::operator[](std::string_view field) const {
  static const Value none;
  if (auto* fields = as<Record>()) {
    const auto& names = fields->layout->fields;
    auto found = std::find(names.begin(), names.end(), field);
    if (found != names.end()) {
      return fields->values[found - names.begin()];
    }
  }
  return none;
}

const std::string& Value::text() const {
  static const std::string empty;
  return as<std::string>() ? *as<std::string>() : empty;
}

const List& Value::list() const {
  static const List empty;
  return as<List>() ? *as<List>() : empty;
}

bool is_same(const Value& a, const Value& b) {
  auto same_items = [](const List& left, const List& right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end(), is_same);
  };
  auto same_content = [&](const auto& left) {
    using T = std::decay_t<decltype(left)>;
    [[maybe_unused]] const T& right = *b.as<T>();
    if constexpr (std::is_same_v<T, List>) {
      return same_items(left, right);
    } else if constexpr (std::is_same_v<T, Record>) {
      return left.layout == right.layout && same_items(left.values, right.values);
    } else if constexpr (std::is_same_v<T, double>) {
      return std::memcmp(&left, &right, sizeof left) == 0;
    } else if constexpr (std::is_same_v<T, Object> || std::is_same_v<T, Rewritten>) {
      return true;
    } else {
      return left == right;
    }
  };
  return a.content.index() == b.content.index() && std::visit(same_content, a.content);
}

Value record(std::vector<std::pair<std::string, Value>> fields) {
  auto layout = std::make_shared<Layout>();
  List values;
  for (auto& [name, value] : fields) {
    layout->fields.push_back(std::move(name));
    values.push_back(std::move(value));
  }
  return {Record{std::move(layout), std::move(values)}};
}

const List* items_of(const Value& value, List& spare) {
  auto* bytes = value.as<Bytes>();
  if (!bytes) {
    return value.as<List>();
  }
  for (uint8_t byte : *bytes) {
    spare.push_back(scalar(byte));
  }
  return &spare;
}

}  // namespace bt_cpp_host
