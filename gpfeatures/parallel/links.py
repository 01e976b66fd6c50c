"""The coordinator's hold on one host's node: start it, admit it, and hear of its losses."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gpfeatures.parallel import protocol
from gpfeatures.parallel.edition import edition
from gpfeatures.parallel.hosts import Host
from gpfeatures.parallel.packing import WorkerError

ADMISSION_SECONDS = 25


class Loss(NamedTuple):
    workers: list[str]
    cause: str
    crashed: bool  # a worker died alone, so its task may be to blame


class Link:
    """A node's process. The node ends when its standard input closes."""

    def __init__(self, host: Host, command: Sequence[str]) -> None:
        self._host = host
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise self._refusal(str(error)) from None
        self._workers: list[str] = []
        self._last_errors: deque[str] = deque(maxlen=2)
        self._reports = self._read_reports()
        self._relay = threading.Thread(target=self._relay_errors, daemon=True)
        self._relay.start()

    def admit(self) -> list[str]:
        """Wait for the node to start, and return the names of its workers."""
        greeting = next(self._reports, None)
        if greeting is None:
            self.finish(time.monotonic() + 1)
            raise self._refusal(" ".join(self._last_errors) or "no answer")
        self._connect(greeting)
        self._workers.extend(greeting["workers"])
        return self._workers

    def losses(self) -> Iterator[Loss]:
        """Yield each worker's death, and lastly the link's; nothing once we have hung up."""
        assert self._process.stdin
        for report in self._reports:
            if self._process.stdin.closed:
                return
            status = report["status"]
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            cause = f"a worker on {self._host.name} died ({how})"
            yield Loss([report["worker"]], cause, crashed=True)
        if not self._process.stdin.closed:
            self._kill()
            yield Loss(self._workers, f"the link to {self._host.name} was lost", crashed=False)

    def beat(self) -> None:
        """Show the node that the link still stands."""
        assert self._process.stdin
        with suppress(OSError, ValueError):
            os.write(self._process.stdin.fileno(), b"\n")

    def hang_up(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def finish(self, deadline: float) -> None:
        """Let the node end and pass on its last output, until the deadline; then kill it."""
        self._relay.join(max(0, deadline - time.monotonic()))
        self._kill()
        self._process.wait()

    def _connect(self, greeting: dict[str, Any]) -> None:
        """Give the node's workers a way to the broker."""

    def _refusal(self, cause: str) -> WorkerError:
        return WorkerError(f"Cannot start workers on {self._host.name}: {cause}")

    def _kill(self) -> None:
        if self._process.returncode is None:  # once reaped, its id may be another's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _read_reports(self) -> Iterator[dict[str, Any]]:
        assert self._process.stdout
        for line in self._process.stdout:
            _, mark, report = line.partition(protocol.REPORT_MARK.encode())
            if mark:
                yield json.loads(report)

    def _relay_errors(self) -> None:
        """Pass on what workers print. What comes before them explains a failure to start."""
        assert self._process.stderr
        for line in self._process.stderr:
            if self._workers:
                with suppress(OSError):
                    os.write(2, line)
            else:
                self._last_errors.append(line.decode(errors="replace").strip())


def _node_command(python: str, host: Host, number: int, preload: list[str]) -> list[str]:
    settings = [f"{name}={value}" for name, value in protocol.WORKER_ENVIRONMENT.items()]
    node = protocol.module_command(python, "node")
    return ["/usr/bin/env", *settings, *node, str(number), str(host.workers), *preload]


class LocalLink(Link):
    def __init__(self, host: Host, number: int, folder: Path, preload: list[str]) -> None:
        command = _node_command(sys.executable, host, number, preload)
        super().__init__(host, [*command, f"--folder={folder}"])


class SshLink(Link):
    """One SSH connection, which carries the node's reports and the broker's socket."""

    def __init__(
        self, host: Host, number: int, folder: Path, preload: list[str], timeout: int
    ) -> None:
        self._folder = folder
        self._control = str(folder / f"ssh{number}")
        self._python = os.environ.get("GPFEATURES_REMOTE_PYTHON") or sys.executable
        node = [*_node_command(self._python, host, number, preload), f"--timeout={timeout}"]
        probe_seconds = max(1, timeout // 5)
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": timeout,
            "ServerAliveInterval": probe_seconds,
            "ServerAliveCountMax": timeout // probe_seconds - 1,
            # A user's settings for interactive logins must not change what this connection is.
            "ClearAllForwardings": "yes",
            "ControlMaster": "yes",
            "ControlPersist": "no",
            "RemoteCommand": "none",
        }
        flags = [f"-o{name}={value}" for name, value in options.items()]
        ssh = ["ssh", "-T", "-a", "-x", "-S", self._control, *flags]
        super().__init__(host, [*ssh, "--", host.name, shlex.join(node)])
        self._give_up = threading.Timer(max(ADMISSION_SECONDS, timeout + 5), self._kill)
        self._give_up.start()

    def _connect(self, greeting: dict[str, Any]) -> None:
        if greeting["edition"] != edition():
            raise WorkerError(
                f"Host {self._host.name} has {greeting['edition']}, but this is {edition()}.\n"
                "Install the same there, or name its Python in GPFEATURES_REMOTE_PYTHON."
            )
        # Only now does the node's private folder exist, so the forward joins the open connection.
        ends = (protocol.broker_socket(end) for end in (Path(greeting["folder"]), self._folder))
        request = ["-O", "forward", "-R", ":".join(map(str, ends))]
        forward = subprocess.run(
            ["ssh", "-F", os.devnull, "-S", self._control, *request, "--", self._host.name],
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        self._give_up.cancel()
        if forward.returncode:
            raise WorkerError(
                f"Host {self._host.name} did not forward a socket. Its sshd must have "
                "AllowStreamLocalForwarding and AllowTcpForwarding set to yes or remote."
            )

    def _refusal(self, cause: str) -> WorkerError:
        check = shlex.join(["ssh", self._host.name, self._python, "-V"])
        return WorkerError(
            f"{super()._refusal(cause)}\n"
            f"Check that `{check}` works with no prompt, and that this Python has gpfeatures."
        )
