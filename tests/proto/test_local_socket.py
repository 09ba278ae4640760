from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from x2w_proto.errors import InputError, X2WError
from x2w_proto.local_socket import Listener, connect
from x2w_proto.run_folder import CONTROLLER


@pytest.fixture
def listener(tmp_path):
    with closing(Listener(tmp_path, CONTROLLER, ["a", "b"])) as listener:
        yield listener


def join(listener, folder, signature=("a", "b")):
    with ThreadPoolExecutor(1) as thread:
        joining = thread.submit(connect, folder, CONTROLLER, signature)
        while not joining.done():
            listener.admit()
        return joining.result()


def test_messages_arrive_in_order_and_a_closed_peer_is_noticed(listener, tmp_path):
    peer, received = join(listener, tmp_path), np.zeros(2)
    peer.send(np.array([1.0, 2.0]))
    peer.send_large(b"x" * 5_000_000)
    assert listener.peer.receive(received)
    assert received.tolist() == [1, 2]
    assert listener.peer.receive_large() == b"x" * 5_000_000
    assert not listener.peer.receive(received)
    assert listener.peer.connected
    peer.close()
    assert not listener.peer.receive(received)
    assert not listener.peer.connected


def test_peer_that_reads_nothing_never_blocks_the_sender(listener, tmp_path):
    with closing(join(listener, tmp_path)):
        for _ in range(5000):
            listener.peer.send(np.zeros(100))
        assert listener.peer.connected


def test_only_one_peer_at_a_time_and_only_with_the_same_joint_order(listener, tmp_path):
    with pytest.raises(InputError, match="another profile"):
        join(listener, tmp_path, ("b", "a"))
    listener.peer.receive(np.zeros(1))
    with closing(join(listener, tmp_path)), pytest.raises(X2WError, match="already uses"):
        join(listener, tmp_path)


def test_second_listener_is_refused_and_the_socket_is_private(listener, tmp_path):
    with pytest.raises(InputError, match="already runs"):
        Listener(tmp_path, CONTROLLER, [])
    assert (tmp_path / "controller.sock").stat().st_mode & 0o777 == 0o600


def test_last_message_of_a_peer_that_left_without_reading_still_arrives(listener, tmp_path):
    peer, received = join(listener, tmp_path), np.zeros(2)
    listener.peer.send(received)
    peer.send(np.array([1.0, 2.0]))
    peer.close()
    listener.peer.receive_latest(received)
    assert (received.tolist(), listener.peer.connected) == ([1, 2], False)
