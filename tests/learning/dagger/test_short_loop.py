import json
from contextlib import closing

from cli.processes import Shell, wait_for
from x2w_episodes.reader import Dataset
from x2w_learning.dagger.history import read_history
from x2w_sim.seeds import TRAINING, VALIDATION

LOOP = "dagger --task fold --variation hard --ckpt demo --data expert --rounds 1 --validation-episodes 1 --budget 2"
QUICK = "--recipe quick.toml --no-compile --workers 1 --out run"


def test_loop_survives_a_kill_and_learns_from_the_scripted_operators_corrections(tmp_path):
    (tmp_path / "quick.toml").write_text("steps = 3\nbatch_size = 8")
    run, command = tmp_path / "run", f"{LOOP} {QUICK}".split()
    with closing(Shell(tmp_path)) as shell:
        assert shell.run("x2w", "collect", "--task", "fold", "--episodes", 1, "--out", "expert").returncode == 0
        first, info = shell.start("x2w", *command), run / "round-1/corrections/meta/info.json"
        wait_for(lambda: first.poll() is not None or (info.exists() and json.loads(info.read_text())["total_episodes"]))
        assert first.poll() is None, first.stderr.read()
        first.kill(), first.wait()
        done = shell.run("x2w", *command)
    assert done.returncode == 0, done.stderr
    base, trained = read_history(run).rounds
    corrections = Dataset(run / "round-1/corrections")
    assert len({record.seed for record in corrections.records} & set(TRAINING[-600_000:])) == len(corrections) == 2
    assert any(corrections.episode(number).column("intervention").any() for number in range(2))
    assert [trial.seed for trial in base.validation + trained.validation] == [VALIDATION[0]] * 2
    assert (trained.steps, trained.promoted) == (3, trained.validation[0].success >= base.validation[0].success)
    assert (run / "best").resolve() == run / f"round-{int(trained.promoted)}/checkpoint"
    weights = [(run / f"round-{number}/checkpoint/model.safetensors").read_bytes() for number in range(2)]
    assert weights[0] != weights[1]
