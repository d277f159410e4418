# The nearest shelf is empty. The robot tries twice, goes on, and reports what it missed.
leaf_files: [leaves.yaml]
time_limit: 2min
blackboard:
  goal:
    items:
      - {sku: bolts, x: 4, y: 4}
      - {sku: gears, x: 0, y: 3}
      - {sku: glue, x: 2, y: 0}
leaves:
  locate:
    - outputs: {out: {x: 0, y: 0}}
    - outputs: {out: {x: 2, y: 0}}
    - outputs: {out: {x: 0, y: 3}}
  ReadBattery: {message: {percentage: 0.8}}
  Drive: {duration: 5}
  Pick:
    - {duration: 1, outcome: FAILURE}
    - {duration: 1, outcome: FAILURE}
    - {duration: 1}
  button: {duration: 3}

expect:
  verdict: SUCCESS
  blackboard: {picked: [gears, bolts], missed: [glue]}
  counts: {Pick: 4, Dock: 0}
  order:
    - {leaf: Drive, inputs: {place: glue}}
    - {leaf: Drive, inputs: {place: gears}}
    - {leaf: Drive, inputs: {place: bolts}}
    - {leaf: Drive, inputs: {place: packer}}
    - button:success
