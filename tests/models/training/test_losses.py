"""Each expected value is worked out by hand or by another library."""

import math

import numpy as np
import pytest
import torch
from scipy.stats import entropy

from mr2ct_models.training import losses


def image(values):
    return torch.tensor(values, dtype=torch.float32)[None, None]


def test_p_distance_by_hand():
    made, real = image([[4, 0], [1, 50]]), image([[0, 9], [1, 0]])
    weight = image([[1, 0.5], [1, 0]])
    assert losses.p_distance(made, real, weight, 1.5) == pytest.approx((8 + 0.5 * 27) / 2.5)
    assert losses.p_distance(made, real, weight, 1) == pytest.approx((4 + 0.5 * 9) / 2.5)


def test_gradient_difference_by_hand():
    made, real = image([[0, 3], [1, 7]]), image([[2, 0], [2, 4]])
    down, across = ((1 - 0) ** 2 + (4 - 4) ** 2) / 2, ((3 - 2) ** 2 + (6 - 2) ** 2) / 2
    assert losses.gradient_difference(made, real, torch.ones_like(made)) == pytest.approx(down + across)
    assert losses.gradient_difference(made, real, image([[1, 1], [1, 0]])) == pytest.approx(1 + 1)


def test_gradient_difference_counts_the_slice_axis():
    made = image([[[0, 0], [0, 0]], [[2, 2], [2, 2]]])
    assert losses.gradient_difference(made, torch.zeros_like(made), torch.ones_like(made)) == pytest.approx(4)


def test_mutual_information_of_classes_is_that_of_their_table():
    table = np.array([[30, 5, 0], [10, 20, 5], [0, 10, 40]])
    rows, columns = (np.repeat(index.ravel(), table.ravel()) for index in np.indices(table.shape))
    made, real = image([np.take([1.5, -0.8, 0.2], rows).tolist()]), image([np.take([-1, 0, 1], columns).tolist()])
    expected = entropy(table.sum(0)) + entropy(table.sum(1)) - entropy(table.ravel())
    assert losses.mutual_information(made, real, torch.ones_like(made)) == pytest.approx(expected, abs=1e-3)


def test_mutual_information_ignores_voxels_without_weight():
    made, real = image([[0, 1, 0, 1]]), image([[0, 1, 1, 0]])
    assert losses.mutual_information(made, real, image([[1, 1, 1, 1]])) == pytest.approx(0, abs=1e-3)
    assert losses.mutual_information(made, real, image([[1, 1, 0, 0]])) == pytest.approx(math.log(2), abs=1e-3)


def test_the_gradient_of_mutual_information_pulls_classes_apart():
    made, real = image([[0, 0, 0.03, 0.03]]).requires_grad_(), image([[-1, -1, 1, 1]])
    losses.mutual_information(made, real, torch.ones_like(real)).backward()
    assert made.grad.sign().flatten().tolist() == [-1, -1, 1, 1]


def test_adversarial_terms_by_hand():
    scores = torch.tensor([0.25, 1.5])
    assert losses.l1_adversarial(scores, real=True) == pytest.approx((0.75 + 0.5) / 2)
    assert losses.l1_adversarial(scores, real=False) == pytest.approx((0.25 + 1.5) / 2)
    three_in_four = torch.tensor([math.log(3)])
    assert losses.cross_entropy_adversarial(three_in_four, real=True) == pytest.approx(-math.log(0.75))
    assert losses.cross_entropy_adversarial(three_in_four, real=False) == pytest.approx(-math.log(0.25))


@pytest.mark.parametrize("weight", [0.0, 1.0])
def test_a_perfect_or_an_empty_patch_has_finite_gradients(weight):
    real = image([[0, 1], [1, 0]])
    made, weights = real.clone().requires_grad_(), torch.full_like(real, weight)
    terms = losses.p_distance(made, real, weights, 1.5) + losses.gradient_difference(made, real, weights)
    (terms + losses.mutual_information(made, real, weights)).backward()
    assert made.grad.isfinite().all()
