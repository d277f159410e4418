// One way to speak to BehaviorTree.CPP 3.8 and 4.
#pragma once

#include <cxxabi.h>

#include <bt_cpp_host/host.hpp>
#include <mutex>
#include <optional>
#include <typeindex>

namespace bt_cpp_host {

using Entry = BT::Blackboard::Entry;

inline std::string demangle(std::type_index type) {
  if (type == typeid(std::string)) {
    return "std::string";
  }
  std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : type.name();
}

/// What only a node's parent or its tree may do with it.
struct Parent : BT::TreeNode {
  static void set_status(BT::TreeNode& node, BT::NodeStatus status) {
    if (status == BT::NodeStatus::IDLE) {
      (node.*&Parent::resetStatus)();
    } else {
      (node.*&Parent::setStatus)(status);
    }
  }

  static void set_wake_up(BT::TreeNode& node, std::shared_ptr<BT::WakeUpSignal> signal) {
    (node.*&Parent::setWakeUpInstance)(std::move(signal));
  }
};

#if BT_CPP_HOST_VERSION_3

using Config = BT::NodeConfiguration;
constexpr const char* library_version = "3.8";
constexpr const char* other_version = "4";
constexpr const char* other_library = "libbehaviortree_cpp.so";

inline const BT::PortInfo& info_of(const Entry& entry) { return entry.port_info; }
inline const std::string& default_of(const BT::PortInfo& port) { return port.defaultValue(); }
inline std::string description_of(const BT::TreeNodeManifest& node) { return node.description; }
inline std::mutex& mutex_of(BT::Blackboard& owner, Entry&) { return owner.entryMutex(); }
inline void unset(BT::Blackboard&, const std::string&, Entry& entry) { entry.value = {}; }
inline void halt(BT::TreeNode& node) { node.halt(); }

/// The type that a port or an entry declares, if it does.
inline std::optional<std::type_index> type_of(const BT::PortInfo& info) {
  return info.type() ? std::optional<std::type_index>(*info.type()) : std::nullopt;
}

#else

using Config = BT::NodeConfig;
constexpr const char* library_version = "4";
constexpr const char* other_version = "3.8";
constexpr const char* other_library = "libbehaviortree_cpp_v3.so";

inline const BT::TypeInfo& info_of(const Entry& entry) { return entry.info; }
inline const std::string& default_of(const BT::PortInfo& port) { return port.defaultValueString(); }
inline std::mutex& mutex_of(BT::Blackboard&, Entry& entry) { return entry.entry_mutex; }
inline void unset(BT::Blackboard& owner, const std::string& name, Entry&) { owner.unset(name); }
inline void halt(BT::TreeNode& node) { node.haltNode(); }

inline std::string description_of(const BT::TreeNodeManifest& node) {
  for (const auto& [key, value] : node.metadata) {
    if (key == "description") {
      return value;
    }
  }
  return {};
}

inline std::optional<std::type_index> type_of(const BT::TypeInfo& info) {
  return info.isStronglyTyped() ? std::optional(info.type()) : std::nullopt;
}

#endif

/// Whether entries count their writes, as they do from version 4.6 on.
template <class E, class = void>
constexpr bool counts_writes = false;
template <class E>
constexpr bool counts_writes<E, std::void_t<decltype(E::sequence_id)>> = true;

template <class E>
uint64_t writes_of([[maybe_unused]] const E& entry) {
  if constexpr (counts_writes<E>) {
    return entry.sequence_id;
  }
  return 0;
}

template <class E>
void count_write([[maybe_unused]] E& entry) {
  if constexpr (counts_writes<E>) {
    entry.sequence_id++;
    entry.stamp = std::chrono::steady_clock::now().time_since_epoch();
  }
}

}  // namespace bt_cpp_host
