#include "plugins.hpp"

#include <dlfcn.h>

#include <sstream>

#include "convert.hpp"

namespace bt_cpp_host {
namespace {

void* open_library(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (!library) {
    std::string error = dlerror();
    if (error.find("symbol: _ZN2BT") != error.npos || error.find(other_library) != error.npos) {
      error += "; it was built for another version of BehaviorTree.CPP than bt_cpp_host";
    }
    throw std::runtime_error(error);
  }
  if (dlopen(other_library, RTLD_LAZY | RTLD_NOLOAD)) {
    throw std::runtime_error(std::string("it was built for BehaviorTree.CPP ") + other_version +
                             ", and bt_cpp_host for " + library_version);
  }
  return library;
}

/// Whether the builder's class is known to be a `SyncActionNode`. A manifest does not say, but the
/// builder's own type names the class, whose run-time type information leads to its bases.
bool is_synchronous(const BT::NodeBuilder& builder) {
  const std::string name = demangle(builder.target_type()), start = "BT::CreateBuilder<";
  size_t found = name.find(start);
  if (found == name.npos) {
    return name.find("::registerSimpleAction") != name.npos;
  }
  found += start.size();
  std::istringstream parts(name.substr(found, name.find_first_of(",<>", found) - found));
  std::string mangled;
  int count = 0;
  for (std::string part; std::getline(parts, part, ':');) {
    if (!part.empty()) {
      mangled += std::to_string(part.size()) + part;
      count++;
    }
  }
  mangled = count > 1 ? "_ZTIN" + mangled + "E" : "_ZTI" + mangled;
  auto* type = static_cast<const std::type_info*>(dlsym(RTLD_DEFAULT, mangled.c_str()));
  while (type && *type != typeid(BT::SyncActionNode)) {
    auto* derived = dynamic_cast<const abi::__si_class_type_info*>(type);
    type = derived ? derived->__base_type : nullptr;
  }
  return type != nullptr;
}

/// Without the allocators that make a message's name unreadable.
std::string short_name(std::type_index type) {
  std::string name = demangle(type);
  auto replace = [&name](const std::string& from, const std::string& to) {
    for (size_t at; (at = name.find(from)) != name.npos;) {
      name.replace(at, from.size(), to);
    }
  };
  replace("_<std::allocator<void> >", "");
  replace("std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
          "std::string");
  size_t allocator = name.find(", std::allocator<");
  return name.rfind("std::vector<", 0) == 0 ? name.substr(0, allocator) + ">" : name;
}

Value describe_port(const std::string& name, const BT::PortInfo& port) {
  const char* directions[] = {"input", "output", "inout"};
  auto type = type_of(port);
  std::vector<std::pair<std::string, Value>> fields = {
      {"name", {name}},
      {"direction", {std::string(directions[static_cast<int>(port.direction())])}},
      {"type_name", {type ? short_name(*type) : "any"}},
      {"scalar", {type ? scalar_name(*type) : ""}},
      {"description", {port.description()}},
  };
  if (!default_of(port).empty()) {
    fields.push_back({"default", {default_of(port)}});
  }
  return record(std::move(fields));
}

Value describe_enums([[maybe_unused]] const BT::BehaviorTreeFactory& factory) {
  std::map<std::string, Value> enums;
#if !BT_CPP_HOST_VERSION_3
  // A factory shows them only to its nodes.
  std::unique_ptr<const BT::TreeNode> node = factory.instantiateTreeNode("", "AlwaysSuccess", {});
  for (const auto& [name, number] : *node->config().enums) {
    enums[name] = scalar(number);
  }
#endif
  return record({enums.begin(), enums.end()});
}

}  // namespace

Plugins::Plugins(BT::BehaviorTreeFactory& factory, bool uses_ros) : factory_(factory) {
  note_new_nodes(uses_ros);
}

void Plugins::note_new_nodes(bool needs_robot) {
  for (const auto& [id, manifest] : factory_.manifests()) {
    if (!factory_.builtinNodes().count(id)) {
      needs_robot_.emplace(id, needs_robot);
    }
  }
}

void Plugins::load(const std::string& file, bool is_optional, const RosNodeParams& params) {
  void* library = open_library(file);
  void* plain = dlsym(library, "BT_RegisterNodesFromPlugin");
  void* with_ros = dlsym(library, "BT_RegisterRosNodeFromPlugin");
  if (!plain && !with_ros && !is_optional) {
    throw std::runtime_error(
        "it exports neither BT_REGISTER_NODES nor CreateRosNodePlugin; compile it with "
        "-DBT_PLUGIN_EXPORT");
  }
  // A library may be named twice, and `dlsym` also looks into those that it depends on.
  if (plain && called_.insert(plain).second) {
    reinterpret_cast<void (*)(BT::BehaviorTreeFactory&)>(plain)(factory_);
  }
  if (with_ros && called_.insert(with_ros).second) {
    using Register = void (*)(BT::BehaviorTreeFactory&, const RosNodeParams&);
    reinterpret_cast<Register>(with_ros)(factory_, params);
  }
  note_new_nodes(dlsym(library, "rcl_init") != nullptr);
}

Value Plugins::describe() const {
  List nodes;
  for (const auto& [id, needs_robot] : needs_robot_) {
    const auto& manifest = factory_.manifests().at(id);
    List ports;
    for (const auto& [name, port] : std::map(manifest.ports.begin(), manifest.ports.end())) {
      ports.push_back(describe_port(name, port));
    }
    bool is_action = manifest.type == BT::NodeType::ACTION;
    nodes.push_back(record({
        {"id", {id}},
        {"kind", {BT::toStr(manifest.type)}},
        {"description", {description_of(manifest)}},
        {"asynchronous", {is_action && !is_synchronous(factory_.builders().at(id))}},
        {"needs_robot", {needs_robot}},
        {"ports", {std::move(ports)}},
    }));
  }
  return record({
      {"nodes", {std::move(nodes)}},
      {"enums", describe_enums(factory_)},
      {"all_keys", {true}},
      // Version 3.8 first reads a literal when its node asks for it.
      {"checks_literals", {!BT_CPP_HOST_VERSION_3}},
  });
}

void Plugins::check_literal(const std::string& id, const std::string& port,
                            const std::string& text) const {
  const BT::PortInfo& info = factory_.manifests().at(id).ports.at(port);
  try {
    std::ignore = type_of(info) ? info.parseString(text) : BT::Any();
  } catch (const std::exception& error) {
    throw std::runtime_error("it is no " + short_name(*type_of(info)) + ": " + error.what());
  }
}

}  // namespace bt_cpp_host
