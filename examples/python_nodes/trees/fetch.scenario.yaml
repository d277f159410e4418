python_files: [../python_nodes/leaves.py]
expect:
  verdict: SUCCESS
  blackboard: {shelf: {x: 1, y: 2, z: 0}, kg: 2.5}
