import asyncio
import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from sqlalchemy import event

import logkiln
from logkiln.remote import connection as remote
from logkiln_core.errors import DeniedError, ExistsError, InvalidError, LimitError, NotFoundError, UnauthenticatedError
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_server import limits
from logkiln_server.access import Gate
from logkiln_server.store.secrets import Secrets
from logkiln_server.store.sqlite import Sqlite
from server.calls import begin, build_log, cat, chunk, connect, end, logkiln_command, names, open_push, push


@pytest.fixture
def admin(raw_server):
    with logkiln.connect(raw_server.address, raw_server.token) as connected:
        yield connected


def test_the_commands(raw_server, admin, monkeypatch):
    monkeypatch.setenv("LOGKILN_DATA", str(raw_server.data))
    [secret] = logkiln_command("token", "create", "builder-1", "--scope", "write").stdout.splitlines()
    listed = logkiln_command("token", "list", "--json").stdout
    assert secret not in listed
    tokens = {token["name"]: token for token in map(json.loads, listed.splitlines())}
    assert (tokens["admin"]["scope"], tokens["builder-1"]["scope"]) == ("admin", "write")
    assert datetime.now(UTC) - datetime.fromisoformat(tokens["builder-1"]["created"]) < timedelta(minutes=5)
    with open_push(raw_server, secret):
        assert logkiln_command("token", "revoke", "builder-1").returncode == 0
    assert "builder-1" not in [token.name for token in admin.list_tokens()]
    with logkiln.connect(token=secret) as revoked, pytest.raises(UnauthenticatedError, match="revoked"):
        revoked.list_tokens()


def test_mistakes(admin):
    secret = admin.create_token("taken", "read")
    for name in ("taken", "admin"):
        with pytest.raises(ExistsError):
            admin.create_token(name, "admin")
    for name in ("", "two words", "-x", "x" * 65, "line\n", "\x1b[31m", secret):
        with pytest.raises(InvalidError):
            admin.create_token(name, "read")
    with pytest.raises(InvalidError, match="write, read or admin"):
        admin.create_token("fine", "root")
    with pytest.raises(NotFoundError) as refusal:
        admin.revoke_token(secret)
    assert secret not in str(refusal.value)


def test_the_last_way_in_stays(raw_server, admin):
    with logkiln.connect(raw_server.address, admin.create_token("deputy", "admin")) as deputy:
        with pytest.raises(DeniedError, match=r"admin\.token"):
            deputy.revoke_token("admin")
        deputy.revoke_token("deputy")
    assert {"admin", "deputy"} & {token.name for token in admin.list_tokens()} == {"admin"}


def test_revoking_ends_an_open_upload(raw_server, admin):
    with open_push(raw_server, admin.create_token("cut-writer", "write")) as (call, send):
        send(begin("revoked/late"), chunk(b"text\n"))
        admin.revoke_token("cut-writer")
        send(end(b"text\n"))
        with pytest.raises(grpc.RpcError):
            next(call)
        assert (call.code().name, call.details()) == ("UNAUTHENTICATED", "the token was revoked")
    assert names(raw_server, name="revoked/*") == []


def test_revoking_ends_a_read_that_is_stuck_in_its_first_message(raw_server, admin, monkeypatch):
    monkeypatch.setitem(remote._CHANNEL_OPTIONS, "grpc.http2.bdp_probe", 0)  # or the connection would take it all
    push(raw_server, {"revoked-read": build_log(60_000)})
    with connect(raw_server, admin.create_token("cut-reader", "read")) as reader:
        call = reader.start("Cat", pb.CatRequest(filters={"names": ["revoked-read"]}))
        call.initial_metadata()
        cat(raw_server, "revoked-read")  # by its end, the other has got as far as it can
        admin.revoke_token("cut-reader")
        with pytest.raises(grpc.RpcError):
            list(call)
        assert (call.code().name, call.details()) == ("UNAUTHENTICATED", "the token was revoked")


@pytest.fixture
def database(tmp_path):
    with closing(Sqlite(tmp_path / "catalog.sqlite")) as database:
        yield database


def test_servers_that_share_a_catalog(database, tmp_path):
    async def hold(gate, token):
        async with gate.holding(token):
            await asyncio.sleep(60)

    async def scenario(ours, theirs):
        async with Gate(ours) as here, Gate(theirs) as busy, Gate(theirs) as idle:
            with pytest.raises(UnauthenticatedError):
                await busy.identify("not a token")
            token, secret = ours.create_token("shared", "read")
            assert await busy.identify(secret) == await idle.identify(secret) == token
            call = asyncio.create_task(hold(busy, token))
            await here.revoke("shared")
            for gate in here, busy, idle:
                with pytest.raises(UnauthenticatedError):
                    await gate.identify(secret)
            with pytest.raises(UnauthenticatedError, match="revoked"):
                await call

    with closing(Sqlite(tmp_path / "catalog.sqlite")) as other:
        asyncio.run(scenario(Secrets(database), Secrets(other)))


def test_checks_share_their_queries(database, monkeypatch):
    monkeypatch.setattr(limits, "TOKEN_LEASE_SECONDS", 600)
    _, secret = Secrets(database).create_token("busy", "write")
    gate, queries = Gate(Secrets(database)), []
    event.listen(database._engine, "before_cursor_execute", lambda *_: queries.append(1))

    async def scenario():
        for _ in range(1000):
            await gate.identify(secret)
        assert len(queries) == 1
        await asyncio.gather(*(gate.identify(f"unknown-{n}") for n in range(1000)), return_exceptions=True)
        assert len(queries) == 3

    asyncio.run(scenario())


def test_the_number_of_tokens_is_limited(database, monkeypatch):
    monkeypatch.setattr(limits, "TOKENS", 1)
    Secrets(database).create_token("first", "read")
    with pytest.raises(LimitError, match="at most 1 tokens"):
        Secrets(database).create_token("second", "read")
