import torch

from x2w_learning.training.disguises import disguise
from x2w_learning.training.recipe import Recipe


def disguised(own=slice(None), **fields):
    image = torch.full((16, 20, 40, 3), 100, dtype=torch.uint8)
    image[:, 8:12, 18:22] = torch.tensor([160, 70, 70], dtype=torch.uint8)
    images = [image[own].clone() for _ in range(2)]
    return disguise(images, Recipe(batch_size=16, **fields), torch.Generator().manual_seed(0), own)


def test_hue_turns_alike_in_all_cameras_and_leaves_grey_alone():
    first, second = disguised(hue_turn=1)
    assert torch.equal(first, second) and (first[:, 0] == 100).all()
    assert set(first[:, 10, 20].argmax(dim=1).tolist()) == {0, 1, 2}


def test_shift_stays_within_its_share_and_does_not_depend_on_how_a_batch_is_divided():
    first, _ = disguised(image_shift=0.1)
    redness = (first[..., 0].float() - 100).sum(dim=1)
    moved = (redness * torch.arange(40)).sum(dim=1) / redness.sum(dim=1) - 19.5
    assert 2 < moved.abs().max() <= 4
    assert torch.equal(disguised(slice(4, 8), image_shift=0.1)[0], first[4:8])
