# The host, the example package and the tests' own plugins. scripts/sandbox/cpp_host.py builds it.
cmake_minimum_required(VERSION 3.16)
project(bt_cpp_host_tests C CXX)

add_compile_options(-Wall -Wextra -Werror)
add_subdirectory(../../../hosts/cpp host)

find_package(behaviortree_cpp REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(test_msgs REQUIRED)

add_library(nodes SHARED corpus.cpp faults.cpp kinds.cpp values.cpp)
set_target_properties(nodes PROPERTIES UNITY_BUILD ON)
target_compile_definitions(nodes PRIVATE BT_PLUGIN_EXPORT)
target_link_libraries(nodes BT::behaviortree_cpp nav_msgs::nav_msgs__rosidl_generator_cpp
                      test_msgs::test_msgs__rosidl_generator_cpp)

add_library(example SHARED ../../../examples/cpp_nodes/src/nodes.cpp)
target_compile_definitions(example PRIVATE BT_PLUGIN_EXPORT)
target_link_libraries(example BT::behaviortree_cpp nav_msgs::nav_msgs__rosidl_generator_cpp)

add_executable(tutorial_main tutorial_main.cpp)
target_link_libraries(tutorial_main host)

add_library(helper SHARED empty.c)

# What a plugin for version 3.8 looks like from outside: it needs a library of that name.
add_library(behaviortree_cpp_v3 SHARED empty.c)
add_library(for_version_3 SHARED empty.c)
target_link_libraries(for_version_3 -Wl,--no-as-needed behaviortree_cpp_v3)

# It stands for a plugin that uses ROS, and for one of BehaviorTree.ROS2.
find_library(rcl rcl REQUIRED)
add_library(ros_plugin SHARED ros_plugin.cpp)
target_link_libraries(ros_plugin BT::behaviortree_cpp -Wl,--no-as-needed ${rcl})

add_executable(echo echo.c)
