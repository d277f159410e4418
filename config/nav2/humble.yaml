# How Humble's leaves differ from Jazzy's in ../nav2_leaves.yaml.
# A map changes only the keys that it names, `null` removes a key, and `KEY+` adds to a script.
leaves:
  # No result has an error code.
  ComputePathToPose:
    inputs: {use_start: null}
    goal: {use_start: has(start)}
    <<: &plan
      outputs: {error_code_id: null}
      on_result: path := result.path
      on_abort: path := default.path
      on_cancel: path := default.path
  ComputePathThroughPoses: *plan
  FollowPath:
    inputs: {progress_checker_id: null}
    goal: {progress_checker_id: null}
    <<: &no_code
      outputs: {error_code_id: null}
      on_result: null
      on_abort: null
      on_cancel: null
  SmoothPath:
    <<: *no_code
    on_result: >
      smoothed_path := result.path;
      smoothing_duration := result.smoothing_duration;
      was_completed := result.was_completed
  Spin: *no_code
  BackUp: *no_code
  DriveOnHeading: *no_code
  AssistedTeleop: *no_code
  NavigateToPose: *no_code
  NavigateThroughPoses: *no_code

  InitialPoseReceived:
    description: Whether the key `initial_pose_received` is true.
    inputs: null
    success_if: "has(@initial_pose_received) ? @initial_pose_received == true : false"

  AreErrorCodesPresent: null
  CancelComputeAndTrackRoute: null
  ClearCostmapAroundPose: null
  ComputeAndTrackRoute: null
  ComputeRoute: null
  DockRobot: null
  UndockRobot: null
  WouldAControllerRecoveryHelp: null
  WouldAPlannerRecoveryHelp: null
  WouldASmootherRecoveryHelp: null
