import json

import pytest
import torch
from torch import nn

from study.operations.planning import make_plan
from study.requests import RunRequest
from tests.support import TINY
from trainers.errors import WorkFailed
from trainers.training.loop import Schedule, fit


class Line(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(1, 3)), nn.Parameter(torch.ones(1))

    def forward(self, rows):
        return ((rows @ self.weight.T + self.bias - rows.sum(1, keepdim=True) * 3) ** 2).mean()


BATCHES = list(torch.randn(10, 4, 3, generator=torch.Generator().manual_seed(0)))


@pytest.mark.parametrize("epsilon", [1e-8, 0.1])
@pytest.mark.parametrize("corrected", [True, False])
def test_the_engine_takes_the_steps_of_adam_written_out(corrected, epsilon):
    trained, plain, decay = Line(), Line(), 0.1
    options = {"warmup": 0.2, "decay": "linear", "clip": 1.0, "weight_decay": decay, "bias_correction": corrected}
    fit(trained, lambda: BATCHES, Schedule(2, 10, 0.01, epsilon=epsilon, **options))

    moments = dict.fromkeys(plain.parameters(), (0, 0))
    for step, batch in enumerate(BATCHES * 2):
        rate = 0.01 * ((step + 1) / 4 if step < 4 else (20 - step) / 16)
        plain.zero_grad()
        plain(batch).backward()
        nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
        for p, (m, v) in moments.items():
            m, v = moments[p] = 0.9 * m + 0.1 * p.grad, 0.999 * v + 0.001 * p.grad**2
            if corrected:
                m, v = m / (1 - 0.9 ** (step + 1)), v / (1 - 0.999 ** (step + 1))
            p.data -= rate * (m / (v.sqrt() + epsilon) + decay * (p.ndim > 1) * p.data)
    torch.testing.assert_close(trained.state_dict(), plain.state_dict())


def test_patience_stops_and_keeps_the_best_epoch():
    line, scores, seen = Line(), iter([1.0, 3.0, 3.01, 2.0, 9.0]), []

    def dev_score():
        seen.append(line.weight.detach().clone())
        return next(scores)

    fit(line, lambda: BATCHES, Schedule(9, 10, 0.01, patience=2, min_gain=0.02), dev_score)
    assert len(seen) == 4
    assert torch.equal(line.weight, seen[2])


@pytest.mark.parametrize(
    ("options", "epochs", "kept"),
    [({}, 3, 0), ({"ties_gain": True}, 4, 1), ({"ties_gain": True, "keeps_last": True}, 4, 3)],
)
def test_a_tie_may_count_as_a_gain_and_the_last_epoch_may_be_kept(options, epochs, kept):
    line, seen = Line(), []

    def dev_score():
        seen.append(line.weight.detach().clone())
        return [3.0, 3.0, 1.0, 1.0][len(seen) - 1]

    fit(line, lambda: BATCHES, Schedule(9, 10, 0.01, patience=2, **options), dev_score)
    assert len(seen) == epochs
    assert torch.equal(line.weight, seen[kept])


def test_a_loss_of_nan_is_an_error():
    with pytest.raises(WorkFailed, match="nan"):
        fit(Line(), lambda: [BATCHES[0] * torch.nan], Schedule(1, 1, 0.01))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"gradient_clipping": "auto"}, '"auto" for gradient_clipping'),
        ({"zero_optimization": {"reduce_bucket_size": "auto"}}, '"auto" for zero_optimization.reduce_bucket_size'),
        ({"gradient_clipping": "high"}, "Give a number"),
        ({"zero_optimization": {"stage": 2, "overlap_com": True}}, "overlap_com"),
        ({"communication_data_type": "fp7"}, "communication_data_type"),
    ],
)
def test_a_configuration_that_deepspeed_cannot_take_is_refused_by_the_plan(config, cause, refused, tmp_path):
    (file := tmp_path / "deepspeed.json").write_text(json.dumps(config))
    request = RunRequest.of({"dataset": "demo", "model": TINY, "deepspeed": file, "out": tmp_path / "study"})
    assert cause in refused(make_plan, request)


@pytest.mark.parametrize("zero", [{"stage": 1}, {"stage": 2}, True])
def test_zero_on_one_rank_takes_the_same_steps_with_buckets_of_the_models_size(zero, monkeypatch):
    def trained(**deepspeed):
        line = Line()
        # ZeRO refuses a bucket of an odd size, and this leaves three weights.
        line.bias.requires_grad_(False)
        fit(line, lambda: BATCHES, Schedule(1, 10, 0.01, deepspeed=deepspeed))
        return line.weight

    def empty_and_noted(*arguments, **options):
        tensor = empty(*arguments, **options)
        sizes.append(tensor.numel())
        return tensor

    expected = trained()
    empty, sizes = torch.empty, []
    monkeypatch.setattr(torch, "empty", empty_and_noted)
    assert torch.equal(trained(zero_optimization=zero), expected)
    assert 0 < max(sizes) < 1000
