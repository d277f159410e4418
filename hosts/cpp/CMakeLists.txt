cmake_minimum_required(VERSION 3.16)
project(bt_cpp_host VERSION 0.1.0 LANGUAGES C CXX)

set(BTCPP_VERSION "" CACHE STRING "The BehaviorTree.CPP to build for: 4, 3, or the newer one found")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# What makes it a package of a ROS workspace, without ament.
file(WRITE ${CMAKE_BINARY_DIR}/ament_prefix_path.dsv "prepend-non-duplicate;AMENT_PREFIX_PATH;\n")
file(TOUCH ${CMAKE_BINARY_DIR}/marker)
install(FILES package.xml ${CMAKE_BINARY_DIR}/ament_prefix_path.dsv DESTINATION share/${PROJECT_NAME})
install(FILES ${CMAKE_BINARY_DIR}/marker RENAME ${PROJECT_NAME}
        DESTINATION share/ament_index/resource_index/packages)

if(NOT BTCPP_VERSION STREQUAL "3")
  find_package(behaviortree_cpp QUIET)
endif()
if(NOT behaviortree_cpp_FOUND AND NOT BTCPP_VERSION STREQUAL "4")
  find_package(behaviortree_cpp_v3 QUIET)
endif()
if(behaviortree_cpp_FOUND)
  set(btcpp behaviortree_cpp)
elseif(behaviortree_cpp_v3_FOUND)
  set(btcpp behaviortree_cpp_v3)
else()
  # The rest of a workspace must still build.
  message(WARNING "BehaviorTree.CPP was not found, so bt_cpp_host is not built")
  return()
endif()
# Its target's name depends on whether ament built it.
if(TARGET BT::${btcpp})
  set(btcpp_target BT::${btcpp})
else()
  set(btcpp_target ${btcpp}::${btcpp})
endif()

find_package(Threads REQUIRED)
foreach(optional rosidl_typesupport_introspection_cpp rclcpp tf2_ros nav2_util)
  find_package(${optional} QUIET)
  message(STATUS "bt_cpp_host: ${optional}: ${${optional}_DIR}")
endforeach()

add_library(host SHARED src/channel.cpp src/convert.cpp src/messages.cpp src/mirror.cpp
                        src/plugins.cpp src/serve.cpp src/tree.cpp src/value.cpp)
# Each file would spend most of its time on BehaviorTree.CPP's headers.
set_target_properties(host PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# A name for each version, or a sourced workspace would give a program the other one.
string(REPLACE behaviortree_cpp bt_cpp_host library_name ${btcpp})
set_target_properties(host PROPERTIES OUTPUT_NAME ${library_name})
target_compile_features(host PUBLIC cxx_std_17)
# messages.cpp looks into a BT::Any.
target_compile_options(host PRIVATE -Wall -Wextra -fno-strict-aliasing)
target_compile_definitions(host PUBLIC BT_CPP_HOST_VERSION_3=$<STREQUAL:${btcpp},behaviortree_cpp_v3>)
target_include_directories(host PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:include>)
target_link_libraries(host PUBLIC ${btcpp_target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(rosidl_typesupport_introspection_cpp_FOUND)
  target_sources(host PRIVATE src/introspection.cpp)
  target_compile_definitions(host PRIVATE BT_CPP_HOST_MESSAGES=1)
  target_link_libraries(host PRIVATE ${rosidl_typesupport_introspection_cpp_TARGETS})
endif()

if(rclcpp_FOUND)
  target_sources(host PRIVATE src/ros.cpp)
  set_source_files_properties(src/ros.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(host PRIVATE rclcpp::rclcpp)
  if(tf2_ros_FOUND)
    target_compile_definitions(host PRIVATE BT_CPP_HOST_TF2=1)
    target_link_libraries(host PRIVATE tf2_ros::tf2_ros)
  endif()
  if(nav2_util_FOUND)
    target_compile_definitions(host PRIVATE BT_CPP_HOST_NAV2=1)
    # Up to Jazzy it exports no target.
    target_include_directories(host SYSTEM PRIVATE ${nav2_util_INCLUDE_DIRS})
    target_link_libraries(host PRIVATE ${nav2_util_TARGETS} ${nav2_util_LIBRARIES})
  endif()
else()
  target_sources(host PRIVATE src/no_ros.cpp)
endif()

add_executable(bt_cpp_host src/main.cpp)
target_link_libraries(bt_cpp_host PRIVATE host)
set_target_properties(host bt_cpp_host PROPERTIES INSTALL_RPATH "$ORIGIN/.." INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS bt_cpp_host DESTINATION lib/${PROJECT_NAME})
install(TARGETS host EXPORT targets DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
install(EXPORT targets NAMESPACE bt_cpp_host:: DESTINATION share/${PROJECT_NAME}/cmake)
file(WRITE ${CMAKE_BINARY_DIR}/bt_cpp_hostConfig.cmake
     "find_package(${btcpp} REQUIRED)\ninclude(\${CMAKE_CURRENT_LIST_DIR}/targets.cmake)\n")
install(FILES ${CMAKE_BINARY_DIR}/bt_cpp_hostConfig.cmake DESTINATION share/${PROJECT_NAME}/cmake)
