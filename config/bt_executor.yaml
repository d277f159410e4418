# Every parameter of bt_executor, at its default. Copy this file and pass it as params_file.
# Times are seconds. A number may be written as 30 or 30.0.
/**/bt_executor:
  ros__parameters:
    # What to run. A change counts from the next run.
    tree_file: ""     # a path or package://PKG/PATH
    tree_id: ""       # overrides main_tree_to_execute
    tree_dirs: [""]   # folders whose trees can be called by ID
    leaf_files: [""]  # YAML files that define named leaves
    plugins: [""]     # BehaviorTree.CPP plugins: files, folders, package://PKG/PATH or PKG/FOLDER
    python_files: [""]  # Python files or module names that define leaves

    # Read once, at start-up.
    node_sets: [""]            # [nav2] adds Nav2's nodes
    autostart: true            # run the tree at start-up
    action_name: bt_execution  # the ExecuteTree action; "" turns it off
    guardian: true             # a second process cancels the goals if this one is killed
    state_dir: ""              # where a run keeps its place for a restart; "" turns it off
    on_restart: pause          # what a kept run does: pause (until ~/resume), resume or discard
    ros_plugins_timeout: 1000  # milliseconds for which BehaviorTree.ROS2's plugins wait for servers

    # These can be changed while a tree runs.
    tick_rate: 100           # Hz; follows /clock with use_sim_time
    wake_on_events: true     # tick at once when a result, reply or deadline arrives
    on_finish: exit          # exit, stay or repeat
    server_wait_timeout: 10  # how long a leaf stays RUNNING for an absent server
    goal_ack_timeout: 2      # how long it waits for its goal to be accepted
    cancel_timeout: 5        # how long the end of a run waits for cancelled goals to end
    host_timeout: 10         # how long a hosted node may hold a tick
    # blackboard:            # values for keys that the main tree mentions
    #   speed: 0.5

    # Watching a tree.
    viewer_port: 0              # the web viewer; 0 turns it off
    groot2_port: 0              # Groot2's live protocol; 0 turns it off
    monitor_address: 127.0.0.1  # where both listen
    record_dir: ""              # one .btlog per run; "" turns it off
    record_limit_mb: 500        # the oldest recordings are deleted to stay below this
