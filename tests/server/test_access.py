import stat

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

import logkiln
from logkiln.storing import uploading
from logkiln.storing.uploading import Upload
from logkiln_core.errors import DeniedError, ExistsError
from logkiln_proto.v1 import live_pb2
from logkiln_proto.v1 import logkiln_pb2 as pb
from logkiln_proto.v1.services import METHODS, SERVICES
from server.calls import cat, channel, connect

SERVICE = pb.DESCRIPTOR.services_by_name["LogKiln"]

# The scopes that may call each method. Written out here, so that a change to the server's table is noticed.
WRITE, READ, ADMIN = {"write", "admin"}, {"read", "admin"}, {"admin"}
ALLOWED = {
    **dict.fromkeys(["Push", "Compare", "Append"], WRITE),
    **dict.fromkeys(["Ls", "Cat", "Pull", "Grep", "Templates", "Params", "Diff", "Why", "Share"], READ),
    **dict.fromkeys(["Stats", "Verify", "Follow", "CreateLink", "ListLinks", "RevokeLink"], READ),
    **dict.fromkeys(["Pseudonym", "Compact", "Rm", "Expire", "Label", "Purge", "Reredact"], ADMIN),
    **dict.fromkeys(["CreateToken", "ListTokens", "RevokeToken"], ADMIN),
}


@pytest.fixture(scope="module")
def tokens(farm):
    with connect(farm) as remote:
        return {
            scope: logkiln.Server(remote).create_token(f"the-{scope}", scope) for scope in ("write", "read", "admin")
        }


def status_of(server, method, authorization):
    """How a call with one empty request ends."""
    path = f"/{METHODS[method].containing_service.full_name}/{method}"
    with channel(server) as connection:
        metadata = [("authorization", authorization)] if authorization else []
        try:
            list(connection.stream_stream(path)(iter([b""]), metadata=metadata, timeout=60))
        except grpc.RpcError as failure:
            return failure.code().name
        return "OK"


@pytest.mark.parametrize("method", sorted(METHODS.keys() | ALLOWED.keys()))
def test_who_may_call(farm, tokens, method):
    assert method in ALLOWED, "decide who may call this method, here and in logkiln_server.access"
    for wrong in (None, "Bearer ", "Bearer wrong", f"Bearer {farm.token[:-1]}", f"Basic {farm.token}"):
        assert status_of(farm, method, wrong) == "UNAUTHENTICATED"
    for scope, token in tokens.items():
        expected = {"OK", "NOT_FOUND", "INVALID_ARGUMENT"} if scope in ALLOWED[method] else {"PERMISSION_DENIED"}
        assert status_of(farm, method, f"Bearer {token}") in expected, scope


def test_no_two_methods_share_a_name():
    assert len(METHODS) == sum(len(service.methods) for service in SERVICES)


def test_a_write_token_can_neither_read_nor_replace(farm, tokens):
    with connect(farm, tokens["write"]) as builder:

        def push(content, **options):
            [(_, outcome)] = uploading.push(builder, [Upload("built", [content], **options)])
            return outcome

        assert push(b"first\n") is True
        assert push(b"first\n") is False
        assert isinstance(push(b"second\n"), ExistsError)
        assert isinstance(push(b"second\n", replace=True), DeniedError)
        with pytest.raises(DeniedError, match="read scope"):
            list(builder.query("Cat", pb.CatRequest(filters={"names": ["built"]})))
        with pytest.raises(DeniedError):
            opening = live_pb2.AppendRequest(open={"name": "built", "replace": True, "writer": bytes(16)})
            list(builder.query("Append", iter([opening])))
    assert cat(farm, "built") == b"first\n"


def test_the_data_folder_is_private_and_holds_only_hashes(farm, tokens):
    assert stat.S_IMODE((farm.data / "admin.token").stat().st_mode) == 0o600
    assert [path for path in [farm.data, *farm.data.rglob("*")] if path.stat().st_mode & 0o077] == []
    secrets = [token.encode() for token in (farm.token, *tokens.values())]
    kept = {path.name: path.read_bytes() for path in farm.data.rglob("*") if path.is_file()}
    kept["output"] = farm.output().encode()
    assert [name for name, content in kept.items() for secret in secrets if secret in content] == ["admin.token"]


@pytest.mark.parametrize("service", ["", SERVICE.full_name])
def test_health_needs_no_token(server, service):
    with channel(server) as connection:
        answer = health_pb2_grpc.HealthStub(connection).Check(health_pb2.HealthCheckRequest(service=service))
    assert answer.status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.parametrize("symbol", [SERVICE.full_name, f"{SERVICE.full_name}.Templates"])
def test_reflection_describes_the_service(server, symbol):
    with channel(server) as connection:
        reflected = ProtoReflectionDescriptorDatabase(connection)
        assert SERVICE.full_name in reflected.get_services()
        [service] = reflected.FindFileContainingSymbol(symbol).service
    assert [method.name for method in service.method] == list(SERVICE.methods_by_name)
