"""A policy through a real `policy-server`."""

import socket
from contextlib import closing

import grpc

from cli.processes import PATIENCE_S, Shell
from x2w_proto import wire
from x2w_proto.v1 import policy_pb2, policy_pb2_grpc


def ask_server(folder, ckpt, mapping, request):
    """The contract, the request as the server decoded it, and the chunk."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with closing(Shell(folder)) as shell:
        shell.serve("policy-server", "--ckpt", ckpt, "--mapping", mapping, "--listen", address)
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            stub, patience = policy_pb2_grpc.PolicyServiceStub(channel), {"timeout": PATIENCE_S, "wait_for_ready": True}
            contract = wire.read_contract(stub.GetContract(policy_pb2.GetContractRequest(), **patience))
            message = wire.request_message(request, contract)
            chunk = wire.read_reply(stub.Infer(message, **patience), contract)
    return contract, wire.read_request(message, contract), chunk
