// Real blackboards that follow the executor's, so that ports and direct access both work.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "btcpp.hpp"
#include "channel.hpp"

namespace bt_cpp_host {

/// The values that the executor knows only by number.
class Objects {
 public:
  Object add(BT::Any value) {
    values_.emplace(++last_, std::move(value));
    return {last_};
  }

  BT::Any get(Object object) const {
    auto found = values_.find(object.number);
    return found == values_.end() ? BT::Any() : found->second;
  }

  void release(uint64_t number) { values_.erase(number); }

 private:
  std::unordered_map<uint64_t, BT::Any> values_;
  uint64_t last_ = 0;
};

/// The blackboards of one tree.
class Mirror {
 public:
  Mirror(const List& scopes, Objects& objects);

  const BT::Blackboard::Ptr& blackboard(uint32_t scope) const {
    return scopes_.at(scope).blackboard;
  }

  /// Creates the entry of a port, and gives the text that leads there from `scope`.
  std::string connect(uint32_t scope, const Value& port, const BT::PortInfo& info);

  /// Gives every scope these values, where the tree has no other use for the name.
  void add_entries(BT::Blackboard& entries);

  void apply(const std::vector<Change>& changes);

  /// What has changed among the entries that `scope` can reach. `outputs` are compared too, since
  /// a node can change one in place.
  std::vector<Change> collect(uint32_t scope, const std::vector<const Entry*>& outputs);

  const Entry* entry(const Value& key) { return slot(key).entry.get(); }

 private:
  struct Slot {
    std::shared_ptr<Entry> entry;
    uint64_t writes = 0;
    /// What the entry held when the executor last agreed, if that was worth keeping.
    Value agreed;
    /// Whether the executor got exactly `agreed` from here.
    bool was_sent = false;
    bool is_output = false;
  };

  struct Scope {
    BT::Blackboard::Ptr blackboard;
    uint32_t caller = 0;
    bool inherits = false;
    std::set<std::string> remapped;
    std::map<std::string, Slot> slots;
    /// The blackboard's keys at the last look, by address.
    std::vector<const char*> listed;
  };

  Slot& slot(const Value& key, const BT::PortInfo& info = {});
  Slot& slot(uint32_t scope, const std::string& name, const BT::PortInfo& info = {});
  void remap(uint32_t scope, const std::string& name, const Value& key);
  BT::Any convert(const Change& change, const Entry& entry) const;
  void find_new_entries(uint32_t scope, std::vector<Change>& changes);
  std::optional<Value> change_of(Scope& scope, Slot& slot, bool is_compared);

  std::vector<Scope> scopes_;
  Objects& objects_;
};

}  // namespace bt_cpp_host
