# The battery runs low on the way to the store. The drive must be cancelled before the robot docks.
leaves:
  battery:
    outputs: {message.percentage: 0.8}
  drive: {duration: 4}
  dock: {duration: 10}

changes:
  - at: 6
    leaves:
      battery:
        outputs: {message.percentage: 0.2}
  - at: 15
    leaves:
      battery:
        outputs: {message.percentage: 0.9}

expect:
  verdict: SUCCESS
  time: 24
  started: [gate/drive, store/drive, dock, store/drive, office/drive]
  halted: [store/drive]
  order:
    - {leaf: drive, event: halted, at: 6}
    - dock:start
    - {leaf: drive, inputs: {goal.place: store, goal.x: 4, goal.y: 3}}
