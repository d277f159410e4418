"""How conditions, functions and actions end, fail and halt."""

import pytest

KINDS = ["condition\ndef", "function\ndef", "action\ndef", "action\nasync def"]


@pytest.mark.parametrize("kind", KINDS)
def test_failure_is_failure_and_any_other_exception_is_a_fault(btx, kind):
    btx.leaves(f"@bt.{kind} F(error: str):\n    raise eval(error)('no such shelf')")
    assert "no such shelf" in btx.sim('<F error="bt.Failure"/>', code=1)["text"]
    fault = btx.sim('<F name="odd" error="SystemExit"/>', code=3)["text"]
    assert '"odd"' in fault and "SystemExit" in fault
    assert "no such shelf (at leaves.py:4 in F)" in fault and "line 4, in F" in fault
    assert "(bt_executor" not in fault


@pytest.mark.parametrize("kind", KINDS)
def test_a_traceback_is_in_the_recording_and_its_page_but_not_in_the_verdict(btx, kind):
    btx.leaves(f"@bt.{kind} F(): look()\ndef look(): open_it()\ndef open_it(): raise KeyError(7)")
    btx.tree("<F/>")
    run = btx.run("sim", "tree.xml", "--python=leaves.py", "--record=run.btlog", code=3)
    assert "KeyError: 7 (at leaves.py" in run.stdout and "Traceback" not in run.stdout
    log = btx.run("log", "run.btlog").stdout
    assert "\n    Traceback (most recent call last):\n" in log and "line 4, in look\n" in log
    btx.run("log", "run.btlog", "--html=run.html")
    assert "line 4, in look" in (btx.folder / "run.html").read_text()


def test_a_condition_is_its_truth_and_must_return_one(btx):
    btx.leaves("""
        @bt.condition
        def IsHeavy(kg: float, limit: float = 5.0): return kg > limit
        @bt.condition
        def Forgets(): ...
    """)
    btx.sim('<IsHeavy kg="6"/><Inverter><IsHeavy kg="6" limit="7"/></Inverter>')
    assert "must return true or false" in btx.sim("<Forgets/>", code=3)["text"]


def test_printing_and_reading_cannot_corrupt_the_channel(btx):
    btx.leaves("""
        import os, sys
        print("loading")
        @bt.function
        def Chat() -> str:
            os.system("echo from a child; cat")
            print("no newline", end="")
            return sys.stdin.read()
    """)
    report = btx.sim('<Chat result="{typed}"/>')
    assert report["blackboard"] == {"typed": ""}
    assert report["console"] == "loading\nfrom a child\nno newline"


def test_a_crash_is_a_fault_with_a_traceback(btx):
    btx.leaves("import ctypes\n@bt.function\ndef Crash(): ctypes.string_at(0)")
    text = btx.sim("<Crash/>", code=3)["text"]
    assert "SIGSEGV" in text and "in Crash" in text


def test_sleeping_takes_virtual_time(btx):
    btx.leaves("""
        @bt.action
        async def Nap(seconds: float) -> float:
            began = asyncio.get_running_loop().time()
            await asyncio.gather(asyncio.sleep(seconds / 2), asyncio.sleep(seconds))
            return round(asyncio.get_running_loop().time() - began, 6)
    """)
    body = '<Sleep msec="500"/><Nap seconds="3600.25" result="{slept}"/>'
    report = btx.sim(body, tick_rate=0.01)
    assert report["blackboard"] == {"slept": 3600.25} and report["time"] == 3600.75


def test_an_async_leaf_that_never_waits_ends_in_its_first_tick(btx):
    btx.leaves("""
        @bt.action
        async def AtOnce(): ...
        @bt.action
        async def Spin():
            while True:
                await asyncio.sleep(0)
        @bt.action
        def OnThread(): ...
    """)
    for leaf, statuses in [
        ("AtOnce", ["SUCCESS"]),
        ("OnThread", ["RUNNING"]),
        ("Spin", ["RUNNING"]),
    ]:
        trace = btx.sim(f"<{leaf}/>", code=int(statuses == ["RUNNING"]), ticks=1)["trace"]
        assert [tick["status"] for tick in trace] == statuses


@pytest.mark.parametrize(
    "definition",
    [
        "def Work(): time.sleep(0.2)",
        "async def Work(): await asyncio.to_thread(time.sleep, 0.2)",
        "async def Work(): await (await asyncio.create_subprocess_exec('sleep', '0.2')).wait()",
    ],
)
def test_virtual_time_does_not_run_away_from_real_work(btx, definition):
    btx.leaves(f"@bt.action\n{definition}\n@bt.action\nasync def Quick(): ...")
    beside = "<ReactiveSequence><Quick/><Work/></ReactiveSequence>"
    btx.sim(f'<Timeout msec="60000">{beside}</Timeout>', tick_rate=1)
    btx.sim('<Sleep msec="100000"/><Timeout msec="60000"><Work/></Timeout>', tick_rate=1)


def test_a_halt_cancels_a_task_whose_next_run_waits_for_its_clean_up(btx):
    btx.leaves("""
        def say(word): print(word, round(asyncio.get_running_loop().time(), 3))

        @bt.action
        async def Drive() -> int:
            say("start")
            try:
                await asyncio.sleep(100)
            except asyncio.CancelledError:
                say("brake")
                await asyncio.sleep(0.5)
                say("stopped")
            return 1
    """)
    timed = '<Timeout msec="2000"><Drive result="{n}"/></Timeout>'
    report = btx.sim(f'<RetryUntilSuccessful num_attempts="2">{timed}</RetryUntilSuccessful>', 1)
    lines = ["start 0.0", "brake 2.0", "stopped 2.5", "start 2.5", "brake 4.0", "stopped 4.5"]
    assert report["console"].splitlines()[:-1] == lines and report["blackboard"] == {}


def test_a_halt_signals_a_thread_and_drops_its_result(btx):
    btx.leaves("""
        @bt.action
        def Grind(halt: bt.Halt) -> int:
            halt.wait()
            print("halted")
            raise OSError("too late")
    """)
    report = btx.sim('<Timeout msec="50"><Grind result="{n}"/></Timeout>', code=1)
    assert report["blackboard"] == {} and report["console"].startswith("halted\n")
    assert "Grind raised this after its halt: OSError: too late" in report["console"]


def test_a_thread_that_ignores_its_halt_does_not_keep_the_host(btx):
    btx.leaves("@bt.action\ndef Deaf(): time.sleep(1000)")
    btx.sim('<Timeout msec="20"><Deaf/></Timeout>', code=1)


def test_a_class_has_an_instance_for_each_node(btx):
    btx.leaves("""
        @bt.function
        class Count:
            total = 0
            def __call__(self, by: int) -> int:
                self.total += by
                return self.total
            def close(self): print("closed at", self.total)
    """)
    steps = '<Count by="1" result="{a}"/><Count by="10" result="{b}"/>'
    report = btx.sim(f'<Repeat num_cycles="2"><Sequence>{steps}</Sequence></Repeat>')
    assert report["blackboard"] == {"a": 2, "b": 20}
    assert report["console"] == "closed at 20\nclosed at 2\n"


def test_a_simulation_does_not_run_what_needs_the_robot_or_is_scripted(btx):
    btx.leaves("""
        @bt.action
        async def Speak(node: "Node"): print("spoke")
        @bt.function(needs_robot=True)
        def Open(): print("opened")
        @bt.function
        def Weigh() -> float: print("weighed")
        @bt.function
        def Note(node: "Node | None") -> bool: return node is None
    """)
    body = '<Speak/><Open/><Weigh result="{kg}"/><Note result="{alone}"/>'
    report = btx.sim(body, leaves={"Weigh": {"outputs": {"result": 2.5}}})
    assert report["blackboard"] == {"kg": 2.5, "alone": True} and report["console"] == ""


def test_the_loss_of_the_host_is_one_fault(btx):
    btx.leaves("""
        import os
        @bt.action
        async def Stay(): await asyncio.Event().wait()
        @bt.function
        def Leave(): os._exit(1)
    """)
    btx.tree("<Parallel><Stay/><Leave/></Parallel>")
    btx.run("sim", "tree.xml", "--python=leaves.py", "--record=run.btlog", code=3)
    assert btx.run("log", "run.btlog").stdout.count("  fault  ") == 1
    btx.run("replay", "run.btlog")
