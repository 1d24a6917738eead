"""Logs that are still being written: run, push - and spool."""

import os
import select
import sys
import time as clock
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import logkiln
from logkiln import Profile, Server, Summary
from logkiln.cli.command import Failures
from logkiln.cli.display import counted, minute, size, write_table
from logkiln.cli.options import Address, Json, KnownSecrets, Names, RedactMore, argument, flag, parse_labels, value
from logkiln.cli.terminal import complain, say, write_json
from logkiln.live.plan import Plan
from logkiln_core.compression import read_chunks
from logkiln_core.errors import ExistsError, InvalidError, KilnError, NotFoundError
from logkiln_core.times import When, to_datetime

if TYPE_CHECKING:
    from logkiln.live.build import Build
    from logkiln.live.spool import Waiting
    from logkiln.live.writer import LiveWriter

# How long `run` waits after its command has ended: for a silent server, and for any.
_SILENT_SECONDS, _END_SECONDS = 2, 3.5
_INPUT_SECONDS = 0.1
_ENVIRONMENT = dict(os.environ)  # as it was given, before this program sets variables for its own libraries

Replace = Annotated[bool, flag("--replace", help="Allow other content under a name that is taken.")]


def run(
    name: Annotated[str, value("--name", metavar="NAME", help="The log's name.")],
    command: Annotated[list[str], argument("-- COMMAND...")],
    known: KnownSecrets,
    label: Annotated[list[str] | None, value("--label", metavar="K=V", help="Label the log; repeatable.")] = None,
    server: Address = None,
    redact: RedactMore = None,
    replace: Replace = False,
) -> int:
    """Run a command, and stream its output to the server.

    Input, output, signals and the exit status pass through. The log gets the labels exit and result. If the server
    is away the command goes on, and the log is spooled, with secrets masked, and sent later.

    \b
    Examples:
      logkiln run --name nightly/413.log -- make -j4
      logkiln run --name deploy/88.log --label env=staging --secret-env DEPLOY_TOKEN -- ./deploy.sh
    """
    from logkiln.live.build import Build

    labels = parse_labels(label)
    if not labels.keys().isdisjoint(_result_labels(0)):
        raise InvalidError("the labels exit and result are set by run itself")
    plan = Plan.of(name, labels, None, redact, known.values(), replace)
    plan.check_labels(_result_labels(0))
    build = Build(command, _ENVIRONMENT)
    with build.running():
        from logkiln.live.writer import LiveWriter
        from logkiln.remote.connection import Remote

        try:
            remote = Remote(server)  # not `connect`, which would wait for a server that is starting
        except KilnError as error:
            _warn(f"{name} is not logged: {error}")
            return build.wait(lambda _: None)
        with Server(remote) as store:
            return _log_build(store, name, LiveWriter(remote, plan), build)


def push_stdin(
    store: Server,
    *,
    name: str | None,
    labels: Mapping[str, str] | None,
    time: When | None,
    redact: Profile | None,
    secrets: Iterable[str | bytes],
    replace: bool,
) -> Summary:
    """Stream standard input. If the server is away, it is read to its end and spooled before the failure is raised."""
    name = "stdin" if name is None else name
    backlog = send_spooled(store)
    with store.writer(name, labels=labels, time=time, redact=redact, secrets=secrets, replace=replace) as writer:
        chunks = read_chunks(sys.stdin.buffer)
        while not writer.refusal:
            if _has_input():
                if (chunk := next(chunks, None)) is None:
                    break
                writer.write(chunk)
        done = writer.close(keep_refused=False)
    backlog.join()
    return done


def _has_input() -> bool:
    """Waits only briefly: a blocked read would miss a refusal, and a signal that came just before it."""
    try:
        return bool(select.select([sys.stdin.buffer], [], [], _INPUT_SECONDS)[0])
    except OSError:  # not a file that can be waited for, as on Windows
        return True


def send_spooled(store: Server) -> Thread:
    """Start sending what earlier commands left for this server. It is silent: `logkiln spool` shows what stays."""

    def send() -> None:
        with suppress(OSError):
            store.send_spooled(on_error=lambda _: None)

    (thread := Thread(target=send, daemon=True)).start()
    return thread


def spool(
    names: Names = None,
    server: Address = None,
    send: Annotated[bool, flag("--send", help="Send those that are meant for the server.")] = False,
    meant_for: Annotated[
        str | None, value("--meant-for", metavar="HOST:PORT", help="With --send: the server's former address.")
    ] = None,
    replace: Replace = False,
    discard: Annotated[bool, flag("--discard", help="Delete the named logs without sending them.")] = False,
    json: Json = False,
) -> int:
    """List, send or discard the logs that wait on this machine for a server.

    \b
    Examples:
      logkiln spool
      logkiln spool --send
      logkiln spool --discard nightly/413.log
    """
    from logkiln.live.spool import claim, waiting

    if discard and (send or not names):
        raise InvalidError("--discard takes the names of logs, and does not go with --send")
    if (replace or meant_for) and not send:
        raise InvalidError("--replace and --meant-for go with --send")
    failures = Failures()
    logs = [log for log in waiting(failures) if not names or log.about.opening.name in names]
    if missing := set(names or ()) - {log.about.opening.name for log in logs}:
        raise NotFoundError(f"no spooled log is named {min(missing)!r}")
    if send:
        with logkiln.connect(server) as store:
            done = store.send_spooled(
                names or None, meant_for=meant_for, replace=replace, again=True, on_error=failures
            )
        others = sum(log.about.server != (meant_for or store.address) for log in logs)
        note = f"; left {others:,} meant for another server" if others else ""
        say(f"Sent {counted(done.logs + done.unchanged, 'log')} to {store.address}{note}")
    elif discard:
        for log in logs:
            if held := claim(log):
                with closing(held):
                    held.remove()
            else:
                failures(KilnError(f"{log.about.opening.name} is being written or sent"))
    else:
        _list(logs, json)
    return failures.status


def _log_build(store: Server, name: str, writer: "LiveWriter", build: "Build") -> int:
    from logkiln.live.sender import Patience

    backlog = send_spooled(store)
    status = build.wait(writer.write)
    deadline = clock.monotonic() + _END_SECONDS
    writer.labels = _result_labels(status)
    try:
        writer.close(patience=Patience(_SILENT_SECONDS, _END_SECONDS))
    except KilnError as error:
        _warn(str(error))
        if writer.spooled and isinstance(error, ExistsError):
            _warn(f"to overwrite the stored log with this one: logkiln spool --send --replace {name}")
        elif writer.spooled and isinstance(error, NotFoundError):
            _warn(f"to store it after all: logkiln spool --send {name}")
    else:
        backlog.join(deadline - clock.monotonic())
    return status


def _result_labels(status: int) -> dict[str, str]:
    return {"exit": str(status), "result": "failure" if status else "success"}


def _warn(message: str) -> None:
    with suppress(OSError):  # a closed standard error must not change the build's status
        complain(message)


def _list(logs: list["Waiting"], json: bool) -> None:
    rows = []
    for _, about, length in logs:
        name, when = about.opening.name, to_datetime(about.opening.time)
        state = "refused" if about.refusal else "unfinished" if about.end_labels is None else "waiting"
        if json:
            fields = {"server": about.server, "state": state, "reason": about.refusal}
            write_json({"name": name, "time": when, "size": length, **fields})
        else:
            rows.append([minute(when), size(length), about.server, state, f"{name}  {about.refusal}".rstrip()])
    if rows:
        write_table(["TIME (UTC)", "SIZE", "SERVER", "STATE", "NAME"], rows, right=[1])


COMMANDS: list[Callable[..., int | None]] = [run, spool]
