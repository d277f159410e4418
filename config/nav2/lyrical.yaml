# How Lyrical's leaves differ from Kilted's.
# A map changes only the keys that it names, `null` removes a key, and `KEY+` adds to a script.
leaves:
  # Every action has a code for a rejected goal.
  ComputePathToPose:
    inputs:
      viapoints: {type: "geometry_msgs/msg/PoseStamped[]", optional: true, description: Poses to pass on the way.}
    goal: {viapoints: viapoints}
    <<: &rejected
      on_reject: error_code_id := GOAL_REJECTED; error_msg := 'the server rejected the goal'
  ComputePathThroughPoses:
    outputs:
      last_reached_index: {type: int, description: "The last goal that the path reaches, or -1 for all."}
    on_result+: last_reached_index := result.last_reached_index
    on_abort+: &all_goals last_reached_index := -1
    on_cancel+: *all_goals
    on_timeout+: *all_goals
    <<: *rejected
  FollowPath:
    inputs:
      path_handler_id: {type: string, optional: true, description: Which of its path handlers to use.}
    outputs:
      tracking_feedback: {type: nav2_msgs/msg/TrackingFeedback, description: "How far the robot is off the path, while it drives."}
    goal: {path_handler_id: path_handler_id}
    on_feedback: tracking_feedback := feedback.tracking_feedback
    on_success: &forget_tracking tracking_feedback := default.tracking_feedback
    on_failure: *forget_tracking
    <<: *rejected
  SmoothPath: *rejected
  ComputeRoute: *rejected
  ComputeAndTrackRoute: *rejected
  Spin: *rejected
  BackUp: *rejected
  DriveOnHeading: *rejected
  Wait: *rejected
  AssistedTeleop: *rejected
  NavigateToPose: *rejected
  NavigateThroughPoses: *rejected
  DockRobot: &unanswered
    on_timeout: error_code_id := TIMEOUT; error_msg := 'the server did not answer in time'
    <<: *rejected
  UndockRobot: *unanswered

  FollowObject:
    description: Has the following server keep up with a moving object.
    action: nav2_msgs/action/FollowObject
    name: follow_object
    name_port: server_name
    inputs:
      pose_topic: {type: string, default: dynamic_pose, description: The topic of the object's pose.}
      tracked_frame: {type: string, optional: true, description: "The object's frame, if there is no topic."}
      max_duration: {type: float, default: 0.0, description: "Seconds to follow it for, or 0 for no end."}
      <<: &action_ports
        server_name: {type: string, optional: true, description: "The action's name, if it is not the usual one."}
        server_timeout: &server_timeout {type: double, optional: true, description: "Milliseconds to wait for the server's answer, if that is longer than the executor's own limit."}
    outputs:
      total_elapsed_time: {type: builtin_interfaces/msg/Duration, description: How long it followed.}
      error_code_id: {type: uint16, description: "The server's error code if it aborted, else 0."}
      error_msg: {type: string, description: "The server's reason if it aborted, else empty."}
    timeouts:
      goal_ack: max(server_timeout / 1000, executor.goal_ack_timeout)
    goal:
      pose_topic: pose_topic
      tracked_frame: tracked_frame
      max_duration: max_duration
    on_result: &followed total_elapsed_time := result.total_elapsed_time; error_code_id := 0; error_msg := ''
    on_abort: total_elapsed_time := result.total_elapsed_time; error_code_id := result.error_code; error_msg := result.error_msg
    on_cancel: *followed
    <<: *unanswered

  CancelFollowObject:
    description: Stops following an object.
    cancel: nav2_msgs/action/FollowObject
    name: follow_object
    name_port: server_name
    inputs: *action_ports
    timeouts:
      cancel: max(server_timeout / 1000, executor.cancel_timeout)

  # A costmap can clear single layers, and says whether it did.
  ClearEntireCostmap: &layers
    inputs:
      plugins: &plugins {type: "string[]", optional: true, description: "The layers to clear, if not all."}
    request: {plugins: plugins}
    success_if: response.success
  ClearCostmapExceptRegion: *layers
  ClearCostmapAroundRobot: *layers
  ClearCostmapAroundPose:
    description: Clears a costmap round a pose.
    service: nav2_msgs/srv/ClearCostmapAroundPose
    inputs:
      pose: {type: geometry_msgs/msg/PoseStamped, optional: true, description: The middle of what is cleared.}
      reset_distance: {type: double, default: 1.0, description: Its size in metres.}
      plugins: *plugins
      <<: &service_ports
        service_name: {type: string, description: The service's name.}
        server_timeout: *server_timeout
    request: {pose: pose, reset_distance: reset_distance, plugins: plugins}
    on_start: "@number_recoveries := (has(@number_recoveries) ? @number_recoveries : 0) + 1"
    success_if: response.success
    <<: &service
      name_port: service_name
      timeouts:
        response: max(server_timeout / 1000, executor.server_wait_timeout)

  ToggleCollisionMonitor:
    description: Turns the collision monitor on or off.
    service: nav2_msgs/srv/Toggle
    inputs:
      enable: {type: bool, default: true, description: True turns it on.}
      <<: *service_ports
    request: {enable: enable}
    <<: *service

  CheckPoseOccupancy:
    description: Succeeds if a costmap says that a pose is blocked.
    service: nav2_msgs/srv/GetCosts
    name: /global_costmap/get_cost_global_costmap
    inputs:
      pose: {type: geometry_msgs/msg/PoseStamped, description: The pose.}
      cost_threshold: {type: double, default: 254.0, description: The least cost that blocks it.}
      use_footprint: {type: bool, default: true, description: "True takes the cost of the whole footprint, false of its middle."}
      <<: &costmap_ports
        consider_unknown_as_obstacle: {type: bool, default: false, description: Whether unknown space is an obstacle.}
        service_name: {type: string, optional: true, description: "The service's name, if it is not the usual one."}
        server_timeout: *server_timeout
    request:
      use_footprint: use_footprint
      poses: "[pose]"
    # 255 is the cost of unknown space.
    success_if: >
      response.success && len(filter(response.costs, cost,
      cost >= cost_threshold && (cost != 255 || consider_unknown_as_obstacle))) > 0
    <<: *service

  ValidatePath:
    description: Asks the planner server whether a path is still free of obstacles.
    service: nav2_msgs/srv/IsPathValid
    name: is_path_valid
    inputs:
      path: {type: nav_msgs/msg/Path, optional: true, description: The path.}
      max_cost: {type: uint32, default: 254, description: The cost from which a pose is blocked.}
      layer_name: {type: string, default: "", description: "The costmap's layer to look at, if not all."}
      footprint: {type: string, default: "", description: "A footprint to use instead of the robot's."}
      stop_at_first_collision: {type: bool, default: true, description: False finds every blocked pose.}
      max_lookahead_distance: {type: double, default: -1.0, description: "Metres of the path to check, or less than 0 for all."}
      <<: *costmap_ports
    outputs:
      collision_poses: {type: "geometry_msgs/msg/PoseStamped[]", description: The poses that are blocked.}
    request:
      path: path
      max_cost: max_cost
      consider_unknown_as_obstacle: consider_unknown_as_obstacle
      layer_name: layer_name
      footprint: footprint
      stop_at_first_collision: stop_at_first_collision
      max_lookahead_distance: max_lookahead_distance
    on_response: >
      collision_poses := map(filter(response.invalid_pose_indices, i, i >= 0 && has(path.poses[i])), i, path.poses[i])
    success_if: response.success && response.is_valid
    <<: *service

  PathHandlerSelector:
    description: Gives the path handler that was last asked for on a topic.
    subscribe: std_msgs/msg/String
    kind: action
    name_port: topic_name
    qos: {reliability: reliable, durability: transient_local}
    inputs:
      topic_name: {type: string, default: path_handler_selector, description: The topic to listen to.}
      default_path_handler: {type: string, optional: true, description: The choice until a message comes.}
    outputs:
      selected_path_handler: {type: string, description: The chosen path handler.}
    memory: {choice: "", fallback: ""}
    on_start: "fallback := has(default_path_handler) ? default_path_handler : ''"
    on_message: "choice := message.data != '' ? message.data : fallback"
    on_silence: "choice := choice != '' ? choice : fallback"
    on_success: selected_path_handler := choice
    success_if: choice != ''
    success_despite:
      silence: choice != ''

  IsWithinPathTrackingBounds:
    description: Whether the robot is near enough to its path. It succeeds until there is feedback.
    inputs:
      max_error_left: {type: double, default: 0.5, description: Metres that it may be to the left.}
      max_error_right: {type: double, default: 0.5, description: Metres that it may be to the right.}
      max_error_heading: {type: double, default: 3.14, description: Radians that its heading may be off.}
      tracking_feedback: {type: nav2_msgs/msg/TrackingFeedback, optional: true, as: tracking, description: What FollowPath gives.}
    success_if: >
      (has(tracking.position_tracking_error)
      ? -abs(max_error_right) <= tracking.position_tracking_error <= abs(max_error_left) : true)
      && (has(tracking.heading_tracking_error)
      ? abs(tracking.heading_tracking_error) <= abs(max_error_heading) : true)

  WouldAControllerRecoveryHelp: &ignored_list
    inputs:
      error_codes_to_check: {type: "int[]", optional: true, description: Has no effect.}
  WouldAPlannerRecoveryHelp: *ignored_list
  WouldASmootherRecoveryHelp: *ignored_list
  WouldARouteRecoveryHelp: *ignored_list
