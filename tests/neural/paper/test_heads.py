import math

import numpy as np
import pytest
import torch

from zpr2.network.encoder import choose_hardware
from zpr2.paper.model import ZPR2Model, best_spans
from zpr2.settings import Settings
from zpr2.text.documents import AnnotatedDocument, TrueZero
from zpr2.text.windows import LABELS

DOCUMENT = AnnotatedDocument("text", "小狗来了狗\n走了", zeros=(TrueZero(6, "它", ((0, 2), (4, 5))),))
GAP, SPANS = 7, [(1, 2), (5, 5)]


@pytest.fixture
def model(encoder):
    model = ZPR2Model.pretrained(str(encoder), [], Settings(), choose_hardware("cpu", "float32"))
    for name, weight in model.network.named_parameters():
        if not name.startswith("encoder"):
            torch.nn.init.normal_(weight, std=0.2)
    model.network.eval()
    return model


def log_p(scores, answer):
    return scores[answer] - math.log(sum(map(math.exp, scores)))


@pytest.mark.parametrize(("task", "gold_zeros"), [("recovery", False), ("resolution", False), ("resolution", True)])
@torch.no_grad()
def test_the_loss_is_equations_1_to_5(model, task, gold_zeros):
    network, (window,) = model.network, model.windows([DOCUMENT], task)
    H = network.encoder([window.ids])[0]

    def attention(head, i):
        return [float(head.query(H[i]) @ head.key(H[j])) / math.sqrt(128) for j in range(i)]

    expected = {"detection": 0, task: 0}
    for i in range(1, len(H)):
        expected["detection"] -= 0.1 * log_p(network.detection_head(H[i]).tolist(), int(i == GAP))
        if task == "recovery":
            expected[task] -= log_p(network.recovery_head(H[i]).tolist(), LABELS.index("它") if i == GAP else 0)
        elif i == GAP or not gold_zeros:
            start, end = attention(network.start_attention, i), attention(network.end_attention, i)
            expected[task] -= np.mean([log_p(start, a) + log_p(end, b) for a, b in (SPANS if i == GAP else [(0, 0)])])
    terms = network.loss(H, window, Settings(gold_zeros=gold_zeros))
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("layers", [0, 1])
def test_cached_layers_change_nothing_and_get_no_gradient(model, layers):
    encoder, batch = model.network.encoder, [(2, 7, 8, 9, 3), (2, 9, 3)]
    whole = encoder(batch)
    encoder.train_top(layers)
    for _ in ("filling the cache", "from the cache"):
        cached = encoder(batch)
        assert torch.allclose(cached[0], whole[0], atol=5e-3)  # the cache holds float16
        assert torch.allclose(cached[1, :3], whole[1, :3], atol=5e-3)
    trained = {name.split(".")[3] for name, weight in encoder.named_parameters() if weight.requires_grad}
    assert trained == ({"1"} if layers else set())
    assert cached.requires_grad == bool(layers)


def test_the_best_span_never_ends_before_it_starts():
    start, end = np.log([[[0.1, 0.2, 0.7]], [[0.1, 0.8, 0.1]]])
    first, last, p_span, p_no_span = best_spans(start, end, np.array([[1, 1], [1, 2], [2, 2]]))
    assert (first[0], last[0]) == (1, 1)
    assert (p_span[0], p_no_span[0]) == pytest.approx((0.16 / 0.26, 0.01 / 0.26))
