version: 1
leaves:
  Work:
    action: test_msgs/action/Fibonacci
    name: work
    inputs: {number: int}
    goal: {order: number}
