"""Host files, SLURM's allocation, and workers on other hosts over SSH."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from cluster import HOSTS, HUB, Cluster, make_key, three_hosts, wait_until

import gpfeatures
from gpfeatures.errors import InputError
from gpfeatures.parallel import Map, WorkerError, worker_map
from gpfeatures.parallel.hosts import ALL_CORES, Host, place_workers


def host_file(folder: Path, text: str) -> Path:
    (folder / "hosts").write_bytes(text.encode())
    return folder / "hosts"


def test_a_host_file_is_read_as_people_save_it(tmp_path: Path) -> None:
    text = "\ufeffn1 4\r\n\r\n# spare\r\n  me@n2.lab\t2  # new\r\nn3\r\nn1 1"
    assert place_workers(None, host_file(tmp_path, text)) == [
        Host("n1", 5),
        Host("me@n2.lab", 2),
        Host("n3", ALL_CORES),
    ]


@pytest.mark.parametrize(
    "line",
    ["-v 2", "me@-v", "a;b 2", "$HOME", "a two", "a 0", "a -1", "a 2 3", "a 1025", "a ²", "n1"],
)
def test_a_bad_line_is_named(tmp_path: Path, line: str) -> None:
    with pytest.raises(InputError, match="line 2") as caught:
        place_workers(None, host_file(tmp_path, f"n1 2\n{line}\n"))
    assert line in str(caught.value)


def test_an_unusable_host_file_is_refused(tmp_path: Path) -> None:
    with pytest.raises(InputError, match="Cannot read"):
        place_workers(None, tmp_path / "absent")
    with pytest.raises(InputError, match="names no host"):
        place_workers(None, host_file(tmp_path, "# nothing\n"))
    (tmp_path / "wide").write_text("n1 2", encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        place_workers(None, tmp_path / "wide")


def test_a_number_of_workers_is_dealt_among_the_hosts(tmp_path: Path) -> None:
    path = host_file(tmp_path, "n1 1\nn2 4\nn3 4\n")
    assert place_workers(2, path) == [Host("n1", 1), Host("n2", 1)]
    assert place_workers(6, path) == [Host("n1", 1), Host("n2", 3), Host("n3", 2)]
    with pytest.raises(InputError, match="offer 9"):
        place_workers(10, path)


def test_slurm_gives_a_worker_for_each_cpu(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("SLURM_JOB_NODELIST", raising=False)
    with pytest.raises(InputError, match="no SLURM allocation"):
        place_workers(None, "slurm")
    monkeypatch.setenv("SLURM_JOB_NODELIST", "n[09-10,12],login,r[1-2]c[3]")
    monkeypatch.setenv("SLURM_JOB_CPUS_PER_NODE", "16(x3),1,8(x2)")
    expected = {"n09": 16, "n10": 16, "n12": 16, "login": 1, "r1c3": 8, "r2c3": 8}
    assert place_workers(None, "slurm") == list(expected.items())
    monkeypatch.setenv("SLURM_JOB_CPUS_PER_NODE", "16")
    with pytest.raises(InputError, match="Cannot match"):
        place_workers(None, "slurm")


def test_this_machine_needs_no_ssh(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    with worker_map(hosts=host_file(tmp_path, "localhost 1")) as pool_map:
        assert list(pool_map(lambda _: os.getpid(), [0])) != [os.getpid()]
    without_ssh = worker_map(hosts=host_file(tmp_path, "localhost 1\nalpha 1"))
    with without_ssh as pool_map, pytest.raises(WorkerError, match=r"on alpha: .*'ssh'"):
        list(pool_map(abs, [1]))


def test_a_senseless_link_timeout_is_refused(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GPFEATURES_LINK_TIMEOUT", "soon")
    with pytest.raises(InputError, match="GPFEATURES_LINK_TIMEOUT"), worker_map(2):
        pass


@pytest.fixture
def cluster(monkeypatch: pytest.MonkeyPatch) -> Iterator[Cluster]:
    with three_hosts() as made:
        for name, value in made.environment.items():
            monkeypatch.setenv(name, value)
        yield made
        assert wait_until(lambda: not any(map(made.pool_processes, (HUB, *HOSTS))))


def socket_folders(pool_map: Map, meeting: Path) -> dict[str, Path]:
    """Have a task on every host at once, and learn where each host keeps its socket."""

    def task(_: int) -> tuple[str, Path]:
        from scoop import _control

        (meeting / os.environ["CLUSTER_HOST"]).touch()
        while len(list(meeting.iterdir())) < 3:
            time.sleep(0.01)
        return os.environ["CLUSTER_HOST"], next(iter(_control.execQueue.socket.broker_set))

    return dict(pool_map(task, range(3)))


def failure(cluster: Cluster) -> str:
    with worker_map(hosts=cluster.host_file) as pool_map, pytest.raises(WorkerError) as caught:
        list(pool_map(abs, [1]))
    return str(caught.value)


def test_three_hosts_share_the_work_over_one_connection_each(
    cluster: Cluster, tmp_path: Path
) -> None:
    # Settings for interactive use, which a pool has to override.
    habits = "RequestTTY force\nRemoteCommand top\nControlMaster auto\nControlPersist 60\n"
    cluster.ssh_config.write_text(habits + cluster.ssh_config.read_text())
    with worker_map(hosts=cluster.host_file) as pool_map:
        folders = socket_folders(pool_map, tmp_path)
        assert list(pool_map(hex, range(200))) == list(map(hex, range(200)))
    assert set(folders) == set(HOSTS)
    assert not any(folder.exists() for folder in folders.values())
    for host in HOSTS:
        assert (cluster.folder / f"{host}.log").read_text().count("Accepted publickey") == 1


def test_another_user_has_no_way_in(cluster: Cluster, tmp_path: Path) -> None:
    as_nobody = (
        "import os, socket, sys; os.setgroups([]); os.setgid(65534); os.setuid(65534); "
        "socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    )
    with worker_map(hosts=cluster.host_file) as pool_map:
        folders = socket_folders(pool_map, tmp_path)
        ssh = Path(f"/proc/{cluster.pool_processes(HUB)[0]}/cmdline").read_text().split("\0")
        origin = Path(ssh[ssh.index("-S") + 1]).parent
        for folder in (origin, *folders.values()):
            assert (folder / "broker").is_socket()
            assert folder.stat().st_mode & 0o777 == 0o700
            command = [sys.executable, "-c", as_nobody, str(folder / "broker")]
            assert b"PermissionError" in subprocess.run(command, capture_output=True).stderr
        for host in (HUB, *HOSTS):
            table = Path(f"/proc/{cluster.processes(host)[0]}/net/tcp").read_text().splitlines()
            listening = [row[1][-4:] for row in map(str.split, table) if row[3] == "0A"]
            assert listening == ([] if host == HUB else [f"{22:04X}"])


@pytest.mark.parametrize(
    ("trusted_keys", "message"),
    [("known_hosts", "Host key verification failed"), ("user_key.pub", "Permission denied")],
)
def test_both_ends_check_keys(cluster: Cluster, trusted_keys: str, message: str) -> None:
    pattern = "* " if trusted_keys == "known_hosts" else ""
    (cluster.folder / trusted_keys).write_text(pattern + make_key(cluster.folder / "other"))
    assert message in failure(cluster)


def test_an_unreachable_host_is_named(cluster: Cluster) -> None:
    cluster.cut("beta")
    assert "Cannot start workers on beta" in failure(cluster)


def test_a_host_without_the_python_is_named(
    cluster: Cluster, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("GPFEATURES_REMOTE_PYTHON", "/no such/python")
    cluster.host_file.write_text("gamma 1")
    message = failure(cluster)
    assert "on gamma" in message and "No such file" in message


def test_a_host_with_other_source_is_refused(
    cluster: Cluster, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    copy = shutil.copytree(Path(gpfeatures.__file__).parent, tmp_path / "gpfeatures")
    (copy / "errors.py").write_text((copy / "errors.py").read_text() + "# edited\n")
    python = tmp_path / "python"
    python.write_text(
        f"#!/bin/sh\nprintf 'Welcome!'\n[ $CLUSTER_HOST = beta ] && export PYTHONPATH={tmp_path}\n"
        f'exec {sys.executable} "$@"\n'
    )
    python.chmod(0o755)
    monkeypatch.setenv("GPFEATURES_REMOTE_PYTHON", str(python))
    assert failure(cluster).startswith("Host beta has gpfeatures")


def test_a_cut_link_loses_its_workers_but_no_task(cluster: Cluster, tmp_path: Path) -> None:
    def stall_on_beta(number: int) -> int:
        if os.environ["CLUSTER_HOST"] == "beta":
            (tmp_path / "stalled").touch()
            time.sleep(600)
        while not (tmp_path / "stalled").exists():
            time.sleep(0.01)
        return number

    (tmp_path / "met").mkdir()
    with worker_map(hosts=cluster.host_file) as pool_map:
        folders = socket_folders(pool_map, tmp_path / "met")
        results = pool_map(stall_on_beta, range(9))
        assert wait_until((tmp_path / "stalled").exists)
        cluster.cut("beta")
        assert list(results) == list(range(9))
        assert wait_until(lambda: not cluster.pool_processes("beta"))
        assert not folders["beta"].exists()
        assert cluster.pool_processes("alpha")
