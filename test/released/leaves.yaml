# Every key of version 1.
version: 1
leaves:
  Visit:
    description: Drives to a place.
    action: patrol_msgs/action/Drive
    name: drive
    name_port: server_name
    inputs:
      server_name: {type: string, optional: true}
      place: string
      to: {type: geometry_msgs/msg/Point, default: "{target}", ignore_empty: true}
      max-wait: {type: double, default: 5, as: patience, description: Seconds.}
    outputs:
      visits: int
      why: string
    memory: {count: 0}
    goal: {place: place, x: to.x, y: to.y}
    timeouts: {server_wait: patience, goal_ack: executor.goal_ack_timeout, cancel: none}
    resend: true
    wait_for_cancels: true
    on_start: count += 1
    on_feedback: "@heard := has(feedback)"
    on_result: visits := count
    on_abort: why := 'aborted'
    on_cancel: why := 'canceled'
    on_reject: why := 'rejected'
    on_timeout: why := 'silent'
    on_halt: why := 'halted'
    on_success: why := ''
    on_failure: why := reason
    success_despite: {abort: false, reject: false, timeout: count > 3}

  StopDriving:
    cancel: patrol_msgs/action/Drive
    name: drive

  Grip:
    service: std_srvs/srv/SetBool
    name: gripper/set
    inputs: {closed: bool}
    outputs: {answer: string}
    request: {data: closed}
    timeouts: {response: 2}
    on_response: answer := response.message
    success_if: response.success

  Say:
    publish: std_msgs/msg/String
    name: say
    inputs: {text: string}
    message: {data: text}
    wait_for_subscribers: 0
    qos: &latched {reliability: reliable, durability: transient_local, depth: 1}

  Charge:
    subscribe: sensor_msgs/msg/BatteryState
    kind: action
    name: battery
    max_age: 5
    qos: *latched
    outputs: {level: double}
    on_message: level := message.percentage
    on_silence: level := 0.5
    success_if: message.power_supply_status != POWER_SUPPLY_STATUS_UNKNOWN
    success_despite: {silence: true}

  IsOneOf:
    inputs: {code: int, codes: "int[]"}
    success_if: contains(codes, abs(code)) && len(codes) > min(1, max(0, code))
