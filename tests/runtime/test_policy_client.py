"""Over real sockets. How quickly each thing happens is measured by `benchmarks/faults.py`."""

import threading
import time

import numpy as np
import pytest

from cli.processes import wait_for
from runtime.servers import CONTRACT, Server
from x2w_proto import wire
from x2w_proto.contract import Contract
from x2w_proto.errors import ContractError
from x2w_runtime.policy_client import PolicyClient
from x2w_runtime.query import Query
from x2w_sim.link_proxy import LinkProxy

OTHER_ROBOT = CONTRACT.model_copy(update={"robot": "other"})


def only_toys(contract, policy):
    if contract.robot != "toy":
        raise ContractError(f"{policy} is for another robot")


def new_query():
    images = {"head": np.zeros((8, 8, 3), np.uint8)}
    return Query(0, time.monotonic(), 0, 0, images, np.zeros(3), "go", np.zeros((0, 3)), 0)


def reply_of(client):
    client.send(new_query())
    return wait_for(lambda: client.poll(0))


def next_chunk(client):
    return wait_for(lambda: (reply := reply_of(client)).chunk is not None and reply)


@pytest.mark.parametrize(("fault", "problem"), [("killed", "unreachable"), ("frozen", "1 s"), ("NaN", "not finite")])
def test_failed_server_is_named_and_the_next_takes_over(keep, fault, problem):
    first, second = keep(Server()), keep(Server((4.0, 5.0, 6.0)))
    client = keep(PolicyClient([first.address, second.address]))
    failing, other = (first, second) if client.address == first.address else (second, first)
    before = next_chunk(client)
    {"killed": failing.close, "frozen": failing.thawed.clear, "NaN": lambda: setattr(failing, "action", [np.nan] * 3)}[
        fault
    ]()
    failed = reply_of(client)
    assert failed.chunk is None
    assert failing.address in failed.problem
    assert problem in failed.problem
    after = next_chunk(client)
    assert after.chunk[0].tolist() == list(other.action)
    assert after.source != before.source


def test_server_that_is_down_at_the_start_is_passed_over(keep):
    dead = Server()
    dead.close()
    assert keep(PolicyClient([dead.address, (live := keep(Server())).address])).address == live.address


def test_server_that_does_not_fit_at_the_start_is_passed_over_unless_it_is_the_only_one(keep):
    wrong, right = keep(Server(contract=OTHER_ROBOT)), keep(Server())
    assert keep(PolicyClient([wrong.address, right.address], only_toys)).address == right.address
    with pytest.raises(ContractError, match="another robot"):
        PolicyClient([wrong.address], only_toys)


def test_restarted_server_has_its_contract_checked_again(keep):
    server = Server()
    client = keep(PolicyClient([server.address], only_toys))
    server.close()
    wait_for(lambda: not client.connected)
    wrong = Server(contract=OTHER_ROBOT, port=server.port)
    wait_for(lambda: "another robot" in reply_of(client).problem)
    assert wrong.requests == []
    wrong.close()
    shorter = keep(Server(contract=Contract(**CONTRACT.model_dump() | {"horizon": 20}), port=server.port))
    assert (next_chunk(client).chunk.shape, client.contract) == ((20, 3), shorter.contract)


@pytest.mark.parametrize("fault", ["blackout", "garble_replies"])
def test_link_comes_back_by_itself_with_no_backlog(keep, fault):
    proxy = keep(LinkProxy((server := keep(Server())).port))
    client = keep(PolicyClient([proxy.address]))
    setattr(proxy, fault, True)
    assert [reply_of(client).chunk for _ in range(20)] == [None] * 20
    setattr(proxy, fault, False)
    assert next_chunk(client).chunk[0].tolist() == [1, 2, 3]
    assert len(server.requests) <= 3


def test_reply_to_an_earlier_episode_is_forgotten(keep):
    client = keep(PolicyClient([keep(Server()).address]))
    client.send(new_query())
    client.forget()
    client.send(query := new_query())
    assert wait_for(lambda: client.poll(0)).query is query


def test_sending_does_not_wait_for_the_images_to_be_prepared(keep, monkeypatch):
    client, may_finish, prepare = (
        keep(PolicyClient([keep(Server()).address])),
        threading.Event(),
        wire.prepare_image,
    )
    monkeypatch.setattr(wire, "prepare_image", lambda *given: may_finish.wait(60) and prepare(*given))
    client.send(new_query())
    assert client.poll(0) is None
    may_finish.set()
    assert wait_for(lambda: client.poll(0)).chunk is not None


def test_new_checkpoint_is_named_and_is_a_new_source(keep):
    client = keep(PolicyClient([(server := keep(Server())).address]))
    before, server.checkpoint = next_chunk(client), "second"
    after = next_chunk(client)
    assert (before.checkpoint, after.checkpoint) == ("first", "second")
    assert before.source != after.source


def test_refused_robot_keeps_its_connection(keep):
    client = keep(PolicyClient([keep(Server(max_rate_hz=2)).address]))
    before = next_chunk(client)
    assert "more than 2 requests a second" in wait_for(lambda: reply_of(client).problem)
    assert next_chunk(client).source == before.source
