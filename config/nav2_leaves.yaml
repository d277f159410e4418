# Those of Nav2's nodes (Jazzy) that only move data between ports and a server or a topic.
# This file is built into the programs; docs/named-leaves.md explains its format.
version: 1

leaves:
  # ---- Planning and following ----

  ComputePathToPose:
    description: Asks the planner server for a path to one pose.
    action: nav2_msgs/action/ComputePathToPose
    name: compute_path_to_pose
    name_port: server_name
    inputs:
      goal: &goal {type: geometry_msgs/msg/PoseStamped, optional: true, description: Where to go.}
      start: &start {type: geometry_msgs/msg/PoseStamped, optional: true, description: "Where to plan from, if not from the robot."}
      use_start: {type: bool, optional: true, description: False ignores `start`.}
      planner_id: &planner_id {type: string, default: "", description: Which of the server's planners to use.}
      <<: &action_ports
        server_name: {type: string, optional: true, description: "The action's name, if it is not the usual one."}
        server_timeout: &server_timeout {type: double, optional: true, description: "Milliseconds to wait for the server's answer, if that is longer than the executor's own limit."}
    outputs:
      path: &planned_path {type: nav_msgs/msg/Path, description: "The path; empty if there is none."}
      error_code_id: &error_code {type: uint16, description: "The server's error code if it aborted, else 0."}
    # Trees ask for as little as 20 ms, which a healthy server on a busy robot misses.
    timeouts: &action_timeouts
      goal_ack: max(server_timeout / 1000, executor.goal_ack_timeout)
    goal:
      goal: goal
      start: start
      use_start: "has(start) && (has(use_start) ? use_start : true)"
      planner_id: planner_id
    <<: &write_path
      on_result: path := result.path; error_code_id := 0
      on_abort: path := default.path; error_code_id := result.error_code
      on_cancel: path := default.path; error_code_id := 0
    on_halt: path := default.path

  ComputePathThroughPoses:
    description: Asks the planner server for a path through several poses.
    action: nav2_msgs/action/ComputePathThroughPoses
    name: compute_path_through_poses
    name_port: server_name
    inputs:
      goals: &goals {type: "geometry_msgs/msg/PoseStamped[]", optional: true, description: "The poses to pass, in order."}
      start: *start
      planner_id: *planner_id
      <<: *action_ports
    outputs:
      path: *planned_path
      error_code_id: *error_code
    timeouts: *action_timeouts
    goal:
      goals: goals
      start: start
      use_start: has(start)
      planner_id: planner_id
    <<: *write_path

  FollowPath:
    description: Has the controller server drive along a path. A new path replaces the old one without a stop.
    action: nav2_msgs/action/FollowPath
    name: follow_path
    name_port: server_name
    inputs:
      path: {type: nav_msgs/msg/Path, optional: true, ignore_empty: true, description: The path to follow.}
      controller_id: {type: string, optional: true, description: Which of the server's controllers to use.}
      goal_checker_id: {type: string, optional: true, description: Which of its goal checkers to use.}
      progress_checker_id: {type: string, optional: true, description: Which of its progress checkers to use.}
      <<: *action_ports
    outputs: &only_error_code
      error_code_id: *error_code
    timeouts: *action_timeouts
    goal:
      path: path
      controller_id: controller_id
      goal_checker_id: goal_checker_id
      progress_checker_id: progress_checker_id
    resend: true
    <<: &write_error_code
      on_result: error_code_id := 0
      on_abort: error_code_id := result.error_code
      on_cancel: error_code_id := 0

  SmoothPath:
    description: Has the smoother server smooth a path.
    action: nav2_msgs/action/SmoothPath
    name: smooth_path
    name_port: server_name
    inputs:
      unsmoothed_path: {type: nav_msgs/msg/Path, optional: true, description: The path to smooth.}
      smoother_id: {type: string, optional: true, description: Which of the server's smoothers to use.}
      max_smoothing_duration: {type: double, default: 3.0, description: Seconds that it may take.}
      check_for_collisions: {type: bool, default: false, description: Whether a smoothed path that collides is refused.}
      <<: *action_ports
    outputs:
      smoothed_path: {type: nav_msgs/msg/Path, description: The smoothed path.}
      smoothing_duration: {type: double, description: Seconds that it took.}
      was_completed: {type: bool, description: Whether it finished in time.}
      error_code_id: *error_code
    timeouts: *action_timeouts
    goal:
      path: unsmoothed_path
      smoother_id: smoother_id
      max_smoothing_duration: max_smoothing_duration
      check_for_collisions: check_for_collisions
    <<: *write_error_code
    on_result: >
      smoothed_path := result.path;
      smoothing_duration := result.smoothing_duration;
      was_completed := result.was_completed;
      error_code_id := 0

  ComputeRoute:
    description: Asks the route server for a route over its graph.
    action: nav2_msgs/action/ComputeRoute
    name: compute_route
    name_port: server_name
    inputs: &route_inputs
      use_poses: {type: bool, default: false, description: "True routes between poses, false between node IDs."}
      start_id: {type: uint32, optional: true, description: The node to start from.}
      goal_id: {type: uint32, optional: true, description: The node to reach.}
      use_start: {type: bool, default: false, description: "True starts from `start`, false from the robot."}
      start: *start
      goal: *goal
      <<: *action_ports
    outputs:
      route: &route {type: nav2_msgs/msg/Route, description: The route's nodes and edges.}
      path: *planned_path
      planning_time: {type: builtin_interfaces/msg/Duration, description: How long it took.}
      error_code_id: *error_code
    timeouts: *action_timeouts
    goal: &route_goal
      use_poses: use_poses
      use_start: use_poses && use_start
      start: "use_poses && use_start ? start : none"
      goal: "use_poses ? goal : none"
      start_id: "use_poses ? none : start_id"
      goal_id: "use_poses ? none : goal_id"
    on_result: route := result.route; path := result.path; planning_time := result.planning_time; error_code_id := 0
    on_abort: route := default.route; path := default.path; planning_time := default.planning_time; error_code_id := result.error_code
    on_cancel: route := default.route; path := default.path; planning_time := default.planning_time; error_code_id := 0
    on_halt: route := default.route; path := default.path; planning_time := default.planning_time

  ComputeAndTrackRoute:
    description: Asks the route server for a route, and reports the robot's progress along it.
    action: nav2_msgs/action/ComputeAndTrackRoute
    name: compute_and_track_route
    name_port: server_name
    inputs: *route_inputs
    outputs:
      last_node_id: {type: uint16, description: The node that was passed last.}
      next_node_id: {type: uint16, description: The node that comes next.}
      current_edge_id: {type: uint16, description: The edge that the robot is on.}
      route: *route
      path: *planned_path
      rerouted: {type: bool, description: Whether the route has just changed.}
      execution_duration: {type: builtin_interfaces/msg/Duration, description: How long the whole route took.}
      error_code_id: *error_code
    timeouts: *action_timeouts
    goal: *route_goal
    resend: true
    on_feedback: >
      last_node_id := feedback.last_node_id;
      next_node_id := feedback.next_node_id;
      current_edge_id := feedback.current_edge_id;
      route := feedback.route;
      path := feedback.path;
      rerouted := feedback.rerouted
    on_result: execution_duration := result.execution_duration; error_code_id := 0
    on_abort: execution_duration := default.execution_duration; error_code_id := result.error_code
    on_cancel: execution_duration := default.execution_duration; error_code_id := 0
    on_success: &forget_progress >
      last_node_id := 0; next_node_id := 0; current_edge_id := 0;
      route := default.route; path := default.path; rerouted := false
    on_failure: *forget_progress

  # ---- Behaviors ----

  Spin:
    description: Turns on the spot.
    action: nav2_msgs/action/Spin
    name: spin
    name_port: server_name
    inputs:
      spin_dist: {type: double, default: 1.57, description: "Radians to turn, anticlockwise."}
      time_allowance: &time_allowance {type: double, default: 10.0, description: Seconds after which the server gives up.}
      is_recovery: {type: bool, default: true, description: Whether it counts as a recovery.}
      <<: *action_ports
    outputs: *only_error_code
    timeouts: *action_timeouts
    goal:
      target_yaw: spin_dist
      time_allowance: time_allowance
    on_start: &count_if_recovery "@number_recoveries := (has(@number_recoveries) ? @number_recoveries : 0) + is_recovery"
    <<: *write_error_code

  BackUp:
    description: Drives straight backwards.
    action: nav2_msgs/action/BackUp
    name: backup
    name_port: server_name
    inputs:
      backup_dist: {type: double, default: 0.15, description: Metres to drive.}
      backup_speed: {type: double, default: 0.025, description: Metres per second.}
      time_allowance: *time_allowance
      <<: *action_ports
    outputs: *only_error_code
    timeouts: *action_timeouts
    goal:
      target.x: backup_dist
      speed: backup_speed
      time_allowance: time_allowance
    on_start: &count_recovery "@number_recoveries := (has(@number_recoveries) ? @number_recoveries : 0) + 1"
    <<: *write_error_code

  DriveOnHeading:
    description: Drives straight ahead.
    action: nav2_msgs/action/DriveOnHeading
    name: drive_on_heading
    name_port: server_name
    inputs:
      dist_to_travel: {type: double, default: 0.15, description: Metres to drive.}
      speed: {type: double, default: 0.025, description: Metres per second.}
      time_allowance: *time_allowance
      <<: *action_ports
    outputs: *only_error_code
    timeouts: *action_timeouts
    goal:
      target.x: dist_to_travel
      speed: speed
      time_allowance: time_allowance
    <<: *write_error_code

  Wait:
    description: Has the behavior server stand still for a while.
    action: nav2_msgs/action/Wait
    name: wait
    name_port: server_name
    inputs:
      wait_duration: {type: double, default: 1.0, description: Seconds to wait.}
      <<: *action_ports
    timeouts: *action_timeouts
    goal:
      time: abs(wait_duration)
    on_start: *count_recovery

  AssistedTeleop:
    description: Lets an operator drive while the server avoids collisions.
    action: nav2_msgs/action/AssistedTeleop
    name: assisted_teleop
    name_port: server_name
    inputs:
      time_allowance: *time_allowance
      is_recovery: {type: bool, default: false, description: "Whether it counts as a recovery, and an abort as a failure."}
      <<: *action_ports
    outputs: *only_error_code
    timeouts: *action_timeouts
    goal:
      time_allowance: time_allowance
    on_start: *count_if_recovery
    <<: *write_error_code
    success_despite:
      abort: "!is_recovery"

  # ---- Whole navigations and docking ----

  NavigateToPose:
    description: Has a navigator drive to one pose.
    action: nav2_msgs/action/NavigateToPose
    name: navigate_to_pose
    name_port: server_name
    inputs:
      goal: *goal
      behavior_tree: &behavior_tree {type: string, optional: true, description: "The navigator's tree file, if not its default one."}
      <<: *action_ports
    outputs: *only_error_code
    timeouts: *action_timeouts
    goal:
      pose: goal
      behavior_tree: behavior_tree
    <<: *write_error_code

  NavigateThroughPoses:
    description: Has a navigator drive through several poses.
    action: nav2_msgs/action/NavigateThroughPoses
    name: navigate_through_poses
    name_port: server_name
    inputs:
      goals: *goals
      behavior_tree: *behavior_tree
      <<: *action_ports
    outputs: *only_error_code
    timeouts: *action_timeouts
    goal:
      poses: goals
      behavior_tree: behavior_tree
    <<: *write_error_code

  DockRobot:
    description: Has the docking server dock the robot.
    action: nav2_msgs/action/DockRobot
    name: dock_robot
    name_port: server_name
    inputs:
      use_dock_id: {type: bool, default: true, description: "True uses `dock_id`, false the dock's pose and type."}
      dock_id: {type: string, optional: true, description: A dock that the server knows.}
      dock_pose: {type: geometry_msgs/msg/PoseStamped, optional: true, description: Where the dock is.}
      dock_type: &dock_type {type: string, optional: true, description: Which of the server's dock plugins to use.}
      max_staging_time: {type: float, default: 1000.0, description: Seconds allowed for reaching the staging pose.}
      navigate_to_staging_pose: {type: bool, default: true, description: Whether the server first drives to the staging pose.}
      <<: *action_ports
    outputs:
      success: &docking_success {type: bool, description: The server's own verdict.}
      num_retries: {type: uint16, description: How often it tried again.}
      error_code_id: *error_code
    timeouts: *action_timeouts
    goal:
      use_dock_id: use_dock_id
      dock_id: "use_dock_id ? dock_id : none"
      dock_pose: "use_dock_id ? none : dock_pose"
      dock_type: "use_dock_id ? none : dock_type"
      max_staging_time: "use_dock_id ? none : max_staging_time"
      navigate_to_staging_pose: navigate_to_staging_pose
    on_result: success := result.success; num_retries := result.num_retries; error_code_id := 0
    on_abort: success := result.success; num_retries := result.num_retries; error_code_id := result.error_code
    on_cancel: error_code_id := 0

  UndockRobot:
    description: Has the docking server leave the dock.
    action: nav2_msgs/action/UndockRobot
    name: undock_robot
    name_port: server_name
    inputs:
      dock_type: *dock_type
      max_undocking_time: {type: float, default: 30.0, description: Seconds allowed for getting back to the staging pose.}
      <<: *action_ports
    outputs:
      success: *docking_success
      error_code_id: *error_code
    timeouts: *action_timeouts
    goal:
      dock_type: dock_type
      max_undocking_time: max_undocking_time
    on_result: success := result.success; error_code_id := 0
    on_abort: success := result.success; error_code_id := result.error_code
    on_cancel: error_code_id := 0

  # ---- Cancelling every client's goals ----

  CancelControl:
    description: Stops following a path.
    cancel: nav2_msgs/action/FollowPath
    name: follow_path
    <<: &cancel
      name_port: server_name
      inputs: *action_ports
      timeouts:
        cancel: max(server_timeout / 1000, executor.cancel_timeout)

  CancelSpin:
    description: Stops spinning.
    cancel: nav2_msgs/action/Spin
    name: spin
    <<: *cancel

  CancelBackUp:
    description: Stops backing up.
    cancel: nav2_msgs/action/BackUp
    name: backup
    <<: *cancel

  CancelDriveOnHeading:
    description: Stops driving on a heading.
    cancel: nav2_msgs/action/DriveOnHeading
    name: drive_on_heading
    <<: *cancel

  CancelWait:
    description: Stops waiting.
    cancel: nav2_msgs/action/Wait
    name: wait
    <<: *cancel

  CancelAssistedTeleop:
    description: Stops assisted teleoperation.
    cancel: nav2_msgs/action/AssistedTeleop
    name: assisted_teleop
    <<: *cancel

  CancelComputeAndTrackRoute:
    description: Stops tracking a route.
    cancel: nav2_msgs/action/ComputeAndTrackRoute
    name: compute_and_track_route
    <<: *cancel

  # ---- Services ----

  ClearEntireCostmap:
    description: Clears a whole costmap.
    service: nav2_msgs/srv/ClearEntireCostmap
    name_port: service_name
    inputs: &service_ports
      service_name: {type: string, description: The service's name.}
      server_timeout: *server_timeout
    timeouts: &service_timeouts
      response: max(server_timeout / 1000, executor.server_wait_timeout)
    on_start: *count_recovery

  ClearCostmapExceptRegion:
    description: Clears a costmap except for a square round the robot.
    service: nav2_msgs/srv/ClearCostmapExceptRegion
    <<: &clear_square
      name_port: service_name
      inputs:
        reset_distance: {type: double, default: 1.0, description: The square's side in metres.}
        <<: *service_ports
      timeouts: *service_timeouts
      request:
        reset_distance: reset_distance
      on_start: *count_recovery

  ClearCostmapAroundRobot:
    description: Clears a square of a costmap round the robot.
    service: nav2_msgs/srv/ClearCostmapAroundRobot
    <<: *clear_square

  ClearCostmapAroundPose:
    description: Clears a costmap round a pose.
    service: nav2_msgs/srv/ClearCostmapAroundPose
    name_port: service_name
    inputs:
      pose: {type: geometry_msgs/msg/PoseStamped, optional: true, description: The middle of what is cleared.}
      reset_distance: {type: double, default: 1.0, description: Its size in metres.}
      <<: *service_ports
    timeouts: *service_timeouts
    request:
      pose: pose
      reset_distance: reset_distance
    on_start: *count_recovery

  ReinitializeGlobalLocalization:
    description: Has the localizer start again with no idea of where the robot is.
    service: std_srvs/srv/Empty
    name_port: service_name
    inputs: *service_ports
    timeouts: *service_timeouts

  # ---- Choosing a plugin by topic. A choice, even the default, stays until the next message. ----

  ControllerSelector:
    description: Gives the controller that was last asked for on a topic.
    inputs:
      topic_name: {type: string, default: controller_selector, description: The topic to listen to.}
      default_controller: {type: string, optional: true, description: The choice until a message comes.}
    outputs:
      selected_controller: {type: string, description: The chosen controller.}
    on_start: "fallback := has(default_controller) ? default_controller : ''"
    on_success: selected_controller := choice
    <<: &selector
      subscribe: std_msgs/msg/String
      kind: action
      name_port: topic_name
      qos: {reliability: reliable, durability: transient_local}
      memory: {choice: "", fallback: ""}
      on_message: "choice := message.data != '' ? message.data : fallback"
      on_silence: "choice := choice != '' ? choice : fallback"
      success_if: choice != ''
      success_despite:
        silence: choice != ''

  PlannerSelector:
    description: Gives the planner that was last asked for on a topic.
    inputs:
      topic_name: {type: string, default: planner_selector, description: The topic to listen to.}
      default_planner: {type: string, optional: true, description: The choice until a message comes.}
    outputs:
      selected_planner: {type: string, description: The chosen planner.}
    on_start: "fallback := has(default_planner) ? default_planner : ''"
    on_success: selected_planner := choice
    <<: *selector

  SmootherSelector:
    description: Gives the smoother that was last asked for on a topic.
    inputs:
      topic_name: {type: string, default: smoother_selector, description: The topic to listen to.}
      default_smoother: {type: string, optional: true, description: The choice until a message comes.}
    outputs:
      selected_smoother: {type: string, description: The chosen smoother.}
    on_start: "fallback := has(default_smoother) ? default_smoother : ''"
    on_success: selected_smoother := choice
    <<: *selector

  GoalCheckerSelector:
    description: Gives the goal checker that was last asked for on a topic.
    inputs:
      topic_name: {type: string, default: goal_checker_selector, description: The topic to listen to.}
      default_goal_checker: {type: string, optional: true, description: The choice until a message comes.}
    outputs:
      selected_goal_checker: {type: string, description: The chosen goal checker.}
    on_start: "fallback := has(default_goal_checker) ? default_goal_checker : ''"
    on_success: selected_goal_checker := choice
    <<: *selector

  ProgressCheckerSelector:
    description: Gives the progress checker that was last asked for on a topic.
    inputs:
      topic_name: {type: string, default: progress_checker_selector, description: The topic to listen to.}
      default_progress_checker: {type: string, optional: true, description: The choice until a message comes.}
    outputs:
      selected_progress_checker: {type: string, description: The chosen progress checker.}
    on_start: "fallback := has(default_progress_checker) ? default_progress_checker : ''"
    on_success: selected_progress_checker := choice
    <<: *selector

  # ---- Conditions ----

  IsBatteryLow:
    description: Whether the battery's last report was at or below a level.
    subscribe: sensor_msgs/msg/BatteryState
    name_port: battery_topic
    inputs:
      min_battery: {type: double, optional: true, description: "The level: a share of 1, or volts."}
      is_voltage: {type: bool, default: false, description: Whether the level is a voltage.}
      battery_topic: &battery_topic {type: string, default: /battery_status, description: The topic to listen to.}
    success_if: "(is_voltage ? message.voltage : message.percentage) <= (has(min_battery) ? min_battery : 0)"

  IsBatteryCharging:
    description: Whether the battery last reported that it is charging.
    subscribe: sensor_msgs/msg/BatteryState
    name_port: battery_topic
    inputs:
      battery_topic: *battery_topic
    success_if: message.power_supply_status == POWER_SUPPLY_STATUS_CHARGING

  InitialPoseReceived:
    description: Whether the port, or else the key of the same name, is true.
    inputs:
      initial_pose_received: {type: bool, optional: true, description: Whether an initial pose has been given.}
    success_if: >
      has(initial_pose_received) ? initial_pose_received
      : has(@initial_pose_received) ? @initial_pose_received == true
      : false

  AreErrorCodesPresent:
    description: Whether an error code is one of those listed.
    inputs:
      error_code: &code_to_check {type: uint16, optional: true, description: The code that an action gave.}
      error_codes_to_check: {type: "int[]", optional: true, description: "The codes to look for, as in `100;104`."}
    success_if: "has(error_code) && has(error_codes_to_check) ? contains(error_codes_to_check, error_code) : false"

  WouldAControllerRecoveryHelp:
    description: Whether the controller failed for an unknown reason, ran out of patience, made no progress or found no command.
    inputs: &recovery_ports
      error_code: *code_to_check
      error_codes_to_check: {type: "int[]", optional: true, description: Has no effect.}
    success_if: "has(error_code) ? contains('100;104;105;106', error_code) : false"

  WouldAPlannerRecoveryHelp:
    description: Whether the planner failed for an unknown reason, ran out of time or found no path.
    inputs: *recovery_ports
    success_if: "has(error_code) ? contains('200;207;208;300;307;308', error_code) : false"

  WouldASmootherRecoveryHelp:
    description: Whether the smoother failed for an unknown reason, ran out of time, collided or could not smooth.
    inputs: *recovery_ports
    success_if: "has(error_code) ? contains('500;502;503;504', error_code) : false"
