# Nav2's servers on an empty floor with one wall. The robot has no sensors.
planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased: {plugin: "nav2_navfn_planner::NavfnPlanner", tolerance: 0.1}
    # Every status message lists all the results that are kept, which slows a long run of goals.
    action_server_result_timeout: 1.0

controller_server:
  ros__parameters:
    controller_frequency: 20.0
    controller_plugins: [FollowPath]
    FollowPath:
      plugin: "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"
      desired_linear_vel: 0.5
      transform_tolerance: 5.0
    # A busy machine must not make the controller give up: it is the navigator that is tested.
    costmap_update_timeout: 5.0
    failure_tolerance: 5.0
    progress_checker_plugins: [progress]
    progress: {plugin: "nav2_controller::SimpleProgressChecker", movement_time_allowance: 30.0}
    goal_checker_plugins: [arrival]
    arrival: {plugin: "nav2_controller::SimpleGoalChecker", yaw_goal_tolerance: 3.2}

behavior_server:
  ros__parameters:
    behavior_plugins: [spin, backup, drive_on_heading, wait]
    spin: {plugin: "nav2_behaviors::Spin"}
    backup: {plugin: "nav2_behaviors::BackUp"}
    drive_on_heading: {plugin: "nav2_behaviors::DriveOnHeading"}
    wait: {plugin: "nav2_behaviors::Wait"}

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_radius: 0.2
      update_frequency: 5.0
      plugins: [floor, margin]
      floor: {plugin: "nav2_costmap_2d::StaticLayer", map_subscribe_transient_local: true}
      margin: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.5}

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_radius: 0.2
      rolling_window: true
      width: 3
      height: 3
      resolution: 0.1
      plugins: [margin]
      margin: {plugin: "nav2_costmap_2d::InflationLayer"}

lifecycle_manager:
  ros__parameters:
    autostart: true
    node_names: [planner_server, controller_server, behavior_server, bt_navigator]
