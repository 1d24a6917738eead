import stat

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from logkiln_proto.v1 import logkiln_pb2 as pb
from server.calls import channel

SERVICE = pb.DESCRIPTOR.services_by_name["LogKiln"]


def status_of(server, method, authorization):
    """How a call with one empty request ends."""
    with channel(server) as connection:
        metadata = [("authorization", authorization)] if authorization else []
        call = connection.stream_stream(f"/{SERVICE.full_name}/{method}")(iter([b""]), metadata=metadata)
        try:
            next(call, None)
        except grpc.RpcError as failure:
            return failure.code()
        return grpc.StatusCode.OK


@pytest.mark.parametrize("method", SERVICE.methods_by_name)
def test_every_call_needs_the_token(server, method):
    for wrong in (None, "Bearer ", "Bearer wrong", f"Bearer {server.token[:-1]}", f"Basic {server.token}"):
        assert status_of(server, method, wrong) is grpc.StatusCode.UNAUTHENTICATED
    let_in = grpc.StatusCode.OK, grpc.StatusCode.NOT_FOUND, grpc.StatusCode.INVALID_ARGUMENT
    assert status_of(server, method, f"Bearer {server.token}") in let_in


def test_the_data_folder_is_private(server):
    assert stat.S_IMODE((server.data / "admin.token").stat().st_mode) == 0o600
    assert [path for path in [server.data, *server.data.rglob("*")] if path.stat().st_mode & 0o077] == []
    holders = [path.name for path in server.data.rglob("*.*") if server.token.encode() in path.read_bytes()]
    assert holders == ["admin.token"]
    assert server.token not in server.output()


@pytest.mark.parametrize("service", ["", SERVICE.full_name])
def test_health_needs_no_token(server, service):
    with channel(server) as connection:
        answer = health_pb2_grpc.HealthStub(connection).Check(health_pb2.HealthCheckRequest(service=service))
    assert answer.status == health_pb2.HealthCheckResponse.SERVING


def test_reflection_describes_the_service(server):
    with channel(server) as connection:
        reflected = ProtoReflectionDescriptorDatabase(connection)
        assert SERVICE.full_name in reflected.get_services()
        [service] = reflected.FindFileContainingSymbol(SERVICE.full_name).service
    assert [method.name for method in service.method] == list(SERVICE.methods_by_name)
