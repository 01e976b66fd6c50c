"""Workers on this machine: results, errors, faults, and leaving nothing behind."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import pytest
from cluster import wait_until

from gpfeatures.errors import InputError, ProblemError
from gpfeatures.parallel import Map, WorkerError, worker_map

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
cloudpickle.register_pickle_by_value(sys.modules[__name__])


def meet(folder: Path, count: int, _: object) -> int:
    """Return only once `count` workers are in this call together."""
    (folder / str(os.getpid())).touch()
    deadline = time.monotonic() + 60
    while len(list(folder.iterdir())) < count:
        assert time.monotonic() < deadline, "a task waited while a worker idled"
        time.sleep(0.02)
    return os.getpid()


def worker_ids(pool_map: Map, count: int, folder: Path) -> list[int]:
    folder.mkdir()
    return list(pool_map(partial(meet, folder, count), range(count)))


def status(pid: int, field: str) -> str:
    return Path(f"/proc/{pid}/status").read_text().split(f"\n{field}:")[1].split()[0]


def running(pids: list[int]) -> list[int]:
    alive = []
    for pid in pids:
        with suppress(OSError):
            alive += [pid] if status(pid, "State") != "Z" else []
    return alive


def family(workers: list[int]) -> list[int]:
    """The coordinator, the node, then the workers."""
    node = int(status(workers[0], "PPid"))
    return [int(status(node, "PPid")), node, *workers]


def socket_folder(coordinator: int) -> Path:
    return Path(Path(f"/proc/{coordinator}/cmdline").read_text().split("\0")[-3])


def run_script(folder: Path, source: str, *launcher: str, **environment: str) -> str:
    script = folder / "script.py"
    script.write_text("from gpfeatures.parallel import worker_map\n" + textwrap.dedent(source))
    command = [*launcher, str(script)]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def test_results_come_in_order_from_interleaved_maps() -> None:
    def slowly(number: int) -> int:
        time.sleep(0.01 * (5 - number))
        return number

    with worker_map(3) as pool_map:
        first, second = pool_map(slowly, range(5)), pool_map(str, iter(range(3000)))
        assert list(second) == [str(number) for number in range(3000)]
        assert list(first) == [0, 1, 2, 3, 4]
        assert list(pool_map(abs, [])) == []
    with pytest.raises(WorkerError, match="closed"):
        pool_map(abs, [1])


def test_tasks_start_at_once_and_results_come_before_the_last_ends(tmp_path: Path) -> None:
    def task(seconds: float) -> float:
        (tmp_path / str(seconds)).touch()
        time.sleep(seconds)
        return seconds

    with worker_map(2) as pool_map:
        results = iter(pool_map(task, [0, 600]))
        assert wait_until((tmp_path / "600").exists)
        assert next(results) == 0


def test_no_task_waits_behind_a_slow_one_and_none_runs_twice(tmp_path: Path) -> None:
    log = tmp_path / "log"
    log.touch()

    def task(number: int) -> None:
        while number == 0 and len(log.read_text().split()) < 9:
            time.sleep(0.01)
        time.sleep(2.5 if number == 0 else 0)  # SCOOP's queue asks after its tasks every 2 s
        with log.open("a") as file:
            file.write(f"{number}\n")

    with worker_map(2) as pool_map:
        list(pool_map(task, range(10)))
    assert "".join(log.read_text().split()) == "1234567890"


def test_one_worker_and_a_worker_itself_are_serial() -> None:
    def nested(_: int) -> bool:
        with worker_map(4) as inner:
            return inner is map

    with worker_map(1) as serial, worker_map(2) as pool_map:
        assert serial is map
        assert list(pool_map(nested, [0])) == [True]


@pytest.mark.parametrize("workers", [0, -1, 1025, 2.5, "2"])
def test_a_senseless_count_is_refused(workers: Any) -> None:
    with pytest.raises(InputError, match="from 1 to 1024"), worker_map(workers):
        pass


def test_thirty_two_workers_start_finish_and_agree(tmp_path: Path) -> None:
    with worker_map(32) as pool_map:
        workers = worker_ids(pool_map, 32, tmp_path / "met")
        assert len(set(workers)) == 32
        assert list(pool_map(hex, range(500))) == list(map(hex, range(500)))
    assert running(workers) == []


def test_workers_preload_and_use_one_thread() -> None:
    with worker_map(2, preload=["colorsys"]) as pool_map:
        assert list(pool_map(lambda name: name in sys.modules, ["colorsys"])) == [True]
        assert list(pool_map(os.getenv, ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"])) == ["1", "1"]
    with worker_map(2, preload=["absent"]) as pool_map, pytest.raises(WorkerError, match="absent"):
        list(pool_map(abs, [1]))


def test_errors_reach_the_caller_and_the_pool_goes_on() -> None:
    class PositionError(ProblemError):
        def __init__(self, point: int, checkers: int) -> None:
            super().__init__(f"{checkers} checkers on point {point}")
            self.point = point

    def refuse(point: int) -> None:
        raise PositionError(point, 16)

    def divide(number: int) -> float:
        return 1 / number

    with worker_map(2) as pool_map:
        with pytest.raises(PositionError, match=r"^16 checkers on point 6$") as caught:
            list(pool_map(refuse, [6]))
        assert caught.value.point == 6
        with pytest.raises(WorkerError, match=r"(?s)Traceback.*in divide.*ZeroDivisionError"):
            list(pool_map(divide, [1, 0]))
        with pytest.raises(WorkerError, match="SystemExit"):
            list(pool_map(sys.exit, [3]))
        with pytest.raises(WorkerError, match="pickle"):
            list(pool_map(lambda size: (number for number in range(size)), [3]))
        assert list(pool_map(divide, [2])) == [0.5]


def test_an_abandoned_map_does_not_hold_up_the_next() -> None:
    with worker_map(2) as pool_map:
        pool_map(time.sleep, [0.2] * 10_000)
        assert list(pool_map(abs, [-1])) == [1]


def test_threads_may_open_and_share_pools() -> None:
    def in_own_pool(size: int) -> list[int]:
        with worker_map(2) as pool_map, ThreadPoolExecutor(4) as threads:
            return list(threads.map(lambda _: sum(pool_map(abs, range(size))), range(8)))

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(in_own_pool, [10, 100])) == [[45] * 8, [4950] * 8]


def test_memory_does_not_grow_with_the_number_of_tasks(tmp_path: Path) -> None:
    with worker_map(2) as pool_map:
        processes = [os.getpid(), *family(worker_ids(pool_map, 2, tmp_path / "met"))]

        def kilobytes_after(maps: int) -> int:
            for _ in range(maps):
                list(pool_map(bytes, [bytes(20_000)] * 10))
            return sum(int(status(pid, "VmRSS")) for pid in processes)

        before = kilobytes_after(20)
        assert kilobytes_after(300) - before < 10_000  # the tasks alone are 60,000


def test_the_task_of_a_killed_worker_runs_elsewhere(tmp_path: Path) -> None:
    def die_once(number: int) -> int:
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    with worker_map(5) as pool_map:
        for idle in worker_ids(pool_map, 5, tmp_path / "met")[:3]:
            os.kill(idle, signal.SIGKILL)
        assert list(pool_map(die_once, range(20))) == list(range(20))
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize(("workers", "message"), [(5, "3 workers died"), (2, "No workers")])
def test_a_task_that_kills_its_workers_fails_the_run(workers: int, message: str) -> None:
    with worker_map(workers) as pool_map, pytest.raises(WorkerError, match=f"{message}.*status 7"):
        list(pool_map(os._exit, [7]))


@pytest.mark.parametrize(("victim", "message"), [(0, "broker died"), (1, "No workers")])
def test_a_killed_broker_or_node_fails_the_run(tmp_path: Path, victim: int, message: str) -> None:
    with worker_map(2) as pool_map:
        processes = family(worker_ids(pool_map, 2, tmp_path / "met"))
        folder = socket_folder(processes[0])
        results = pool_map(time.sleep, [600] * 4)
        os.kill(processes[victim], signal.SIGKILL)
        with pytest.raises(WorkerError, match=message):
            list(results)
        with pytest.raises(WorkerError, match=message):
            pool_map(abs, [1])
    assert wait_until(lambda: not running(processes))
    assert not folder.exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_busy_workers_end_with_the_caller(tmp_path: Path, ending: signal.Signals) -> None:
    source = f"""
        import ctypes, os, pathlib, signal
        from gpfeatures.parallel import worker_map
        def hold_the_gil(_):
            pathlib.Path({str(tmp_path)!r}, str(os.getpid())).touch()
            ctypes.PyDLL(None).sleep(600)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with worker_map(2) as pool_map:
                list(pool_map(hold_the_gil, range(2)))
        except KeyboardInterrupt:
            print("interrupted")
    """
    command = [sys.executable, "-c", textwrap.dedent(source)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, start_new_session=True) as caller:
        try:
            assert wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
            processes = family([int(path.name) for path in tmp_path.iterdir()])
            folder = socket_folder(processes[0])
        finally:
            os.killpg(caller.pid, ending)  # the whole group, as a terminal does
        output = caller.communicate(timeout=60)
    assert output == (b"interrupted\n" if ending == signal.SIGINT else b"", b"")
    assert wait_until(lambda: not running(processes))
    assert not folder.exists()


def test_a_local_pool_has_only_unix_sockets_in_a_private_folder(tmp_path: Path) -> None:
    def sockets(pids: list[int]) -> set[str]:
        links = (path.resolve().name for pid in pids for path in Path(f"/proc/{pid}/fd").iterdir())
        return {link[len("socket:[") : -1] for link in links if link.startswith("socket:")}

    ours_before = sockets([os.getpid()])
    with worker_map(2) as pool_map:
        processes = family(worker_ids(pool_map, 2, tmp_path / "met"))
        opened = sockets([os.getpid(), *processes]) - ours_before
        unix = {line.split()[6] for line in Path("/proc/net/unix").read_text().splitlines()}
        assert opened and opened <= unix
        folder = socket_folder(processes[0])
        assert folder.stat().st_mode & 0o777 == 0o700
    assert not folder.exists()
    assert running(processes) == []


def test_a_script_needs_no_guard_and_keeps_its_state_and_output(tmp_path: Path) -> None:
    for name in ("problems", "runs", "long" * 40):
        (tmp_path / name).mkdir()
    for name in ("random.py", "problems/__init__.py", "runs/__init__.py"):
        (tmp_path / name).write_text("raise ImportError('from the current folder')")
    source = """
        import logging, os, random, signal, sys
        print("zmq" in sys.modules)
        sys.path.append("")
        def state():
            handlers = [signal.getsignal(number) for number in signal.valid_signals()]
            loggers = logging.root.level, logging.root.handlers[:]
            return sys.excepthook, random.getstate(), handlers, loggers, dict(os.environ)
        def noisy(number):
            print("noise")
            os.system("echo noise")
            return number + sum(os.path.realpath(entry) == os.getcwd() for entry in sys.path)
        before = state()
        for _ in range(2):
            with worker_map(2) as pool_map:
                print(list(pool_map(noisy, range(3))))
        print(state() == before, "scoop" in sys.modules)
    """
    long_folder = str(tmp_path / ("long" * 40))
    output = run_script(tmp_path, source, sys.executable, "-P", TMPDIR=long_folder)
    assert output == "False\n[0, 1, 2]\n[0, 1, 2]\nTrue False\n"


def test_under_the_scoop_launcher_its_workers_do_the_work(tmp_path: Path) -> None:
    # The launcher listens on every interface, so it gets a network of its own.
    isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("cannot make a network namespace here")
    source = """
        def in_launcher(number):
            import scoop
            return number, scoop.IS_RUNNING
        if __name__ == "__main__":
            with worker_map() as pool_map, worker_map(1) as serial:
                print(list(pool_map(lambda number: in_launcher(-number), [1, 2])), serial is map)
    """
    output = run_script(tmp_path, source, *isolated, sys.executable, "-m", "scoop", "-n", "2")
    assert output == "[(-1, True), (-2, True)] True\n"
