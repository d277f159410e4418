#include "mirror.hpp"

#include <algorithm>

#include "convert.hpp"

namespace bt_cpp_host {
namespace {

uint32_t scope_of(const Value& key) { return key.list().at(0).number<uint32_t>().value(); }
const std::string& name_of(const Value& key) { return key.list().at(1).text(); }

bool holds_time(const BT::Any& any) {
  return any.castedType() == typeid(std::chrono::milliseconds);
}

/// `BT::Any` copies where it is assigned.
void move_into(BT::Any& place, BT::Any value) {
  place.~Any();
  new (&place) BT::Any(std::move(value));
}

}  // namespace

Mirror::Mirror(const List& scopes, Objects& objects) : objects_(objects) {
  for (const Value& links : scopes) {
    Scope scope;
    scope.caller = links["caller"].number<uint32_t>().value();
    scope.inherits = links["inherits"].number<bool>().value();
    scope.blackboard = BT::Blackboard::create(scopes_.empty() ? nullptr : blackboard(scope.caller));
    scope.blackboard->enableAutoRemapping(scope.inherits);
    scopes_.push_back(std::move(scope));
    for (const Value& remapped : links["remapped"].list()) {
      remap(scopes_.size() - 1, remapped["name"].text(), remapped["key"]);
    }
  }
}

void Mirror::remap(uint32_t scope, const std::string& name, const Value& key) {
  if (scope == 0) {
    return;
  }
  // A blackboard can only point to its parent, so those between pass the key on under an alias.
  uint32_t caller = scopes_.at(scope).caller;
  std::string target = name_of(key);
  if (caller != scope_of(key)) {
    target = "#" + std::to_string(scope_of(key)) + "/" + target;
    remap(caller, target, key);
  }
  scopes_[scope].blackboard->addSubtreeRemapping(name, target);
  scopes_[scope].remapped.insert(name);
}

Mirror::Slot& Mirror::slot(const Value& key, const BT::PortInfo& info) {
  return slot(scope_of(key), name_of(key), info);
}

Mirror::Slot& Mirror::slot(uint32_t scope, const std::string& name, const BT::PortInfo& info) {
  Scope& owner = scopes_.at(scope);
  Slot& found = owner.slots[name];
  // Only this slot still holds an entry that a node has unset.
  if (found.entry.use_count() <= 1) {
    owner.blackboard->enableAutoRemapping(false);
    if (!owner.blackboard->getEntry(name)) {
      owner.blackboard->createEntry(name, info);
    }
    found.entry = owner.blackboard->getEntry(name);
    found.writes = 0;
    owner.blackboard->enableAutoRemapping(owner.inherits);
  }
  return found;
}

std::string Mirror::connect(uint32_t scope, const Value& port, const BT::PortInfo& info) {
  const Value& key = port["key"];
  Slot& connected = slot(key, info);
  connected.is_output |= info.direction() != BT::PortDirection::INPUT;
  auto earlier = type_of(info_of(*connected.entry)), own = type_of(info);
  if (earlier && own && earlier != own && earlier != typeid(std::string)) {
    throw std::runtime_error("`" + name_of(key) + "` is used as " + demangle(*own) +
                             " here, but as " + demangle(*earlier) + " earlier");
  }
  const std::string& text = port["text"].text();
  auto written = BT::TreeNode::getRemappedKey(port["name"].text(), text);
  if (written && blackboard(scope)->getEntry(std::string(*written)) == connected.entry) {
    return text;
  }
  if (scope == scope_of(key)) {
    return "{" + name_of(key) + "}";
  }
  std::string alias = "#" + std::to_string(scope_of(key)) + "/" + name_of(key);
  remap(scope, alias, key);
  // Version 3.8 checks a write against the port's type only once this scope lists the entry too.
  blackboard(scope)->createEntry(alias, BT::PortInfo());
  return "{" + alias + "}";
}

void Mirror::add_entries(BT::Blackboard& entries) {
  for (auto key : entries.getKeys()) {
    const std::string name(key);
    const BT::Any& value = entries.getEntry(name)->value;
    const Value agreed = to_value(value);
    for (uint32_t index = 0; index < scopes_.size(); index++) {
      if (scopes_[index].inherits || scopes_[index].remapped.count(name)) {
        continue;
      }
      Slot& given = slot(index, name);
      if (type_of(info_of(*given.entry)).value_or(value.type()) != value.type()) {
        continue;
      }
      given.entry->value = value;
      // The executor hears of a program's own settings, but not of what is only there for Nav2.
      if (index == 0 && !agreed.as<Object>() && !holds_time(value)) {
        count_write(*given.entry);
      } else {
        given.agreed = agreed;
      }
    }
  }
}

BT::Any Mirror::convert(const Change& change, const Entry& entry) const {
  const Value& value = change.value;
  if (auto* object = value.as<Object>()) {
    // Where it came from, it may have been changed in place since.
    for (const Scope& scope : scopes_) {
      for (const auto& [name, source] : scope.slots) {
        auto* sent = source.agreed.as<Object>();
        if (sent && source.was_sent && sent->number == object->number &&
            source.writes == writes_of(*source.entry)) {
          return source.entry->value;
        }
      }
    }
    return objects_.get(*object);
  }
  auto declared = type_of(info_of(entry));
  auto wanted = declared;
  // An empty list does not say what it is a list of, nor a number that it is a time.
  if (!wanted && !entry.value.empty() && (value.as<List>() || holds_time(entry.value))) {
    wanted = entry.value.type();
  }
  try {
    if (declared && declared != typeid(std::string) && value.as<std::string>()) {
      if (BT::Any parsed = info_of(entry).parseString(value.text()); !parsed.empty()) {
        return parsed;
      }
    } else if (auto converted = wanted ? from_value(value, *wanted) : std::nullopt) {
      return std::move(*converted);
    }
  } catch (const std::exception& error) {
    // A node that reads such a scalar gets BehaviorTree.CPP's own answer.
    if (declared && (value.as<Record>() || value.as<List>())) {
      std::cerr << "bt_cpp_host: `" << change.name << "` is no " << demangle(*declared) << ": "
                << error.what() << std::endl;
      return {};
    }
  }
  try {
    return from_value(value);
  } catch (const std::exception&) {
    // No port wants it, so it is none of the nodes' business.
    return {};
  }
}

void Mirror::apply(const std::vector<Change>& changes) {
  for (const Change& change : changes) {
    Slot& changed = slot(change.scope, change.name);
    Scope& scope = scopes_[change.scope];
    Entry& entry = *changed.entry;
    std::lock_guard lock(mutex_of(*scope.blackboard, entry));
    if (change.value.is_none()) {
      unset(*scope.blackboard, change.name, entry);
      changed.agreed = {};
    } else if (!change.value.as<Rewritten>()) {
      move_into(entry.value, convert(change, entry));
      changed.agreed = changed.is_output || !counts_writes<Entry> ? to_value(entry.value) : Value();
      changed.was_sent = false;
    }
    count_write(entry);
    changed.writes = writes_of(entry);
  }
}

void Mirror::find_new_entries(uint32_t index, std::vector<Change>& changes) {
  Scope& scope = scopes_[index];
  auto keys = scope.blackboard->getKeys();
  bool is_same_list = std::equal(keys.begin(), keys.end(), scope.listed.begin(), scope.listed.end(),
                                 [](auto key, const char* listed) { return key.data() == listed; });
  for (auto slot = scope.slots.begin(); slot != scope.slots.end();) {
    if (slot->second.entry.use_count() > 1) {
      ++slot;
      continue;
    }
    changes.push_back({index, slot->first, {}});
    slot = scope.slots.erase(slot);
    is_same_list = false;
  }
  if (is_same_list) {
    return;
  }
  scope.listed.clear();
  for (auto key : keys) {
    scope.listed.push_back(key.data());
    const std::string name(key);
    // Version 3.8 also lists the entries that a scope has from its parent.
    bool is_borrowed = scope.remapped.count(name) ||
                       (scope.inherits && scope.blackboard->getEntry(name) ==
                                              blackboard(scope.caller)->getEntry(name));
    if (!is_borrowed) {
      slot(index, name);
    }
  }
}

std::optional<Value> Mirror::change_of(Scope& scope, Slot& slot, bool is_compared) {
  std::lock_guard lock(mutex_of(*scope.blackboard, *slot.entry));
  bool was_written = slot.writes != writes_of(*slot.entry);
  slot.writes = writes_of(*slot.entry);
  if (!was_written && !is_compared) {
    return {};
  }
  Value value = to_value(slot.entry->value);
  if (is_same(value, slot.agreed)) {
    if (!was_written) {
      return {};
    }
    if (slot.was_sent && !value.as<Object>()) {
      return Value{Rewritten{}};
    }
  }
  if (value.as<Object>()) {
    value = {objects_.add(slot.entry->value)};
  }
  slot.was_sent = true;
  return slot.agreed = std::move(value);
}

std::vector<Change> Mirror::collect(uint32_t index, const std::vector<const Entry*>& outputs) {
  std::vector<Change> changes;
  for (;; index = scopes_[index].caller) {
    find_new_entries(index, changes);
    for (auto& [name, slot] : scopes_[index].slots) {
      bool is_compared =
          !counts_writes<Entry> || std::count(outputs.begin(), outputs.end(), slot.entry.get()) > 0;
      if (auto value = change_of(scopes_[index], slot, is_compared)) {
        changes.push_back({index, name, std::move(*value)});
      }
    }
    if (index == 0) {
      return changes;
    }
  }
}

}  // namespace bt_cpp_host
