import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nnlite
from nnlite import RGCN, Graph, NnliteError
from nnlite.reference import graph as reference


def random_case(seed, nodes, edges, inputs, outputs, relations, **options):
    """The last node is isolated and the last relation empty, where there are two or more."""
    rng = np.random.default_rng(seed)
    ends = rng.integers(max(nodes - 1, 1), size=(2, edges))
    graph = Graph(*ends, rng.integers(max(relations - 1, 1), size=edges), nodes)
    x, dy = rng.standard_normal((nodes, inputs)), rng.standard_normal((nodes, outputs))
    return RGCN(inputs, outputs, relations, seed=seed, **options), graph, x, dy


widths = st.integers(1, 70)
cases = st.tuples(
    st.integers(0, 99), st.integers(1, 220), st.integers(0, 600), widths, widths, st.integers(1, 5)
)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-11)])
@given(case=cases, bias=st.booleans())
def test_the_kernel_follows_the_equations(isa, dtype, tolerance, case, bias):
    layer, graph, x, dy = random_case(*case, dtype=dtype, bias=bias)
    y, backward = layer.forward(x, graph)
    dx, grads = reference.rgcn_backward(layer.state_dict(), x, graph, dy)
    assert_allclose(y, reference.rgcn(layer.state_dict(), x, graph), atol=tolerance)
    assert_array_equal(layer(x, graph), y)
    assert_allclose(backward(dy), dx, atol=tolerance)
    assert backward(dy, False) is None
    for name, gradient in grads.items():
        assert_allclose(layer.grads[name] / 2, gradient, atol=tolerance, err_msg=name)


@given(case=cases)
def test_gradients_match_finite_differences(case):
    layer, graph, x, _ = random_case(*case)
    assert nnlite.gradcheck(layer, x, graph, samples=10) < 1e-6


def test_a_case_worked_by_hand():
    layer = RGCN(1, 1, 1, bias=False)
    layer.load_state_dict({"weight": [[[1]]], "root": [[1]]})
    x = [[1], [2], [4]]
    assert layer(x, Graph([0, 1], [2, 2], [0, 0], 3)).ravel().tolist() == [1, 2, 5.5]
    assert layer(x, Graph([], [], [], 3)).ravel().tolist() == [1, 2, 4]
    assert layer(np.zeros((0, 1)), Graph([], [], [], 0)).shape == (0, 1)


def test_threads_change_no_output():
    results = []
    for count in (1, 3):
        nnlite.set_num_threads(count)
        layer, graph, x, dy = random_case(0, 900, 5000, 128, 100, 4)
        y, backward = layer.forward(x, graph)
        results.append((y, backward(dy), layer.grads["weight"]))
    assert len(layer._parts(graph)) == 3
    assert_array_equal(results[0][0], results[1][0])
    for one, three in zip(*results, strict=True):
        assert_allclose(one, three, atol=1e-3)


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (([3], [0], [0]), "source must be whole numbers from 0 to 2; got 3"),
        (([0], [-1], [0]), "target"),
        (([0.5], [0], [0]), "source"),
        (([0], [0], [-1]), "relation"),
        (([0], [0], [2]), "raise num_relations"),
        (([0, 1], [0], [0]), "shape"),
        (([[0]], [[0]], [[0]]), "shape"),
    ],
)
def test_bad_edges_are_refused(edges, message):
    with pytest.raises(NnliteError, match=message):
        RGCN(2, 2, 2)(np.ones((3, 2)), Graph(*edges, 3))


def test_bad_arguments_never_reach_memory():
    layer, graph, x, _ = random_case(0, 5, 9, 3, 2, 2)
    with pytest.raises(NnliteError, match="Graph"):
        layer(x)
    with pytest.raises(NnliteError, match=r"\(5, 3\)"):
        layer(x[:4], graph)
    graph.num_nodes = 2
    with pytest.raises(IndexError):
        layer(x[:2], graph)


@pytest.mark.parametrize("kind", ["i4", ">i8", "u1"])
def test_any_array_layout_gives_the_same(kind):
    layer, graph, x, _ = random_case(0, 20, 60, 5, 4, 3)
    edges = np.stack([graph.source, graph.target, graph.relation], axis=1).astype(kind)
    other = Graph(*edges.T, 20)
    edges[:] = 0
    assert_array_equal(layer(np.asfortranarray(x).astype(">f8"), other), layer(x, graph))


def test_memory_does_not_grow_with_edges_times_weights():
    layer, graph, x, dy = random_case(0, 1000, 100_000, 64, 64, 8)
    tracemalloc.start()
    layer.forward(x, graph)[1](dy)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6  # one message per edge would be 26 MB


def test_it_stacks_and_saves(tmp_path):
    layer, graph, x, _ = random_case(0, 9, 20, 4, 3, 2, bias=False)
    net = nnlite.Sequential(layer, nnlite.ReLU(), RGCN(3, 2, 2))
    net.save(tmp_path / "net.npz")
    assert_array_equal(nnlite.load(tmp_path / "net.npz")(x, graph), net(x, graph))
