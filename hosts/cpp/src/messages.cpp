// A `BT::Any` can only be made by code that was compiled with its type, and the host is compiled
// without the user's messages. So it lays one out itself, as the compiler would have. That layout
// is the same from version 3.8 to 4.10, and `has_known_layout` tests it before the first use.
#include "messages.hpp"

#if BT_CPP_HOST_MESSAGES

#include <map>
#include <sstream>

#include "introspection.hpp"

namespace bt_cpp_host {
namespace {

using Shared = std::shared_ptr<void>;

struct Holder;

/// A value lies here if it fits. Otherwise the first word points to it.
struct Storage {
  void* heap;
  /// The second word is free then.
  const Holder* holder;
};

struct Operations {
  const std::type_info& (*type)() noexcept;
  void (*destroy)(Storage&) noexcept;
  void (*copy)(const Storage& from, Storage& to);
  void (*move)(Storage& from, Storage& to) noexcept;
  void (*swap)(Storage&, Storage&) noexcept;
};

struct AnyLayout {
  Storage storage;
  const Operations* operations;
  const std::type_info* type;
};

struct VectorLayout {
  char* begin;
  char* end;
  char* capacity;
};

template <class Layout, class T>
Layout bytes_of(const T& object) {
  static_assert(sizeof(Layout) == sizeof(T), "this version lays the type out differently");
  Layout layout;
  std::memcpy(&layout, static_cast<const void*>(&object), sizeof layout);
  return layout;
}

bool has_known_layout() {
  static const bool is_known = [] {
    const BT::Any any(std::vector<char>{'x'});
    auto layout = bytes_of<AnyLayout>(any);
    return *layout.type == any.castedType() && layout.operations->type() == *layout.type &&
           *static_cast<VectorLayout*>(layout.storage.heap)->begin == 'x';
  }();
  return is_known;
}

enum class Form { single, vector, shared };

/// One C++ type that holds messages.
struct Holder {
  const Members& message;
  Form form;
  const std::type_info& type;
  Operations operations;

  /// A message this small has no string and no vector, so it is plain bytes.
  bool is_small() const { return form == Form::single && message.size_of_ <= sizeof(Storage); }

  char* make_messages(size_t count) const {
    auto* first = static_cast<char*>(::operator new(count * message.size_of_));
    for (size_t index = 0; index < count; index++) {
      message.init_function(first + index * message.size_of_,
                            rosidl_runtime_cpp::MessageInitialization::ALL);
    }
    return first;
  }

  void free_messages(char* first, char* end) const {
    for (char* item = first; item != end; item += message.size_of_) {
      message.fini_function(item);
    }
    ::operator delete(first);
  }

  void free_message(void* one) const {
    free_messages(static_cast<char*>(one), static_cast<char*>(one) + message.size_of_);
  }

  /// Puts `count` default messages into `storage`, and gives the first.
  char* construct(Storage& storage, size_t count) const {
    if (is_small()) {
      message.init_function(&storage, rosidl_runtime_cpp::MessageInitialization::ALL);
      return reinterpret_cast<char*>(&storage);
    }
    char* first = make_messages(count);
    char* end = first + count * message.size_of_;
    if (form == Form::shared) {
      new (&storage) Shared(first, [this](void* one) { free_message(one); });
    } else if (form == Form::vector) {
      storage = {new VectorLayout{first, end, end}, this};
    } else {
      storage = {first, this};
    }
    return first;
  }

  void fill(char* first, const Value* items, size_t count) const {
    for (size_t index = 0; index < count; index++) {
      fill_message(message, first + index * message.size_of_, items[index]);
    }
  }

  std::optional<Value> read(const Storage& storage) const {
    if (form != Form::vector) {
      // A `std::shared_ptr` starts with its pointer too.
      const void* one = is_small() ? &storage : storage.heap;
      return one ? std::optional(read_message(message, one)) : std::nullopt;
    }
    auto& vector = *static_cast<VectorLayout*>(storage.heap);
    List items;
    for (char* item = vector.begin; item != vector.end; item += message.size_of_) {
      items.push_back(read_message(message, item));
    }
    return Value{std::move(items)};
  }

  std::pair<const Value*, size_t> messages_in(const Value& value) const {
    if (form != Form::vector) {
      return {&value, 1};
    }
    if (!value.as<List>()) {
      throw std::runtime_error("expected a list");
    }
    return {value.list().data(), value.list().size()};
  }

  BT::Any make(const Value& value) const {
    auto [items, count] = messages_in(value);
    BT::Any any;
    auto& layout = *reinterpret_cast<AnyLayout*>(&any);
    char* first = construct(layout.storage, count);
    layout.operations = &operations;
    layout.type = &type;
    fill(first, items, count);
    return any;
  }
};

Shared& shared_in(const Storage& storage) {
  return *reinterpret_cast<Shared*>(const_cast<Storage*>(&storage));
}

void destroy_on_heap(Storage& storage) noexcept {
  if (storage.holder->form == Form::single) {
    return storage.holder->free_message(storage.heap);
  }
  auto* vector = static_cast<VectorLayout*>(storage.heap);
  storage.holder->free_messages(vector->begin, vector->end);
  delete vector;
}

void copy_on_heap(const Storage& from, Storage& to) {
  const Holder& holder = *from.holder;
  Value value = *holder.read(from);
  auto [items, count] = holder.messages_in(value);
  holder.fill(holder.construct(to, count), items, count);
}

// `Operations::type` takes no argument, so each type needs a function of its own.
constexpr size_t most_types = 512;
const std::type_info* slots[most_types];

template <size_t slot>
const std::type_info& type_in() noexcept {
  return *slots[slot];
}

template <size_t... slot>
auto type_function(size_t index, std::index_sequence<slot...>) {
  static constexpr decltype(Operations::type) functions[] = {type_in<slot>...};
  return functions[index];
}

Operations operations_for(const Holder& holder) {
  static size_t used = 0;
  if (used == most_types) {
    throw std::runtime_error("one host takes at most 512 types of message");
  }
  slots[used] = &holder.type;
  Operations operations{
      type_function(used++, std::make_index_sequence<most_types>()),
      destroy_on_heap,
      copy_on_heap,
      [](Storage& from, Storage& to) noexcept { to = from; },
      [](Storage& a, Storage& b) noexcept { std::swap(a, b); },
  };
  if (holder.is_small()) {
    operations.destroy = [](Storage&) noexcept {};
    operations.copy = [](const Storage& from, Storage& to) { to = from; };
  } else if (holder.form == Form::shared) {
    operations.destroy = [](Storage& storage) noexcept { shared_in(storage).~Shared(); };
    operations.copy = [](const Storage& from, Storage& to) { new (&to) Shared(shared_in(from)); };
  }
  return operations;
}

/// Types compare by their mangled names, so this one equals the compiler's.
struct NamedType : std::type_info {
  explicit NamedType(const std::string& name) : std::type_info(strdup(name.c_str())) {}
};

std::string mangled(const std::string& ros_name, Form form) {
  std::string name = "N";
  std::istringstream parts(ros_name + "_");
  for (std::string part; std::getline(parts, part, '/');) {
    name += std::to_string(part.size()) + part;
  }
  name += "ISaIvEEE";
  return form == Form::vector ? "St6vectorI" + name + "SaIS4_EE" : name;
}

const Holder* make_holder(const std::string& mangled_name) {
  const auto* type = new NamedType(mangled_name);
  std::string name = demangle(*type);
  Form form = Form::single;
  auto strip = [&name](std::string_view start) {
    return name.rfind(start, 0) == 0 && (name.erase(0, start.size()), true);
  };
  if (strip("std::vector<")) {
    form = Form::vector;
  } else if (strip("std::shared_ptr<")) {
    form = Form::shared;
  }
  size_t end = name.find("_<std::allocator<void>");
  if (end == std::string::npos || name.find('<') < end) {
    return nullptr;
  }
  name.resize(end);
  for (size_t at; (at = name.find("::")) != std::string::npos;) {
    name.replace(at, 2, "/");
  }
  const Members* message = has_known_layout() ? find_message_type(name) : nullptr;
  if (!message) {
    return nullptr;
  }
  auto* holder = new Holder{*message, form, *type, {}};
  holder->operations = operations_for(*holder);
  return holder;
}

/// Holders are never freed, since a plugin's static may keep a value until the very end.
const Holder* holder_for(std::string_view mangled_name) {
  static auto& holders = *new std::map<std::string, const Holder*, std::less<>>;
  auto known = holders.find(mangled_name);
  if (known == holders.end()) {
    known = holders.emplace(mangled_name, make_holder(std::string(mangled_name))).first;
  }
  return known->second;
}

std::optional<BT::Any> make_any(const Value& value, std::string_view mangled_name) {
  const Holder* holder = holder_for(mangled_name);
  return holder ? std::optional(holder->make(value)) : std::nullopt;
}

}  // namespace

std::optional<Value> message_to_value(const BT::Any& any) {
  const Holder* holder = holder_for(any.castedType().name());
  return holder ? holder->read(reinterpret_cast<const AnyLayout&>(any).storage) : std::nullopt;
}

std::optional<BT::Any> message_from_value(const Value& value, std::type_index type) {
  return make_any(value, type.name());
}

std::optional<BT::Any> message_from_value(const Value& value) {
  bool is_list = !value.list().empty();
  auto* first = (is_list ? value.list().front() : value).as<Record>();
  if (!first || first->layout->type_name.empty()) {
    return {};
  }
  return make_any(value, mangled(first->layout->type_name, is_list ? Form::vector : Form::single));
}

}  // namespace bt_cpp_host

#else

namespace bt_cpp_host {

std::optional<Value> message_to_value(const BT::Any&) { return {}; }
std::optional<BT::Any> message_from_value(const Value&, std::type_index) { return {}; }
std::optional<BT::Any> message_from_value(const Value&) { return {}; }

}  // namespace bt_cpp_host

#endif
