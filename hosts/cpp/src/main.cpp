#include <bt_cpp_host/host.hpp>

int main(int argc, char** argv) {
  BT::BehaviorTreeFactory factory;
  return bt_cpp_host::serve(argc, argv, factory);
}
