# Whatever the battery says and however the goals end, the robot never docks while it still drives.
leaves:
  battery:
    outputs: {message.percentage: [0.2, 0.8]}
never:
  - active('drive') && active('dock')
possible:
  - succeeded('office/drive')
always_ends: true
