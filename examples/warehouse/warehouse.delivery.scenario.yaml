# The e-stop holds the robot on its way to the packer too. A proof cannot show that, since a tree
# that has stopped asking would keep its last answer.
leaf_files: [leaves.yaml]
time_limit: 2min
blackboard:
  goal:
    items:
      - {sku: tape, x: 2, y: 0}
leaves:
  MayMove: {response: {success: true}}
  ReadBattery: {message: {percentage: 0.8}}
  Drive: {duration: 5}
  Pick: {duration: 1}

changes:
  - at: 8
    leaves:
      MayMove: {response: {success: false}}
  - at: 20
    leaves:
      MayMove: {response: {success: true}}

expect:
  verdict: SUCCESS
  halted: [{leaf: deliver/Drive, at: {min: 8, max: 8.3}}]
  order:
    - Drive:halted
    - {leaf: Drive, at: {min: 20}, inputs: {place: packer}}
