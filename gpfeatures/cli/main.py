"""The entry point: it runs a command, and turns what stops it into an exit status."""

import gc
import os
import signal
import sys
from threading import Timer
from traceback import walk_stack
from types import FrameType

from gpfeatures.cli.arguments import parse_arguments
from gpfeatures.errors import InputError
from gpfeatures.parallel import WorkerError


class _Terminated(KeyboardInterrupt):
    pass


def _stop(number: int, frame: FrameType | None) -> None:
    modules = (str(each.f_globals.get("__name__")) for each, _ in walk_stack(frame))
    if any(name.startswith("llvmlite.") for name in modules):
        # The compiler's callbacks would swallow an exception, so ask again once it is out of them.
        Timer(0.005, os.kill, (os.getpid(), number)).start()
        return
    sys.unraisablehook = lambda _: None  # what a stopped compiler leaves complains as it goes
    raise _Terminated if number == signal.SIGTERM else KeyboardInterrupt


def main() -> None:
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _stop)
    gc.set_threshold(100_000)  # collecting while libraries load finds nothing, slowly
    status = exit_status(sys.argv[1:])
    gc.freeze()  # likewise at exit
    sys.exit(status)


def exit_status(words: list[str]) -> int:
    try:
        arguments = parse_arguments(words)
        from gpfeatures.cli.commands import execute

        execute(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _stopped(2, str(error), error)
    except KeyboardInterrupt as error:
        number = signal.SIGTERM if isinstance(error, _Terminated) else signal.SIGINT
        return _stopped(128 + number, "Stopped.", error)
    except BrokenPipeError:  # as under `| head`; this keeps Python from complaining at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (WorkerError, OSError) as error:
        return _stopped(1, str(error), error)
    return 0


def _stopped(status: int, message: str, error: BaseException) -> int:
    print(f"gpfeatures: {message}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
    return status
