#include "channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>
#include <thread>

namespace bt_cpp_host {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "frames are copied as they lie in memory");

constexpr std::chrono::milliseconds time_to_exit{1500};

int channel_socket = -1;
int wake_socket = -1;

class Writer {
 public:
  explicit Writer(std::string& bytes) : bytes_(bytes) { bytes_.clear(); }

  template <class T>
  void put(T plain) {
    bytes_.append(reinterpret_cast<const char*>(&plain), sizeof plain);
  }

  template <class Buffer>
  void sized(const Buffer& buffer) {
    put<uint32_t>(buffer.size());
    bytes_.append(reinterpret_cast<const char*>(buffer.data()), buffer.size());
  }

  void value(const Value& value) {
    std::visit([this](const auto& content) { write(content); }, value.content);
  }

 private:
  void write(std::monostate) { put('n'); }
  void write(Rewritten) { put('='); }
  void write(bool flag) { put(flag ? 't' : 'f'); }
  void write(int64_t whole) { put('i'), put(whole); }
  void write(uint64_t whole) { put('u'), put(whole); }
  void write(double real) { put('d'), put(real); }
  void write(Object object) { put('o'), put(object.number); }
  void write(const std::string& text) { put('s'), sized(text); }
  void write(const Bytes& bytes) { put('b'), sized(bytes); }

  void write(const List& items) {
    put('l'), put<uint32_t>(items.size());
    for (const auto& item : items) {
      value(item);
    }
  }

  void write(const Record& record) {
    auto known = std::find(layouts_.begin(), layouts_.end(), record.layout.get());
    put('r'), put<uint32_t>(known - layouts_.begin());
    if (known == layouts_.end()) {
      layouts_.push_back(record.layout.get());
      sized(record.layout->type_name);
      put<uint32_t>(record.values.size());
      for (const auto& field : record.layout->fields) {
        sized(field);
      }
    }
    for (const auto& field : record.values) {
      value(field);
    }
  }

  std::string& bytes_;
  std::vector<const Layout*> layouts_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  bool is_at_end() const { return bytes_.empty(); }

  template <class T>
  T get() {
    T plain;
    std::memcpy(&plain, take(sizeof plain).data(), sizeof plain);
    return plain;
  }

  std::string_view sized() { return take(get<uint32_t>()); }

  Value value() {
    switch (char tag = get<char>()) {
      case 'n':
        return {};
      case '=':
        return {Rewritten{}};
      case 't':
      case 'f':
        return {tag == 't'};
      case 'i':
        return {get<int64_t>()};
      case 'u':
        return {get<uint64_t>()};
      case 'd':
        return {get<double>()};
      case 'o':
        return {Object{get<uint64_t>()}};
      case 's':
        return {std::string(sized())};
      case 'b': {
        auto bytes = sized();
        return {Bytes(bytes.begin(), bytes.end())};
      }
      case 'l':
        return {values(get<uint32_t>())};
      case 'r': {
        auto fields = layout();
        return {Record{fields, values(fields->fields.size())}};
      }
    }
    throw std::runtime_error("a frame holds an unknown kind of value");
  }

 private:
  std::string_view take(size_t count) {
    if (count > bytes_.size()) {
      throw std::runtime_error("a frame is cut short");
    }
    auto taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  List values(size_t count) {
    List items;
    items.reserve(std::min(count, bytes_.size()));
    while (items.size() < count) {
      items.push_back(value());
    }
    return items;
  }

  std::shared_ptr<const Layout> layout() {
    auto index = get<uint32_t>();
    if (index == layouts_.size()) {
      auto added = std::make_shared<Layout>();
      added->type_name = sized();
      for (auto count = get<uint32_t>(); count > 0; count--) {
        added->fields.emplace_back(sized());
      }
      layouts_.push_back(std::move(added));
    }
    return layouts_.at(index);
  }

  std::string_view bytes_;
  std::vector<std::shared_ptr<const Layout>> layouts_;
};

int receive_socket() {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char space[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = space;
  message.msg_controllen = sizeof space;
  if (recvmsg(STDIN_FILENO, &message, MSG_CMSG_CLOEXEC) != 1 || !CMSG_FIRSTHDR(&message)) {
    throw std::runtime_error("bt_executor and btx start this program; see the parameter `plugins`");
  }
  int received = -1;
  std::memcpy(&received, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof received);
  return received;
}

void exit_after_the_channel() {
  pollfd end{channel_socket, POLLRDHUP, 0};
  while (poll(&end, 1, -1) < 0) {
  }
  std::this_thread::sleep_for(time_to_exit);
  _exit(1);
}

/// How many bytes a transfer moved, which is none if a signal came first.
size_t moved(ssize_t result) {
  if (result == 0 || (result < 0 && errno != EINTR)) {
    throw Closed{};
  }
  return std::max<ssize_t>(result, 0);
}

}  // namespace

Channel::Channel() {
  wake_socket = receive_socket();
  channel_socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
  int nothing = open("/dev/null", O_RDONLY);
  dup2(nothing, STDIN_FILENO);
  close(nothing);
  std::signal(SIGPIPE, SIG_IGN);
  // The nodes are halted on the way out, so that they cancel their goals.
  for (int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, [](int) { shutdown(channel_socket, SHUT_RD); });
  }
  std::thread(exit_after_the_channel).detach();
}

bool Channel::wait(std::chrono::milliseconds time) {
  pollfd arrival{channel_socket, POLLIN, 0};
  return poll(&arrival, 1, static_cast<int>(time.count())) > 0;
}

Frame Channel::receive() {
  // No second frame comes before our answer, so reading ahead takes nothing away.
  size_t filled = 0, wanted = sizeof(uint32_t);
  while (filled < wanted) {
    bytes_.resize(std::max<size_t>(wanted, 1024));
    filled += moved(recv(channel_socket, &bytes_[filled], bytes_.size() - filled, 0));
    if (filled >= sizeof(uint32_t)) {
      wanted = sizeof(uint32_t) + Reader(bytes_).get<uint32_t>();
    }
  }
  Reader reader(std::string_view(bytes_).substr(sizeof(uint32_t), wanted - sizeof(uint32_t)));
  Frame frame;
  frame.kind = reader.get<Kind>();
  frame.status = reader.get<uint8_t>();
  frame.state = reader.get<uint8_t>();
  frame.tree = reader.get<uint32_t>();
  frame.node = reader.get<uint32_t>();
  frame.time = std::chrono::nanoseconds(reader.get<int64_t>());
  frame.detail = reader.value();
  while (!reader.is_at_end()) {
    frame.changes.push_back({reader.get<uint32_t>(), std::string(reader.sized()), reader.value()});
  }
  return frame;
}

void Channel::send(const Frame& frame) {
  // What a node has printed comes before what the executor makes of its answer.
  std::fflush(stdout);
  Writer writer(bytes_);
  writer.put<uint32_t>(0);
  writer.put(frame.kind), writer.put(frame.status), writer.put(frame.state);
  writer.put(frame.tree), writer.put(frame.node), writer.put<int64_t>(frame.time.count());
  writer.value(frame.detail);
  for (const auto& change : frame.changes) {
    writer.put(change.scope), writer.sized(change.name), writer.value(change.value);
  }
  uint32_t length = bytes_.size() - sizeof length;
  std::memcpy(bytes_.data(), &length, sizeof length);
  for (size_t sent = 0; sent < bytes_.size();) {
    sent += moved(::send(channel_socket, &bytes_[sent], bytes_.size() - sent, MSG_NOSIGNAL));
  }
}

void Channel::wake_trees() { ::send(wake_socket, "w", 1, MSG_NOSIGNAL | MSG_DONTWAIT); }

}  // namespace bt_cpp_host
