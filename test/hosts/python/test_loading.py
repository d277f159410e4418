"""Finding leaf files, describing their leaves, and refusing those that cannot work."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

PROJECT = Path(__file__).parents[3]


def test_annotations_and_the_docstring_describe_a_leaf(btx):
    btx.leaves('''
        class Split(NamedTuple):
            left: Annotated[int, "What stays"]
            kg: float

        @bt.condition
        def IsHeavy(kg: Annotated[float, "In kilograms"], limit: float = 5.0) -> bool:
            """Whether it needs <two> arms."""

        @bt.function(id="Divide")
        def split(kg: float, from_: list[int] = [1, 2], loud=True) -> Split: ...
    ''')
    model = ElementTree.fromstring(btx.run("nodes", "--python=leaves.py", "--format=xml").stdout)

    def ports(path):
        found = [port for port in model.findall(f"{path}/*") if port.tag.endswith("_port")]
        return [(p.tag, p.get("name"), p.get("type"), p.get("default"), p.text) for p in found]

    assert ports(".//Condition[@ID='IsHeavy']") == [
        ("input_port", "kg", "float", None, "In kilograms"),
        ("input_port", "limit", "float", "5.0", None),
    ]
    assert ports(".//Action[@ID='Divide']") == [
        ("inout_port", "kg", "float", None, None),
        ("input_port", "from", "list[int]", "1;2", None),
        ("input_port", "loud", "bool", "true", None),
        ("output_port", "left", "int", None, "What stays"),
    ]
    assert "Whether it needs <two> arms." in btx.run("nodes", "--python=leaves.py").stdout


def test_check_finds_missing_ports_and_bad_literals(btx):
    btx.leaves("""
        @bt.function
        def Go(kg: float, n: int = 1, side: Literal["left", "right"] = "left") -> None: ...
    """)
    btx.tree('<Go/><Go kg="much"/><Go kg="1" n="2.5"/><Go kg="1" side="up"/>')
    run = btx.run("check", "tree.xml", "--python=leaves.py", code=2)
    for words in ["needs the port `kg`", "`much`", "a whole number, not 2.5", "one of left, right"]:
        assert words in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import no_such_library", ["No module named 'no_such_library'", 'leaves.py", line 2']),
        ("def f(:", ["SyntaxError", "line 2"]),
        ("raise SystemExit(3)", ["SystemExit: 3"]),
        ("def Plain(): ...", ["defines no leaf"]),
        ("@bt.condition\nasync def C(): ...", ["`C`", "leaves.py:2", "@bt.action"]),
        ("@bt.action\ndef A(): yield", ["cannot yield"]),
        ("@bt.function\ndef F(name: str): ...", ["`name` cannot be a port"]),
        ("@bt.function\ndef F(halt: bt.Halt): ...", ["only a @bt.action"]),
        ("@bt.function('F')\ndef f(): ...", ['id="..."']),
        ("bt.function(lambda: 1)", ['id="..."']),
        ("@bt.function\nclass F: ...", ["`__call__`"]),
        ("@bt.function\ndef F(): ...\n" * 2, ["`F` is defined twice", "py:2", "py:4"]),
    ],
)
def test_a_file_that_cannot_work_is_refused_with_the_cause(btx, source, words):
    btx.leaves(source)
    refusal = btx.refusal("leaves.py")
    assert all(word in refusal for word in words) and "(bt_executor" not in refusal, refusal


def test_what_is_missing_is_named(btx):
    assert "there is no Python file gone.py" in btx.refusal("gone.py")
    assert "has no module `gone`" in btx.refusal("gone.leaves")


def test_files_modules_and_their_neighbours_each_run_once(btx):
    def leaf(id):
        return f"print('ran {id}')\n@bt.function\ndef {id}(): ...\n"

    btx.leaves("import helper\n" + leaf("First"), "a/leaves.py")
    btx.leaves(leaf("Neighbour"), "a/helper.py")
    btx.leaves(leaf("SameName"), "b/leaves.py")
    btx.leaves(leaf("StandardName"), "b/json.py")
    btx.leaves(leaf("OddName"), "b/my-leaves.v2.py")
    btx.file("src/pkg/__init__.py", "")
    btx.leaves("from . import other\n" + leaf("InPackage"), "src/pkg/main.py")
    btx.leaves(leaf("Relative"), "src/pkg/other.py")
    btx.leaves(leaf("ByName"), "named.py")
    btx.file("asyncio.py", "raise SystemExit('the working folder hides a standard module')")
    files = ["a/leaves.py", "a/helper.py", "b/leaves.py", "b/json.py", "b/my-leaves.v2.py"]
    files += ["src/pkg/main.py", "pkg.other", "src/pkg", "named", "named.py", "a/../a/leaves.py"]
    run = btx.run("nodes", *(f"--python={file}" for file in files))
    ran = re.findall(r"ran (\w+)", run.stderr)
    assert len(ran) == len(set(ran)) == 8 and all(id in run.stdout for id in ran)


def test_a_file_may_have_a_bom_crlf_and_accents(btx):
    source = "\ufeffimport bt_executor as bt\r\n@bt.function\r\ndef F(): return 'café'\r\n"
    (btx.folder / "leaves.py").write_bytes(source.encode())
    assert btx.sim('<F result="{x}"/>')["blackboard"] == {"x": "café"}


def test_an_installed_copy_of_another_version_is_not_used(btx, monkeypatch):
    btx.file("site/bt_executor/__init__.py", "raise SystemExit('stale')")
    monkeypatch.setenv("PYTHONPATH", str(btx.folder / "site"))
    btx.leaves("@bt.function\ndef F(): ...")
    btx.sim("<F/>")


def test_the_executor_carries_every_module():
    carried = re.findall(r'"(_\w+)"', (PROJECT / "src/host/python.rs").read_text())
    assert carried == sorted(it.stem for it in PROJECT.glob("hosts/python/bt_executor/*.py"))


def test_the_example_passes_its_own_tests_and_runs(btx):
    example = PROJECT / "examples/python_nodes"
    folders = [str(PROJECT / "hosts/python"), str(example), os.environ.get("PYTHONPATH", "")]
    pytest = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", str(example / "test")]
    subprocess.run(pytest, env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)}, check=True)
    btx.run("test", example)
