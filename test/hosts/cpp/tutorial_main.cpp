// A program that registers in its `main` what BehaviorTree.CPP's tutorials register in theirs.
#include <bt_cpp_host/host.hpp>

int main(int argc, char** argv) {
  BT::BehaviorTreeFactory factory;
  factory.registerSimpleCondition("BatteryOK", [](BT::TreeNode& node) {
    const BT::TreeNode& battery = node;
    std::cout << battery.config().blackboard->get<std::string>("battery_report") << std::endl;
    return BT::NodeStatus::SUCCESS;
  });
  factory.registerScriptingEnum("RED", 1);
  factory.registerScriptingEnum("BLUE", 2);
  factory.registerScriptingEnum("THE_ANSWER", 42);
  auto entries = BT::Blackboard::create();
  entries->set("battery_report", "[ Battery: OK ]");
  return bt_cpp_host::serve(argc, argv, factory, entries);
}
