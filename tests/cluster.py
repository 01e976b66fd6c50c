"""Three real hosts for tests: network namespaces, each with its own sshd.

    with three_hosts() as cluster:
        subprocess.run([..., "--hosts", cluster.host_file], env=os.environ | cluster.environment)
        cluster.cut("alpha")

`environment` puts an `ssh` on PATH that runs the real one, with the cluster's own configuration,
in a fourth namespace wired to the three. Neither the machine's network nor ~/.ssh is touched.
"""

import os
import secrets
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest

HOSTS = ("alpha", "beta", "gamma")
HUB = "hub"
SEARCH_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"


def wait_until(condition: Callable[[], object], seconds: float = 30) -> bool:
    """Whether the condition came true. The limit only guards against a hang."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def _program(name: str) -> str:
    path = shutil.which(name, path=SEARCH_PATH)
    if path is None:
        pytest.skip(f"{name} is missing: install openssh-server, openssh-client and iproute2")
    return path


def _ip(words: str) -> str:
    return subprocess.run(
        [_program("ip"), *words.split()], check=True, capture_output=True, text=True
    ).stdout


@dataclass
class Cluster:
    folder: Path
    _tag: str = field(default_factory=lambda: secrets.token_hex(4))

    @property
    def host_file(self) -> Path:
        return self.folder / "hosts"

    @property
    def ssh_config(self) -> Path:
        return self.folder / "ssh_config"

    @property
    def environment(self) -> dict[str, str]:
        """Variables to add to the environment. With them a cut link is noticed in seconds."""
        path = f"{self.folder / 'bin'}:{SEARCH_PATH}"
        return {"PATH": path, "GPFEATURES_LINK_TIMEOUT": "4"}

    def namespace(self, host: str) -> str:
        return f"gpfeatures-{self._tag}-{host}"

    def cut(self, host: str) -> None:
        """Drop the host's packets silently, as a pulled cable does."""
        _ip(f"-n {self.namespace(host)} link set uplink down")

    def mend(self, host: str) -> None:
        _ip(f"-n {self.namespace(host)} link set uplink up")
        _ip(f"-n {self.namespace(HUB)} neighbour flush all")

    def processes(self, host: str) -> list[int]:
        """Every process on the host, its sshd included."""
        return [int(pid) for pid in _ip(f"netns pids {self.namespace(host)}").split()]

    def pool_processes(self, host: str) -> list[int]:
        """The host's node and workers; for HUB, the ssh clients."""
        found = []
        for pid in self.processes(host):
            with suppress(OSError):
                if b"gpfeatures.parallel" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    found.append(pid)
        return found


@contextmanager
def three_hosts(workers_each: int = 1) -> Iterator[Cluster]:
    """Make the hosts, or skip the test with the reason."""
    if os.geteuid() != 0:
        pytest.skip("making network namespaces needs root")
    with ExitStack() as cleanup:
        cluster = Cluster(Path(cleanup.enter_context(tempfile.TemporaryDirectory())))
        try:
            _make_network(cluster, cleanup)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"cannot make network namespaces here: {error.stderr.strip()}")
        _configure_ssh(cluster)
        for host in HOSTS:
            _start_sshd(cluster, host, cleanup)
        cluster.host_file.write_text("".join(f"{host} {workers_each}\n" for host in HOSTS))
        yield cluster


def _subnet(host: str) -> str:
    return f"10.77.{HOSTS.index(host)}"


def _make_network(cluster: Cluster, cleanup: ExitStack) -> None:
    for host in (HUB, *HOSTS):
        _ip(f"netns add {cluster.namespace(host)}")
        cleanup.callback(_remove_host, cluster, host)
    hub = cluster.namespace(HUB)
    for host in HOSTS:
        inside = cluster.namespace(host)
        _ip(f"-n {hub} link add name to-{host} type veth peer name uplink netns {inside}")
        for namespace, device, number in ((hub, f"to-{host}", 1), (inside, "uplink", 2)):
            _ip(f"-n {namespace} address add {_subnet(host)}.{number}/24 dev {device}")
            _ip(f"-n {namespace} link set {device} up")
    _ip(f"netns exec {hub} true")


def _remove_host(cluster: Cluster, host: str) -> None:
    for pid in cluster.processes(host):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    _ip(f"netns delete {cluster.namespace(host)}")


def make_key(path: Path) -> str:
    """Write a key pair and return the public half."""
    subprocess.run([_program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def _configure_ssh(cluster: Cluster) -> None:
    folder = cluster.folder
    make_key(folder / "user_key")
    (folder / "known_hosts").write_text(f"* {make_key(folder / 'host_key')}")
    cluster.ssh_config.write_text(
        f"IdentityFile {folder}/user_key\nIdentitiesOnly yes\nIdentityAgent none\n"
        f"UserKnownHostsFile {folder}/known_hosts\nGlobalKnownHostsFile none\n"
        "KexAlgorithms curve25519-sha256\n"
        + "".join(f"Host {host}\n  HostName {_subnet(host)}.2\n" for host in HOSTS)
    )
    in_hub = [_program("ip"), "netns", "exec", cluster.namespace(HUB)]
    command = shlex.join([*in_hub, _program("ssh"), "-F", str(cluster.ssh_config)])
    wrapper = folder / "bin" / "ssh"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    wrapper.chmod(0o755)


def _start_sshd(cluster: Cluster, host: str, cleanup: ExitStack) -> None:
    folder = cluster.folder
    config, log, pid_file = (folder / f"{host}.{kind}" for kind in ("config", "log", "pid"))
    config.write_text(
        f"ListenAddress {_subnet(host)}.2\nHostKey {folder}/host_key\nPidFile {pid_file}\n"
        f"AuthorizedKeysFile {folder}/user_key.pub\nAuthenticationMethods publickey\n"
        f"StrictModes no\nUsePAM no\nSetEnv CLUSTER_HOST={host}\n"
    )
    Path("/run/sshd").mkdir(exist_ok=True)  # sshd refuses to start without it
    on_host = [_program("ip"), "netns", "exec", cluster.namespace(host)]
    sshd = subprocess.Popen([*on_host, _program("sshd"), "-D", "-f", config, "-E", log])
    cleanup.callback(sshd.wait)
    cleanup.callback(sshd.kill)
    wait_until(lambda: pid_file.exists() or sshd.poll() is not None)
    if not pid_file.exists():
        pytest.skip(f"sshd does not start here: {log.read_text().strip()}")
