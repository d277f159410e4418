version: 1

serve:
  pick_order:
    action: warehouse_msgs/action/PickOrder
    tree: Order
    feedback: {index: i, sku: item.sku, may_move: may_move}
    result: {picked: picked, missed: missed}

leaves:
  # The base and the arm share `motion`, so neither starts until the other has really stopped.
  Drive:
    action: patrol_msgs/action/Drive
    name: drive
    uses: [motion]
    inputs: {place: string, x: double, y: double}
    goal: {place: place, x: x, y: y}

  Dock:
    action: patrol_msgs/action/Dock
    name: dock
    uses: [motion]
    goal: {percentage: 0.9}

  Pick:
    action: warehouse_msgs/action/Pick
    name: pick
    uses: [motion]
    inputs: {sku: string}
    goal: {sku: sku}

  MayMove:
    description: Asks the safety controller. An e-stop, or a reply that is too old, fails it.
    service: std_srvs/srv/Trigger
    name: may_move
    period: 0.2
    outputs: {answer: bool}
    on_response: answer := response.success
    success_if: response.success

  ReadBattery:
    subscribe: sensor_msgs/msg/BatteryState
    name: battery
    outputs: {charge: double}
    on_message: charge := message.percentage
