cmake_minimum_required(VERSION 3.16)
project(cpp_nodes C CXX)

find_package(ament_cmake REQUIRED)
find_package(behaviortree_cpp REQUIRED)
find_package(nav_msgs REQUIRED)

add_library(cpp_nodes SHARED src/nodes.cpp)
target_compile_definitions(cpp_nodes PRIVATE BT_PLUGIN_EXPORT)
target_link_libraries(cpp_nodes ${behaviortree_cpp_TARGETS} nav_msgs::nav_msgs__rosidl_generator_cpp)

install(TARGETS cpp_nodes DESTINATION share/${PROJECT_NAME}/plugins)
install(DIRECTORY trees DESTINATION share/${PROJECT_NAME})
ament_package()
