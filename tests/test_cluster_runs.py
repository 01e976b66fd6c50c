import subprocess
from pathlib import Path

import pytest
from cluster import HOSTS, three_hosts, wait_until
from gpfeatures.runs import kills
from helpers import COMMAND, CONNECT_FOUR, QUICK, evolved

import gpfeatures
from gpfeatures.model.storage import model_text


@pytest.fixture
def cluster(monkeypatch):
    with three_hosts() as made:
        for name, value in made.environment.items():
            monkeypatch.setenv(name, value)
        yield made


def test_three_hosts_give_the_same_model_as_one_with_a_plug_in_file(cluster):
    settings = {"method": "ia", "games": 6_000, "opponent": "random", **QUICK}
    run = gpfeatures.evolve(CONNECT_FOUR, hosts=cluster.host_file, **settings)
    assert Path(run.out, "model.json").read_text() == model_text(
        evolved(CONNECT_FOUR, **settings).model
    )


def test_cut_links_leave_a_folder_that_resumes(cluster):
    words = f"evolve tictactoe --method ia --games 600000 --out run --hosts {cluster.host_file}"
    with subprocess.Popen([*COMMAND, *words.split()], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "generations accepted" in line)
        for host in HOSTS:
            cluster.cut(host)
        said = process.stderr.read()
    assert process.returncode == 1
    assert "gpfeatures resume run" in said
    assert wait_until(lambda: not any(map(cluster.pool_processes, HOSTS)))
    gpfeatures.resume("run", workers=1)
    assert Path("run/model.json").read_text() == model_text(
        evolved("tictactoe", method="ia", games=600_000).model
    )


@pytest.mark.skipif(not Path("/proc/self/environ").exists(), reason="needs Linux's /proc")
def test_random_kills_all_end_in_the_same_model():
    assert sum(kills.trial_by_kills(4).values()) == 4
