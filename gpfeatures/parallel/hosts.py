"""Decide how many workers run where: on this machine, by a host file, or by SLURM."""

import os
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from gpfeatures.errors import InputError

MAX_WORKERS = 1024  # on one host
ALL_CORES = 0  # as a count of workers: the host decides

# No leading dash and no shell character, so that a name is only ever a name.
_HOST_NAME = re.compile(r"(\w[\w.-]*@)?[\w:][\w.:-]*", re.ASCII)


class Host(NamedTuple):
    name: str
    workers: int

    @property
    def is_local(self) -> bool:
        own_name = os.uname().nodename
        return self.name in ("localhost", "127.0.0.1", "::1", own_name, own_name.split(".")[0])


def usable_cores() -> int:
    """The number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def check_workers(workers: object) -> None:
    if workers is not None and not (
        isinstance(workers, Integral) and 0 < int(workers) <= MAX_WORKERS
    ):
        raise InputError(
            f"Cannot start {workers!r} workers. Give a whole number from 1 to {MAX_WORKERS}, "
            "or leave it out to use every core."
        )


def place_workers(workers: int | None, hosts: str | os.PathLike[str] | None) -> list[Host]:
    """The hosts to use, each once, with their numbers of workers."""
    if hosts is None:
        return [Host("localhost", int(workers or usable_cores()))]
    offered = slurm_hosts() if hosts == "slurm" else read_host_file(Path(hosts).expanduser())
    return offered if workers is None else _deal(workers, offered)


def _deal(workers: int, offered: list[Host]) -> list[Host]:
    """Deal the workers to the hosts in turn, up to each host's count."""
    rounds = zip_longest(*([host.name] * (host.workers or workers) for host in offered))
    dealt = list(islice((name for names in rounds for name in names if name), workers))
    if len(dealt) < workers:
        raise InputError(
            f"{workers} workers were asked for, but the hosts offer {len(dealt)}. "
            "Ask for fewer, or leave the number out to use them all."
        )
    return [Host(name, dealt.count(name)) for name in dict.fromkeys(dealt)]


def read_host_file(path: Path) -> list[Host]:
    """Read lines `[user@]host [N]`. The counts of a repeated host add up."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(
            f"Cannot read the host file {path}: {error.strerror}. "
            "Give a file of lines 'host N', or the word slurm."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"The host file {path} is not UTF-8 text. Save it as UTF-8.") from None
    counts: dict[str, int] = {}
    for number, line in enumerate(lines, start=1):
        if not (words := line.partition("#")[0].split()):
            continue
        where = f"{path}, line {number} ({line.strip()[:80]!r})"
        name, workers = _parse_host(words, where)
        if name in counts and ALL_CORES in (workers, counts[name]):
            raise InputError(f"{where}: {name} is listed twice. List it once, with its count.")
        counts[name] = counts.get(name, 0) + workers
        if counts[name] > MAX_WORKERS:
            raise InputError(f"{where}: too many workers. Give a host at most {MAX_WORKERS}.")
    if not counts:
        raise InputError(f"The host file {path} names no host. Add lines such as 'node1 8'.")
    return [Host(*entry) for entry in counts.items()]


def _parse_host(words: list[str], where: str) -> Host:
    name, *rest = words
    if not _HOST_NAME.fullmatch(name):
        raise InputError(f"{where}: that is no host name. Write 'node1 8' or 'user@node1 8'.")
    if not rest:
        return Host(name, ALL_CORES)
    if len(rest) > 1 or not re.fullmatch(r"0*[1-9][0-9]{0,8}", rest[0]):
        raise InputError(
            f"{where}: only a number of workers, 1 or more, may follow the host. Write '{name} 8'."
        )
    return Host(name, int(rest[0]))


def slurm_hosts() -> list[Host]:
    """One worker for each CPU of the job's allocation."""
    nodes = os.environ.get("SLURM_JOB_NODELIST", "")
    cpus = os.environ.get("SLURM_JOB_CPUS_PER_NODE", "")
    if not (nodes and cpus):
        raise InputError(
            "There is no SLURM allocation here: SLURM_JOB_NODELIST or SLURM_JOB_CPUS_PER_NODE is "
            "not set. Run under sbatch or salloc, or give a host file."
        )
    groups = re.findall(r"(?:\[[^]]*\]|[^,])+", nodes)
    names = [name for group in groups for name in _expand_ranges(group)]
    counts = [
        int(count)
        for count, repeats in re.findall(r"(\d+)(?:\(x(\d+)\))?", cpus)
        for _ in range(int(repeats or 1))
    ]
    if len(names) != len(counts) or not all(map(_HOST_NAME.fullmatch, names)):
        raise InputError(
            f"Cannot match SLURM's nodes {nodes!r} with its CPUs {cpus!r}. Give a host file."
        )
    return [Host(*entry) for entry in zip(names, counts, strict=True)]


def _expand_ranges(group: str) -> Iterator[str]:
    """`n[08-10,12]` is n08, n09, n10 and n12."""
    match = re.fullmatch(r"(.*?)\[([\d,-]+)\](.*)", group)
    if not match:
        yield group
        return
    prefix, ranges, suffix = match.groups()
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges):
        for number in range(int(first), int(last or first) + 1):
            yield from _expand_ranges(f"{prefix}{number:0{len(first)}}{suffix}")
