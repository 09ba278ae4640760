import ctypes
import os
import socket
import stat
from contextlib import ExitStack, closing, contextmanager

import numpy as np

from cli.conftest import shell  # noqa: F401
from cli.processes import wait_for
from deploy.units import UNITS, Service, install
from x2w_proto.modes import Request
from x2w_proto.operator_socket import ask
from x2w_sim.snapshot import SceneWatcher

SEIZE, INTERRUPT, DETACH = 0x4206, 0x4207, 17
PTRACE = ctypes.CDLL(None).ptrace


@contextmanager
def hung(process):
    """Stops only the thread of its loop, as a call that never returned would."""
    assert PTRACE(SEIZE, process.pid, None, None) == PTRACE(INTERRUPT, process.pid, None, None) == 0
    os.waitpid(process.pid, 0)
    try:
        yield
    finally:
        PTRACE(DETACH, process.pid, None, None)


def test_services_get_ready_without_moving_feed_their_watchdogs_only_while_they_turn_and_stop(shell, edited_profile):  # noqa: F811
    root, profile = shell.folder, edited_profile()
    install(root, "robot")
    install(root, "server")
    (run_dir := root / "run/x2w").mkdir(parents=True)
    run_dir.chmod(0o2770)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with (root / "etc/x2w/x2w.env").open("a") as config:
        config.write(f"X2W_ROBOT={profile}\nX2W_SERVER={address}\nX2W_POLICY_OPTIONS=--listen {address} --no-compile\n")
    shell.serve("x2w", "sim", "--task", "fold", "--run-dir", run_dir)

    with ExitStack() as stack:
        watcher, services = stack.enter_context(closing(SceneWatcher(run_dir, 0))), {}

        def start(unit):
            services[unit] = stack.enter_context(closing(Service(root, unit)))
            assert [services[unit].hear() for _ in range(2)] == ["READY=1", "WATCHDOG=1"]

        controller, runtime, server = UNITS
        for unit in (server, controller, runtime):
            start(unit)
        assert stat.S_IMODE((run_dir / "operator.sock").stat().st_mode) == 0o660
        assert ask(run_dir, Request.STATUS).mode in ("holding", "stopped")
        watcher.look()
        assert np.abs(watcher.snapshots[-1].drive_velocities).max() < 0.01

        # A restart in mid-task leaves the robot waiting for a new go.
        wait_for(lambda: ask(run_dir, Request.CLEAR) and ask(run_dir, Request.GO).mode == "running")
        services[runtime].process.kill()
        start(runtime)
        assert ask(run_dir, Request.STATUS).mode in ("holding", "stopped")

        for unit in (runtime, controller, server):
            service = services[unit]
            with hung(service.process):
                while service.hear(0.001):
                    pass
                assert service.hear(int(service.settings["WatchdogSec"]) / 2) is None
            assert service.hear() == "WATCHDOG=1"
            assert service.stops_cleanly()
