from contextlib import closing

from x2w_proto import operator_socket
from x2w_proto.modes import Request
from x2w_proto.operator_socket import OperatorSocket, tell


def test_late_requests_for_motion_are_dropped_and_late_stops_are_not(tmp_path, monkeypatch):
    requests = [Request.GO, Request.PARK, Request.CLEAR, Request.HOLD, Request.STOP]
    with closing(OperatorSocket(tmp_path)) as operators:
        for received_at_s, expected in ((5.5, requests), (6.5, [None] * 3 + requests[3:])):
            monkeypatch.setattr(operator_socket.time, "monotonic_ns", lambda: 5 * 10**9)
            for request in requests:
                tell(tmp_path, request)
            monkeypatch.setattr(operator_socket.time, "monotonic_ns", lambda at=received_at_s: int(at * 1e9))
            assert [operators.receive() for _ in requests] == expected
