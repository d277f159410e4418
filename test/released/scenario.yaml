version: 1
tick_rate: 2
time_limit: 1min
blackboard: {target: {x: 4, y: 3.5, z: 0}}
stubs:
  IsReady: {kind: condition, returns: [SUCCESS]}
leaves:
  bumper: {outputs: {message.data: false}}
  lap/Visit:
    - RUNNING
    - {duration: 2, outputs: {visits: 2}}
  dock:
    duration: 3s
    feedback: [{after: 500ms, outputs: {feedback: {percentage: 0.6}}}]
  RosService: {outputs: {response: {success: true, message: open}}}
  Grip: {duration: 1, outcome: FAILURE, reason: it slipped, outputs: {answer: slipped}}
changes:
  - at: 2
    leaves: {bumper: {outputs: {message.data: true}}}
  - at: 2.25
    leaves: {bumper: {outputs: {message.data: false}}}
  - {at: 8.5, do: pause}
  - {at: 9, do: resume, blackboard: {note: resumed}}
expect:
  verdict: FAILURE
  time: {min: 10, max: 20}
  halted: [{leaf: Visit, at: 2}, dock]
  order:
    - {leaf: Visit, event: start, at: {max: 1}, inputs: {place: store}}
    - dock:feedback
    - Grip:failure
  counts: {Visit: 3, "Visit:success": 2}
  blackboard: {laps: 2, charge: 0.5, reply.message: open, docking: {percentage: 0.6}}
