// Answers the executor's requests.
#include "plugins.hpp"
#include "ros.hpp"
#include "tree.hpp"

namespace bt_cpp_host {
namespace {

constexpr int protocol = 1;
constexpr std::chrono::milliseconds spin_period{10}, idle_spin_period{100};

/// What an exception says, and of which type it is.
std::string describe_exception(bool with_type) {
  std::string thrown = "it threw " + demangle(*abi::__cxa_current_exception_type());
  try {
    throw;
  } catch (const std::exception& error) {
    return with_type ? thrown + ": " + error.what() : error.what();
  } catch (...) {
    return thrown;
  }
}

class Server {
 public:
  Server(int argc, char** argv, BT::BehaviorTreeFactory& factory, BT::Blackboard::Ptr entries)
      : argc_(argc),
        argv_(argv),
        factory_(factory),
        entries_(std::move(entries)),
        plugins_(factory, Ros::is_used_by_program()) {
    std::thread([signal = wake_up_] {
      // Version 4 signals without a lock, so a wait can miss one until it ends.
      for (;;) {
        if (signal->waitFor(std::chrono::milliseconds(100))) {
          Channel::wake_trees();
        }
      }
    }).detach();
  }

  [[noreturn]] void run() {
    auto last_spin = std::chrono::steady_clock::now();
    for (;;) {
      if (!ros_ || channel_.wait(trees_.empty() ? idle_spin_period : spin_period)) {
        answer(channel_.receive());
      }
      if (ros_ && std::chrono::steady_clock::now() - last_spin >= spin_period) {
        last_spin = std::chrono::steady_clock::now();
        ros_->spin_some();
      }
    }
  }

 private:
  void answer(const Frame& request) {
    Frame reply;
    bool is_for_node = request.kind == Kind::create || request.kind == Kind::tick ||
                       request.kind == Kind::halt || request.kind == Kind::rewind;
    try {
      is_for_node ? call_node(request, reply) : manage(request, reply);
    } catch (const Closed&) {
      throw;
    } catch (...) {
      reply.kind = Kind::error;
      reply.detail = {describe_exception(is_for_node)};
    }
    if (is_for_node) {
      reply.changes = trees_.at(request.tree)->changes(request.node);
    }
    channel_.send(reply);
  }

  void manage(const Frame& request, Frame& reply) {
    const Value& detail = request.detail;
    switch (request.kind) {
      case Kind::hello:
        return greet(detail);
      case Kind::load:
        return plugins_.load(detail["name"].text(), detail["optional"].number<bool>().value(),
                             ros_params_);
      case Kind::describe:
        reply.detail = plugins_.describe();
        return;
      case Kind::check_literal:
        return plugins_.check_literal(detail["id"].text(), detail["port"].text(),
                                      detail["text"].text());
      case Kind::open: {
        auto ask = [this](const Frame& about_child) { return ask_executor(about_child); };
        auto tree = std::make_unique<Tree>(detail["scopes"].list(), factory_, objects_, ask);
        for (const Value& node : detail["nodes"].list()) {
          reply.node = node["number"].number<uint32_t>().value();
          tree->add(reply.node, node);
        }
        tree->mirror().add_entries(*entries_);
        tree->mirror().apply(request.changes);
        trees_[request.tree] = std::move(tree);
        return;
      }
      case Kind::close:
        trees_.erase(request.tree);
        return;
      default:
        throw std::runtime_error("bt_cpp_host got a request that it does not know");
    }
  }

  void greet(const Value& hello) {
    if (hello["protocol"].number<int>() != protocol) {
      throw std::runtime_error(
          "it is of another version of bt_executor; build both from one source");
    }
    is_time_virtual_ = hello["ros"].is_none();
    if (!is_time_virtual_) {
      ros_ = Ros::start(argc_, argv_, hello["ros"], *entries_);
    }
    ros_params_.node = ros_ ? ros_->node() : nullptr;
    auto timeout = hello["ros"]["parameters"]["ros_plugins_timeout"].number<int>().value_or(1000);
    ros_params_.server_timeout = std::chrono::milliseconds(timeout);
    ros_params_.wait_for_server_timeout = ros_params_.server_timeout;
  }

  void call_node(const Frame& request, Frame& reply) {
    Tree& tree = *trees_.at(request.tree);
    tree.mirror().apply(request.changes);
    if (request.kind == Kind::create) {
      return tree.create(request.node, wake_up_);
    }
    if (request.kind != Kind::tick) {
      return request.kind == Kind::halt ? tree.halt(request.node) : tree.rewind(request.node);
    }
    for (const Value& number : request.detail.list()) {
      objects_.release(number.number<uint64_t>().value());
    }
    auto was = static_cast<BT::NodeStatus>(request.state);
    if (is_time_virtual_) {
      tree.keep_pace(request.node, was, request.time);
    }
    reply.status = static_cast<uint8_t>(tree.tick(request.node, was));
  }

  Frame ask_executor(const Frame& about_child) {
    channel_.send(about_child);
    for (;;) {
      Frame frame = channel_.receive();
      if (frame.kind == Kind::child_done || frame.kind == Kind::child_fault) {
        return frame;
      }
      answer(frame);
    }
  }

  int argc_;
  char** argv_;
  BT::BehaviorTreeFactory& factory_;
  BT::Blackboard::Ptr entries_;
  Channel channel_;
  Plugins plugins_;
  std::unique_ptr<Ros> ros_;
  RosNodeParams ros_params_;
  bool is_time_virtual_ = false;
  std::shared_ptr<BT::WakeUpSignal> wake_up_ = std::make_shared<BT::WakeUpSignal>();
  Objects objects_;
  // Last, so that the nodes are halted while all else is still there.
  std::map<uint32_t, std::unique_ptr<Tree>> trees_;
};

}  // namespace

int serve(int argc, char** argv, BT::BehaviorTreeFactory& factory,
          const BT::Blackboard::Ptr& entries) {
  // So that a crash loses no line, even if the console is a pipe.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    Server(argc, argv, factory, entries).run();
  } catch (const Closed&) {
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << std::endl;
    return 1;
  }
}

}  // namespace bt_cpp_host
