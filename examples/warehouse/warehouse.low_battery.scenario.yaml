# The battery runs low on the way to the second shelf. The robot stops, charges, and carries on.
leaf_files: [leaves.yaml]
time_limit: 2min
blackboard:
  goal:
    items:
      - {sku: tape, x: 2, y: 0}
      - {sku: bolts, x: 4, y: 4}
leaves:
  ReadBattery: {message: {percentage: 0.4}}
  Drive: {duration: 5, cancel_duration: 2}
  Pick: {duration: 1}
  Dock: {duration: 20}

changes:
  - at: 8
    leaves:
      ReadBattery: {message: {percentage: 0.2}}
  # It does not leave the dock as soon as it is above the limit again.
  - at: 15
    leaves:
      ReadBattery: {message: {percentage: 0.9}}

expect:
  verdict: SUCCESS
  blackboard: {picked: [tape, bolts], missed: []}
  halted: [{leaf: Drive, at: 8}]
  counts: {Dock: 1}
  order:
    # The base takes 2 s to stop, and only then does the dock's goal go out.
    - {leaf: Dock, event: success, at: 30}
    - {leaf: Drive, inputs: {place: bolts}}
