from x2w_learning.evaluation import Candidate, evaluate
from x2w_runtime import Settings
from x2w_sim.rollout import Conditions
from x2w_sim.scenario import Scenario
from x2w_sim.seeds import VALIDATION


def successes(profile, episodes, wrong_images, task="fold"):
    conditions = Conditions(Scenario(task), 0.1, Settings())
    results = list(
        evaluate(profile, conditions, Candidate("demo"), VALIDATION[:episodes], wrong_images=wrong_images, workers=2)
    )
    assert [(result.seed, result.limit_violations) for result in results] == [(s, 0) for s in VALIDATION[:episodes]]
    return sum(result.success for result in results)


def test_bundled_policy_folds(profile):
    assert successes(profile, 10, wrong_images=False) >= 8


def test_bundled_policy_does_the_laundry(profile):
    assert successes(profile, 2, wrong_images=False, task="laundry") == 2


def test_bundled_policy_fails_on_another_episodes_images(profile):
    assert successes(profile, 4, wrong_images=True) <= 1
