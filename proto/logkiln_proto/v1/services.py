"""Every service of the API, and its methods by name. No two methods share a name."""

from logkiln_proto.v1 import links_pb2, live_pb2, logkiln_pb2, tokens_pb2, upkeep_pb2

SERVICES = [
    service
    for module in (logkiln_pb2, live_pb2, upkeep_pb2, tokens_pb2, links_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
]
METHODS = {method.name: method for service in SERVICES for method in service.methods}
