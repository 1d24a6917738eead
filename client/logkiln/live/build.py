"""Running a command as if nothing stood between it and its caller, while copying its output."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Thread

from logkiln_core.limits import KIB, MIB

Record = Callable[[bytes], object]

_READ_BYTES = 256 * KIB
_LINE_BYTES = MIB  # an unfinished line that is longer goes to the log as it is
_LINGER_SECONDS = 0.3  # for output of processes that outlive the command
_SENT_BY_KERNEL = 0x80


class Build:
    """Use it from the main thread, and start other threads only within `running`."""

    def __init__(self, command: list[str], environment: Mapping[str, str]) -> None:
        self._command, self._environment = command, environment
        self._process: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []
        self._copies = [_Copy(1)] if os.path.sameopenfile(1, 2) else [_Copy(1), _Copy(2)]  # one pipe keeps the order
        names = "SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM"
        self._signals = {number for name in names if signal.getsignal(number := signal.Signals[name]) != signal.SIG_IGN}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Start the command. Until the block ends, signals are the command's and do not end this process."""
        handlers = {number: signal.signal(number, lambda number, _: self._forward(number)) for number in self._signals}
        self._start()
        signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)  # so that `wait` can tell who sent them
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, self._signals)
            for copy in self._copies:
                copy.hand_over()
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def wait(self, record: Record) -> int:
        """Copy the output until the command ends, and return its status as a shell would."""
        threads = [Thread(target=copy.run, args=(record,), daemon=True) for copy in self._copies]
        for thread in threads:
            thread.start()
        while self._process and self._process.poll() is None:
            self._relay_signal()
        for copy in self._copies:
            copy.deadline = time.monotonic() + _LINGER_SECONDS
        for thread in threads:
            thread.join()
        status = self._process.returncode if self._process else self._failure
        return 128 - status if status < 0 else status

    def _start(self) -> None:
        out, err = self._copies[0].inlet, self._copies[-1].inlet
        try:  # descriptors that were inherited, such as make's job server, are passed on
            self._process = subprocess.Popen(
                self._command, stdout=out, stderr=err, env=self._environment, close_fds=False
            )
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError)
            self._failure = 127 if is_missing else 126
            reason = "command not found" if is_missing else error.strerror
            os.write(err, f"logkiln: {self._command[0][:200]!r}: {reason}\n".encode(errors="replace"))
        for copy in self._copies:
            os.close(copy.inlet)
        for number in self._early:
            self._forward(number)

    def _forward(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)
        else:
            self._early.append(number)

    def _relay_signal(self) -> None:
        if not hasattr(signal, "sigtimedwait"):  # macOS
            signal.pthread_sigmask(signal.SIG_UNBLOCK, self._signals)
            time.sleep(0.02)
        elif got := signal.sigtimedwait(self._signals, 0.02):
            is_typed = got.si_signo in (signal.SIGINT, signal.SIGQUIT) and got.si_code == _SENT_BY_KERNEL
            if not is_typed:  # a terminal signals the command by itself
                self._forward(got.si_signo)


class _Copy:
    """One stream. The log gets whole lines, so that the other stream cannot cut a secret in two."""

    def __init__(self, target: int) -> None:
        self.deadline: float | None = None
        self._target = target
        self._outlet, self.inlet = os.pipe()
        self._is_open = True

    def run(self, record: Record) -> None:
        line = b""
        try:
            for data in self._arrivals():
                end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
                if end or len(line) > _LINE_BYTES:
                    record(line + data[:end])
                    line = b""
                line += data[end:]
                self._pass_on(memoryview(data))
        except OSError:  # nobody reads any more, which the command learns when the pipe is closed
            self._close()
        record(line)

    def hand_over(self) -> None:
        """Processes that the command left behind go on writing, as they would have, though not to the log."""
        if self._is_open:
            with suppress(OSError):  # it ends when they do, and holds nothing else of this process
                subprocess.Popen(
                    ["cat"],
                    stdin=self._outlet,
                    stdout=self._target,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env={"PATH": os.environ.get("PATH", os.defpath)},
                    start_new_session=True,  # they may outlive a hangup, and would then die of a closed pipe
                )
            self._close()

    def _arrivals(self) -> Iterator[bytes]:
        is_last = False
        while not is_last:
            is_last = self.deadline is not None and time.monotonic() > self.deadline  # one more read empties the pipe
            if select.select([self._outlet], [], [], 0 if is_last else 0.1)[0]:
                if not (data := os.read(self._outlet, MIB if is_last else _READ_BYTES)):
                    self._close()
                    return
                yield data

    def _pass_on(self, data: memoryview) -> None:
        while data:
            try:
                data = data[os.write(self._target, data) :]
            except BlockingIOError:
                select.select([], [self._target], [])

    def _close(self) -> None:
        if self._is_open:
            self._is_open = False
            os.close(self._outlet)
