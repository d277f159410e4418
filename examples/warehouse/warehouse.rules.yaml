# What holds for an order of two items, whatever the robot answers and however long it takes.
leaf_files: [leaves.yaml]
blackboard:
  goal:
    items:
      - {sku: tape, x: 2, y: 0}
      - {sku: bolts, x: 4, y: 4}
leaves:
  MayMove:
    response: [{success: true}, {success: false}]
  ReadBattery:
    message: [{percentage: 0.25}, {percentage: 0.8}]
never:
  # The base and the arm never move together, not even while one of them is being cancelled.
  - active('Drive') + active('Dock') + active('Pick') > 1
  - "!may_move && (running('Drive') || running('Dock') || running('Pick'))"
  # After a charge the tree trusts the dock, and reads the battery again one tick later.
  - charge <= 0.25 && !started('Dock') && (running('Drive') || running('Pick'))
  - started('button') && !succeeded('deliver/Drive')
possible:
  - succeeded('button') && len(picked) == 2
