#include "introspection.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <codecvt>
#include <locale>
#include <map>
#include <rosidl_typesupport_introspection_cpp/field_types.hpp>
#include <stdexcept>

namespace bt_cpp_host {
namespace {

namespace ros = rosidl_typesupport_introspection_cpp;
using Member = ros::MessageMember;
using Utf16 = std::wstring_convert<std::codecvt_utf8_utf16<char16_t>, char16_t>;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::shared_ptr<const Layout> layout_of(const Members& type) {
  // A node's own thread gets here when it copies a `BT::Any`.
  static thread_local std::map<const Members*, std::shared_ptr<Layout>> layouts;
  auto& layout = layouts[&type];
  if (!layout) {
    layout = std::make_shared<Layout>();
    layout->type_name = replaced(type.message_namespace_, "::", "/") + "/" + type.message_name_;
    for (uint32_t index = 0; index < type.member_count_; index++) {
      layout->fields.push_back(type.members_[index].name_);
    }
  }
  return layout;
}

const Members& type_of_field(const Member& member) {
  return *static_cast<const Members*>(member.members_->data);
}

/// Calls `use` with a null pointer of the field's type, which is `void` for a message.
template <class Use>
auto with_type(const Member& member, Use use) {
  switch (member.type_id_) {
    case ros::ROS_TYPE_FLOAT:
      return use(static_cast<float*>(nullptr));
    case ros::ROS_TYPE_DOUBLE:
      return use(static_cast<double*>(nullptr));
    case ros::ROS_TYPE_LONG_DOUBLE:
      return use(static_cast<long double*>(nullptr));
    case ros::ROS_TYPE_BOOLEAN:
      return use(static_cast<bool*>(nullptr));
    case ros::ROS_TYPE_CHAR:
    case ros::ROS_TYPE_OCTET:
    case ros::ROS_TYPE_UINT8:
      return use(static_cast<uint8_t*>(nullptr));
    case ros::ROS_TYPE_INT8:
      return use(static_cast<int8_t*>(nullptr));
    case ros::ROS_TYPE_WCHAR:
    case ros::ROS_TYPE_UINT16:
      return use(static_cast<uint16_t*>(nullptr));
    case ros::ROS_TYPE_INT16:
      return use(static_cast<int16_t*>(nullptr));
    case ros::ROS_TYPE_UINT32:
      return use(static_cast<uint32_t*>(nullptr));
    case ros::ROS_TYPE_INT32:
      return use(static_cast<int32_t*>(nullptr));
    case ros::ROS_TYPE_UINT64:
      return use(static_cast<uint64_t*>(nullptr));
    case ros::ROS_TYPE_INT64:
      return use(static_cast<int64_t*>(nullptr));
    case ros::ROS_TYPE_STRING:
      return use(static_cast<std::string*>(nullptr));
    case ros::ROS_TYPE_WSTRING:
      return use(static_cast<std::u16string*>(nullptr));
    default:
      return use(static_cast<void*>(nullptr));
  }
}

Value read_item(const Member& member, const void* item) {
  return with_type(member, [&](auto* typed) -> Value {
    using T = std::remove_pointer_t<decltype(typed)>;
    if constexpr (std::is_void_v<T>) {
      return read_message(type_of_field(member), item);
    } else if constexpr (std::is_same_v<T, std::u16string>) {
      return {Utf16("?").to_bytes(*static_cast<const T*>(item))};
    } else {
      return scalar(*static_cast<const T*>(item));
    }
  });
}

[[noreturn]] void refuse_field(const Member& member) {
  throw std::runtime_error(std::string("its field `") + member.name_ + "` does not fit");
}

void fill_item(const Member& member, void* item, const Value& value) {
  with_type(member, [&](auto* typed) {
    using T = std::remove_pointer_t<decltype(typed)>;
    if constexpr (std::is_void_v<T>) {
      fill_message(type_of_field(member), item, value);
    } else if constexpr (std::is_arithmetic_v<T>) {
      auto number = value.number<T>();
      *static_cast<T*>(item) = number ? *number : (refuse_field(member), T{});
    } else if (!value.as<std::string>()) {
      refuse_field(member);
    } else if constexpr (std::is_same_v<T, std::u16string>) {
      *static_cast<T*>(item) = Utf16().from_bytes(value.text());
    } else {
      *static_cast<T*>(item) = value.text();
    }
  });
}

bool holds_bytes(const Member& member) {
  return with_type(member, [](auto* typed) { return std::is_same_v<decltype(typed), uint8_t*>; });
}

Value read_array(const Member& member, const void* array) {
  size_t count = member.size_function(array);
  if (holds_bytes(member)) {
    auto* first = static_cast<const uint8_t*>(count ? member.get_const_function(array, 0) : "");
    return {Bytes(first, first + count)};
  }
  List items;
  items.reserve(count);
  for (size_t index = 0; index < count; index++) {
    // The items of a `std::vector<bool>` have no address.
    if (bool flag = false; member.type_id_ == ros::ROS_TYPE_BOOLEAN) {
      member.fetch_function(array, index, &flag);
      items.push_back({flag});
    } else {
      items.push_back(read_item(member, member.get_const_function(array, index)));
    }
  }
  return {std::move(items)};
}

void resize(const Member& member, void* array, size_t count) {
  bool is_fixed = member.array_size_ != 0 && !member.is_upper_bound_;
  if (is_fixed ? count != member.array_size_
               : member.is_upper_bound_ && count > member.array_size_) {
    refuse_field(member);
  }
  if (!is_fixed) {
    member.resize_function(array, count);
  }
}

void fill_array(const Member& member, void* array, const Value& value) {
  if (auto* bytes = value.as<Bytes>(); bytes && !bytes->empty() && holds_bytes(member)) {
    resize(member, array, bytes->size());
    std::memcpy(member.get_function(array, 0), bytes->data(), bytes->size());
    return;
  }
  List spare;
  const List* items = items_of(value, spare);
  if (!items) {
    refuse_field(member);
  }
  resize(member, array, items->size());
  for (size_t index = 0; index < items->size(); index++) {
    if (bool flag = false; member.type_id_ == ros::ROS_TYPE_BOOLEAN) {
      fill_item(member, &flag, (*items)[index]);
      member.assign_function(array, index, &flag);
    } else {
      fill_item(member, member.get_function(array, index), (*items)[index]);
    }
  }
}

}  // namespace

const Members* find_message_type(const std::string& name) {
  const std::string support = "rosidl_typesupport_introspection_cpp";
  size_t slash = name.find('/');
  if (slash == std::string::npos) {
    return nullptr;
  }
  std::string file = "lib" + name.substr(0, slash) + "__" + support + ".so";
  std::string symbol = support + "__get_message_type_support_handle__" + replaced(name, "/", "__");
  void* library = dlopen(file.c_str(), RTLD_LAZY);
  void* handle = library ? dlsym(library, symbol.c_str()) : nullptr;
  auto* get = reinterpret_cast<const rosidl_message_type_support_t* (*)()>(handle);
  return get ? static_cast<const Members*>(get()->data) : nullptr;
}

Value read_message(const Members& type, const void* message) {
  Record fields{layout_of(type), {}};
  fields.values.reserve(type.member_count_);
  for (uint32_t index = 0; index < type.member_count_; index++) {
    const Member& member = type.members_[index];
    const void* field = static_cast<const char*>(message) + member.offset_;
    fields.values.push_back(member.is_array_ ? read_array(member, field)
                                             : read_item(member, field));
  }
  return {std::move(fields)};
}

void fill_message(const Members& type, void* message, const Value& value) {
  auto* fields = value.as<Record>();
  if (!fields) {
    throw std::runtime_error(std::string("expected a ") + type.message_name_);
  }
  const Member* end = type.members_ + type.member_count_;
  for (size_t index = 0; index < fields->values.size(); index++) {
    const std::string& name = fields->layout->fields[index];
    auto* member = std::find_if(type.members_, end, [&](auto& it) { return name == it.name_; });
    if (member == end) {
      throw std::runtime_error(std::string(type.message_name_) + " has no field `" + name + "`");
    }
    void* field = static_cast<char*>(message) + member->offset_;
    (member->is_array_ ? fill_array : fill_item)(*member, field, fields->values[index]);
  }
}

}  // namespace bt_cpp_host
