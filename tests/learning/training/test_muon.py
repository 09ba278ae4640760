import pytest
import torch

from x2w_learning.training.muon import Muon


@pytest.mark.parametrize("shape", [(8, 32), (32, 8), (8, 2, 4, 4)])
def test_update_follows_the_gradients_directions_with_even_strength(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape).flatten(1), full_matrices=False)
    weight = torch.zeros(shape, requires_grad=True)
    weight.grad = (left * torch.logspace(0, -2, 8) @ right).reshape(shape)
    Muon([weight], weight_decay=0.0, precision=torch.float32).step(torch.tensor(1.0))

    strengths = left.T @ -weight.detach().flatten(1) @ right.T / (0.2 * 32**0.5)
    torch.testing.assert_close(strengths, torch.diag(strengths.diag()), atol=1e-3, rtol=0)
    assert strengths.diag().tolist() == pytest.approx([1] * 8, abs=0.35)


def test_weight_without_a_gradient_only_decays():
    weight = torch.ones(4, 4, requires_grad=True)
    Muon([weight], weight_decay=0.5, precision=torch.float32).step(torch.tensor(0.1))
    torch.testing.assert_close(weight.detach(), torch.full((4, 4), 0.95))
