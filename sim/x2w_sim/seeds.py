"""The three pools of seeds. Choices are made on validation seeds, and test seeds serve only for reported figures."""

TRAINING = range(1_000_000)
VALIDATION = range(1_000_000, 2_000_000)
TEST = range(2_000_000, 3_000_000)


def pool_of(seeds: range) -> str:
    for name, pool in (("training", TRAINING), ("validation", VALIDATION), ("test", TEST)):
        if seeds[0] in pool and seeds[-1] in pool:
            return name
    return "unpooled"
