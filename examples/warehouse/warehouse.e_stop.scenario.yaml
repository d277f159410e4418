# Someone presses the e-stop while the arm moves. Nothing is sent until it is released.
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
  Pick: {duration: 4}

changes:
  - at: 7
    leaves:
      MayMove: {response: {success: false}}
  - at: 60
    leaves:
      MayMove: {response: {success: true}}

expect:
  verdict: SUCCESS
  blackboard: {picked: [tape], missed: []}
  halted: [{leaf: Pick, at: {min: 7, max: 7.3}}]
  counts: {Drive: 3, Pick: 2}
  order:
    - Pick:halted
    - {leaf: Drive, at: {min: 60}, inputs: {place: tape}}
    - Pick:success
