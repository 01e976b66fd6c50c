"""Progress on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from gpfeatures.compiling import is_entry


class Reporter(event.Listener):  # type: ignore[misc]
    """A bar on a terminal, and plain lines anywhere. It also says when numba starts compiling."""

    def __init__(self, shown: bool) -> None:
        console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False)
        self.bar = Progress(
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=4,
            disable=not (shown and (console.is_terminal or console.is_jupyter)),
        )
        self.task = self.bar.add_task("", total=1)
        self.compiling = False

    def say(self, line: str) -> None:
        self.bar.console.print(line, soft_wrap=True)

    def reached(self, share: float, text: str = "") -> None:
        self.bar.update(self.task, completed=share, description=text)

    def on_start(self, event: Any) -> None:
        if not self.compiling and is_entry(event.data["dispatcher"]):
            self.compiling = True
            self.say("Compiling, for up to half a minute. Later runs reuse the result.")

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def reporting(shown: bool) -> Iterator[Reporter]:
    reporter = Reporter(shown)
    with reporter.bar, event.install_listener("numba:compile", reporter):
        yield reporter
