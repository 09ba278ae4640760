import subprocess
import sys
from pathlib import Path

from cli.processes import wait_for

PARENT = """
import os, time
from x2w_learning.workers import run_seeds

class Job:
    def run(self, seed):
        print(os.getpid(), flush=True)
        time.sleep(600)

    def close(self): ...

if __name__ == "__main__":
    list(run_seeds(Job, range(2), 2))
"""


def test_workers_end_when_their_parent_is_killed(tmp_path):
    def is_running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    (tmp_path / "parent.py").write_text(PARENT)
    with subprocess.Popen([sys.executable, tmp_path / "parent.py"], stdout=subprocess.PIPE) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        assert all(map(is_running, workers))
        parent.kill()
    wait_for(lambda: not any(map(is_running, workers)))
