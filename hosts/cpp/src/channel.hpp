// The sockets to the executor, and the frames of docs/host-protocol.md.
#pragma once

#include <chrono>

#include "value.hpp"

namespace bt_cpp_host {

enum class Kind : char {
  hello = 'H',
  load = 'L',
  describe = 'D',
  check_literal = 'V',
  open = 'O',
  create = 'C',
  tick = 'T',
  halt = 'X',
  rewind = 'R',
  close = 'Q',
  child_done = 'A',
  child_fault = 'F',
  done = 'd',
  error = 'e',
  tick_child = 't',
  reset_child = 'r',
};

struct Change {
  uint32_t scope;
  std::string name;
  Value value;
};

struct Frame {
  Kind kind = Kind::done;
  uint8_t status = 0;
  uint8_t state = 0;
  uint32_t tree = 0;
  uint32_t node = 0;
  std::chrono::nanoseconds time{};
  Value detail;
  std::vector<Change> changes;
};

/// Thrown when the executor has closed the channel or is gone.
struct Closed {};

class Channel {
 public:
  /// Takes over standard input, and sees to it that the process ends soon after the channel does.
  Channel();

  /// Whether a frame has begun to arrive within that time.
  bool wait(std::chrono::milliseconds time);
  Frame receive();
  void send(const Frame& frame);

  /// Any thread may call it.
  static void wake_trees();

 private:
  std::string bytes_;
};

}  // namespace bt_cpp_host
