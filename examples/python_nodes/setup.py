from setuptools import setup

setup(
    name="python_nodes",
    version="0.1.0",
    packages=["python_nodes"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/python_nodes"]),
        ("share/python_nodes", ["package.xml"]),
        ("share/python_nodes/trees", ["trees/fetch.xml"]),
    ],
    extras_require={"test": ["pytest"]},
)
