# How Kilted's leaves differ from Jazzy's in ../nav2_leaves.yaml.
# A map changes only the keys that it names, `null` removes a key, and `KEY+` adds to a script.
leaves:
  # Every action gives its error's text, and most have a code for a server that does not answer.
  ComputePathToPose:
    on_timeout: &timed_out error_code_id := TIMEOUT; error_msg := 'the server did not answer in time'
    <<: &error_text
      outputs:
        error_msg: &error_msg {type: string, description: "The server's reason if it aborted, else empty."}
      on_result+: error_msg := ''
      on_abort+: error_msg := result.error_msg
      on_cancel+: error_msg := ''
  ComputePathThroughPoses:
    inputs: &goals
      goals: {type: nav_msgs/msg/Goals}
    <<: &errors
      on_timeout: *timed_out
      <<: *error_text
  FollowPath:
    on_timeout: error_code_id := CONTROLLER_TIMED_OUT; error_msg := 'the server did not answer in time'
    <<: *error_text
  SmoothPath: *errors
  ComputeRoute: *errors
  ComputeAndTrackRoute: *errors
  Spin: &motion
    inputs:
      disable_collision_checks: {type: bool, default: false, description: Whether it moves whatever is in the way.}
    goal:
      disable_collision_checks: disable_collision_checks
    <<: *errors
  BackUp: *motion
  DriveOnHeading: *motion
  Wait:
    outputs:
      error_code_id: {type: uint16, description: "The server's error code if it aborted, else 0."}
      error_msg: *error_msg
    on_result: &no_error error_code_id := 0; error_msg := ''
    on_abort: error_code_id := result.error_code; error_msg := result.error_msg
    on_cancel: *no_error
    on_timeout: *timed_out
  AssistedTeleop: *errors
  NavigateToPose: *errors
  NavigateThroughPoses:
    inputs: *goals
    <<: *errors
  DockRobot: *error_text
  UndockRobot: *error_text

  ClearCostmapAroundPose: null

  RemoveInCollisionGoals:
    description: Drops the goals that a costmap says are blocked, and marks them as skipped.
    service: nav2_msgs/srv/GetCosts
    name: /global_costmap/get_cost_global_costmap
    name_port: service_name
    inputs:
      input_goals: {type: nav_msgs/msg/Goals, description: "The goals, in order."}
      cost_threshold: {type: double, default: 254.0, description: The least cost that blocks a goal.}
      use_footprint: {type: bool, default: true, description: "True takes the cost of the whole footprint, false of its middle."}
      consider_unknown_as_obstacle: {type: bool, default: false, description: Whether unknown space blocks a goal.}
      input_waypoint_statuses: {type: "nav2_msgs/msg/WaypointStatus[]", optional: true, description: What has become of each goal so far.}
      service_name: {type: string, optional: true, description: "The service's name, if it is not the usual one."}
      server_timeout: {type: double, optional: true, description: "Milliseconds to wait for the server's answer, if that is longer than the executor's own limit."}
    outputs:
      output_goals: {type: nav_msgs/msg/Goals, description: Those that are left.}
      output_waypoint_statuses: {type: "nav2_msgs/msg/WaypointStatus[]", description: The same with the dropped goals marked.}
    memory: {blocked: []}
    timeouts:
      response: max(server_timeout / 1000, executor.server_wait_timeout)
    request:
      use_footprint: use_footprint
      poses: input_goals.goals
    on_response: output_goals := input_goals
    success_if: response.success && len(input_goals.goals) > 0 && len(response.costs) == len(input_goals.goals)
    # 255 is the cost of unknown space. The statuses 0 and 2 are PENDING and SKIPPED.
    on_success: >
      blocked := map(filter(range(len(response.costs)), i,
      response.costs[i] >= cost_threshold && (response.costs[i] != 255 || consider_unknown_as_obstacle)),
      i, input_goals.goals[i]);
      output_goals.goals = filter(input_goals.goals, it, !contains(blocked, it));
      output_waypoint_statuses := map(has(input_waypoint_statuses) ? input_waypoint_statuses : [], it,
      it.waypoint_status == 0 && contains(blocked, it.waypoint_pose)
      ? from_json(format('{{"waypoint_status": 2, "waypoint_index": {}, "waypoint_pose": {}}}', it.waypoint_index, it.waypoint_pose))
      : it)

  WouldAControllerRecoveryHelp: &no_list
    inputs: {error_codes_to_check: null}
  WouldAPlannerRecoveryHelp: *no_list
  WouldASmootherRecoveryHelp: *no_list
  WouldARouteRecoveryHelp:
    description: Whether the route server failed for an unknown reason, ran out of time or found no route.
    inputs:
      error_code: {type: uint16, optional: true, description: The code that an action gave.}
    success_if: "has(error_code) ? contains('400;404;405', error_code) : false"
