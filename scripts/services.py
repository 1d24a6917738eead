"""A real PostgreSQL and a real S3 server (SeaweedFS) on loopback, for tests, benchmarks and trials.

`python -m scripts.services` runs both until it is interrupted; with `install`, it only installs what is missing.
"""

import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psycopg

from logkiln_core.errors import UnavailableError
from logkiln_server.store.s3 import S3Blobs

HOST = "127.0.0.1"
BUCKET = "logkiln"
START_SECONDS = 120
_SEAWEED = Path(sys.prefix) / "seaweedfs"
_IS_ROOT = os.geteuid() == 0


class Place(NamedTuple):
    """The values of --blobs and --catalog for one store."""

    blobs: str
    catalog: str

    @property
    def options(self) -> tuple[str, ...]:
        return "--blobs", self.blobs, "--catalog", self.catalog


class Process:
    def __init__(self, command: list[object], log: Path, probe: Callable[[], object], end: int, **how: Any) -> None:
        """`probe` raises until the process serves. `end` is the signal that stops it at once."""
        self._command, self._log, self._probe, self._end, self._how = list(map(str, command)), log, probe, end, how
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, cwd=self._log.parent, **self._how)
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                self._probe()
                return
            except (OSError, psycopg.OperationalError, UnavailableError):
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{self._command[0]} did not start:\n{self._log.read_text()[-3000:]}") from None
                time.sleep(0.1)

    def stop(self) -> None:
        if self._process:
            self._process.send_signal(self._end)
            self._process.wait()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()


class Services:
    """`environment` has the endpoint and keys of S3, which every process that uses a store needs."""

    def __init__(self, folder: Path, running: ExitStack) -> None:
        self.folder, self._running = folder, running
        self._ports = _free_ports(10)
        self._password = secrets.token_hex(12)
        self._postgres_port, self._s3_port, self.s3_metrics_port = (self._ports.pop() for _ in range(3))
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self._s3_port}",
            "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
        }
        self.postgres = self._start_postgres()
        self.s3 = self._start_s3()

    def new_place(self) -> Place:
        """An empty database, and an empty prefix of the bucket."""
        name = f"store_{secrets.token_hex(6)}"
        with psycopg.connect(self._catalog("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return Place(f"s3://{BUCKET}/{name}", self._catalog(name))

    def blobs(self, url: str) -> S3Blobs:
        """With their endpoint and keys, whatever the environment holds."""
        return S3Blobs(url, {name.lower(): value for name, value in self.environment.items()})

    def _catalog(self, database: str) -> str:
        return f"postgresql://logkiln:{self._password}@{HOST}:{self._postgres_port}/{database}"

    def _start(self, name: str, command: list[object], probe: Callable[[], object], end: int, **how: Any) -> Process:
        process = Process(command, self.folder / f"{name}.log", probe, end, **how)
        self._running.callback(process.stop)
        process.start()
        return process

    def _start_postgres(self) -> Process:
        programs, home = _postgres_programs()[-1], self.folder / "postgres"
        how: dict[str, Any] = {"user": "postgres", "group": "postgres", "extra_groups": []} if _IS_ROOT else {}
        home.mkdir(mode=0o700)
        (password := home / "password").write_text(self._password)
        for path in (home, password) if _IS_ROOT else ():  # it refuses to run as root
            shutil.chown(path, "postgres")
        setup = [
            "-U",
            "logkiln",
            f"--pwfile={password}",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(
            [programs / "initdb", home / "data", *setup], check=True, stdout=subprocess.DEVNULL, cwd=home, **how
        )
        command = [programs / "postgres", "-D", home / "data", "-h", HOST, "-p", self._postgres_port, "-k", "", "-N300"]
        url = self._catalog("postgres")
        return self._start("postgres", command, lambda: psycopg.connect(url).close(), signal.SIGQUIT, **how)

    def _start_s3(self) -> Process:
        """The gateway is a process of its own, since it comes back much sooner than the storage behind it."""
        weed, port = _SEAWEED / "bin/weed", self._ports.pop
        (home := self.folder / "seaweed").mkdir(mode=0o700)
        master, filer = (f"{HOST}:{port()}.{port()}" for _ in range(2))
        storage = f"-ip={HOST} -ip.bind={HOST} -master.telemetry=false -master.volumeSizeLimitMB=1024 -filer"
        storage += " -volume.max=64 -volume.minFreeSpace=100MiB -master.raftHashicorp -master.electionTimeout=1s"
        for part, address in {"master": master, "filer": filer, "volume": f"{HOST}:{port()}.{port()}"}.items():
            http, grpc = address.partition(":")[2].split(".")
            storage += f" -{part}.port={http} -{part}.port.grpc={grpc}"
        command = [weed, "server", f"-dir={home}", f"-filer.localSocket={home}/filer.sock", *storage.split()]
        filer_port = int(filer.partition(":")[2].split(".")[0])
        self._start("seaweed", command, lambda: socket.create_connection((HOST, filer_port)).close(), signal.SIGKILL)

        create = [str(weed), "shell", f"-master={master}", f"-filer={filer}"]
        subprocess.run(create, input=f"s3.bucket.create -name {BUCKET}\n".encode(), check=True, capture_output=True)
        gateway = f"-filer={filer} -ip.bind={HOST} -port={self._s3_port} -port.grpc={port()} -port.iceberg=0"
        gateway += f" -metricsIp={HOST} -metricsPort={self.s3_metrics_port}"
        command = [weed, "s3", f"-localSocket={home}/s3.sock", *gateway.split()]
        blobs = self.blobs(f"s3://{BUCKET}/probe")
        return self._start(
            "s3", command, lambda: blobs.put(b"probe"), signal.SIGKILL, env=os.environ | self.environment
        )


def _install_postgres() -> None:
    if not all(map(shutil.which, ["apt-get"] if _IS_ROOT else ["apt-get", "sudo"])):
        sys.exit("PostgreSQL comes from Debian: install the package postgresql, as root.")
    apt = [*([] if _IS_ROOT else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--no-install-recommends", "postgresql"], check=True)


def install() -> None:
    if not _postgres_programs():
        _install_postgres()
    if not (_SEAWEED / "bin/weed").exists():
        if not (conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
            sys.exit("SeaweedFS comes from conda-forge: install micromamba, mamba or conda.")
        channel = "--override-channels", "--channel", "conda-forge"
        subprocess.run([conda, "create", "--yes", "--quiet", "--prefix", _SEAWEED, *channel, "seaweedfs"], check=True)


@contextmanager
def running() -> Iterator[Services]:
    """All that they stored is deleted at the end."""
    install()
    with TemporaryDirectory(prefix="logkiln-services-") as folder, ExitStack() as stack:
        Path(folder).chmod(0o711)  # for PostgreSQL's own account
        yield Services(Path(folder), stack)


def _postgres_programs() -> list[Path]:
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return sorted((path.parent for path in found), key=lambda folder: float(folder.parent.name))


def _free_ports(count: int) -> list[int]:
    """Below those that the system hands out, so that none is taken while its service is stopped."""
    ports: set[int] = set()
    while len(ports) < count:
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port := 12_000 + secrets.randbelow(20_000)))
                ports.add(port)
            except OSError:
                continue
    return list(ports)


def main() -> None:
    if sys.argv[1:] == ["install"]:
        install()
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with running() as services, (settings := services.folder / "settings").open("w") as file:
        settings.chmod(0o600)
        place = services.new_place()
        variables = services.environment | {"LOGKILN_BLOBS": place.blobs, "LOGKILN_CATALOG": place.catalog}
        print(*(f"export {name}={shlex.quote(value)}" for name, value in variables.items()), sep="\n", file=file)
        file.flush()
        print(f"Running. In the shell of each server: . {settings}", flush=True)
        try:
            signal.pause()
        except KeyboardInterrupt:
            return


if __name__ == "__main__":
    main()
