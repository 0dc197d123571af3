"""Children forked from the supervisor, which share the code that it has loaded, and its memory."""

import ctypes
import gc
import os
import runpy
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from agents.project import memory
from agents.project.processes import PR_SET_PDEATHSIG, Child

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


class Fork:
    """What `Child` uses of `subprocess.Popen`."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            if ended:
                self.returncode = os.waitstatus_to_exitcode(status)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        began = time.monotonic()
        while (status := self.poll()) is None:
            if timeout is not None and time.monotonic() - began > timeout:
                raise subprocess.TimeoutExpired(str(self.pid), timeout)
            time.sleep(0.01)
        return status

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)


class ForkedChild(Child):
    """Runs its `python -m` command line without a new interpreter.

    For Linux only, and for the main thread of a process that holds no connection.
    """

    def spawn(self) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        gc.freeze()  # A collection writes to every object, and so would copy the shared memory.
        # In the child, the supervisor's handlers would stop its brothers and sisters.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self.process = Fork(os.fork() or self._live())
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _live(self) -> NoReturn:
        """Never returns, since the stack above it is the supervisor's."""
        status = 1
        try:
            self._detach(**self.options)
            sys.argv = list(self.argv[2:])
            runpy.run_module(sys.argv[0], run_name="__main__")
            status = 0
        except SystemExit as end:
            if isinstance(end.code, int | None):
                status = end.code or 0
            else:
                print(end.code, file=sys.stderr)
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        finally:
            with suppress(OSError):
                sys.stdout.flush()
                sys.stderr.flush()
            os._exit(status)

    def _detach(self, cwd: Path, env: Mapping[str, str], pass_fds: Sequence[int] = ()) -> None:
        """Leave the child as `processes.spawn` would."""
        from setproctitle import setproctitle  # installed on Linux only

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, self.stop_signal)
        os.setsid()
        os.chdir(cwd)
        setproctitle(f"inkader {self.name}")  # It does nothing once the environment has changed.
        os.environ.update(env)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        # A worker that is still stopping must not hold the port or the data folder's lock.
        for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, *pass_fds}:
            with suppress(OSError):
                os.close(descriptor)
        memory.share_one_heap()
        for number in STOP_SIGNALS:
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
