"""One contract for all losses, and each against a plain loop over its equation."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from trainers.batches import Batch, Batches
from trainers.settings import LOSS_SETTINGS, EncoderSettings
from trainers.settings.methods import LOSSES, Method

LABELS = {
    "ordinary": [0, 1, 2] * 9,
    "one class": [0] * 9,
    "a class with fewer than K + 1 rows": [0] * 8 + [1, 1, 2],
}
AS_CLABS_CODE = [("kccl", {"all_pairs": True, "count_partners": True}), ("kccl", {"all_pairs": True, "positives": 1})]
CENTRES = torch.arange(18.0).view(3, 6).sin()


def plain_cross_entropy(logits, label):
    return -math.log(math.exp(logits[label]) / sum(map(math.exp, logits)))


def plain_contrastive(name, vectors, batch, settings):
    units = [vector / np.linalg.norm(vector) for vector in vectors]

    def s(a, b):
        return math.exp(units[a] @ units[b] / settings.temperature)

    terms = []
    for group, is_negative in zip(batch.groups, batch.negatives, strict=True):
        for m in group:
            for n in group:
                if m != n and (name == "kccl" or m in batch.anchors):
                    rest = sum(s(m, v) + (s(n, v) if name == "kccl" else 0) for v in np.flatnonzero(is_negative))
                    others = [(a, b) for a in group for b in group if a != b and {a, b} != {m, n}]
                    rest += sum(s(a, b) for a, b in others) if settings.all_pairs else 0
                    terms.append(-math.log(s(m, n) / (s(m, n) + rest)))
    return np.mean(terms)


def plain_supcon(vectors, labels, temperature):
    units, terms = [vector / np.linalg.norm(vector) for vector in vectors], []
    for row, unit in enumerate(units):
        s = {other: math.exp(unit @ units[other] / temperature) for other in range(len(units)) if other != row}
        terms.append(np.mean([-math.log(s[p] / sum(s.values())) for p in s if labels[p] == labels[row]]))
    return np.mean(terms)


def started(name, settings, centres):
    loss = Method(name, "adb").loss_class()(settings)
    loss.make_parameters(*centres.shape[::-1])
    loss.start_epoch(lambda: (-centres, torch.arange(3)))
    loss.start_epoch(lambda: (torch.cat([centres + 1, centres - 1]), torch.arange(3).repeat(2)))
    return loss


def plain_loss(name, vectors, logits, batch, settings):
    terms = []
    for row in range(len(logits)) if settings.count_partners else batch.anchors:
        own, label = list(logits[row]), batch.labels[row]
        if name == "sigmoid":
            p = [1 / (1 + math.exp(-logit)) for logit in own]
            terms.append(-sum(math.log(p[c] if c == label else 1 - p[c]) for c in range(len(p))))
        elif name == "da":
            nearest, second = sorted(math.dist(vectors[row], centre) for centre in CENTRES.tolist())[:2]
            length = np.linalg.norm(math.exp(second - nearest) * vectors[row])
            terms.append(plain_cross_entropy([4 * length / (1 + length) * logit / 16 for logit in own], label))
        elif name == "lmcl":
            cosines = [logit / settings.logit_scale - 0.35 * (c == label) for c, logit in enumerate(own)]
            terms.append(plain_cross_entropy([30 * cosine for cosine in cosines], label))
        else:
            terms.append(plain_cross_entropy(own, label))
    if name in ("kcl", "kccl"):
        return 0.25 * plain_contrastive(name, vectors, batch, settings) + 0.75 * np.mean(terms)
    if name == "supcon":
        return 0.25 * plain_supcon(vectors, batch.labels, settings.temperature) + 0.75 * np.mean(terms)
    return np.mean(terms)


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize("batches", ["grouped", "sampled"])
@pytest.mark.parametrize(("name", "changes"), [*((name, {}) for name in LOSSES if name != "knn"), *AS_CLABS_CODE])
def test_loss_equals_its_equation(name, changes, batches, labels):
    settings = EncoderSettings(batches=batches, batch_size=12, negatives=2, temperature=0.3, **changes)
    torch.manual_seed(0)
    for batch in Batches(np.array(labels), settings, np.random.default_rng(0)):
        batch = batch.repeated(Method(name, "adb").loss_class().dropout_views)
        vectors, logits = (torch.randn(len(batch.rows), width, requires_grad=True) for width in (6, 3))
        loss = started(name, settings, CENTRES)(vectors, logits, batch)
        expected = plain_loss(
            name, vectors.detach().double().numpy(), logits.detach().double().numpy(), batch, settings
        )
        assert loss.item() == pytest.approx(expected, rel=1e-4)
        loss.backward()
        assert all(tensor.grad is None or tensor.grad.isfinite().all() for tensor in (vectors, logits))


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_knncl_equals_its_equation_as_its_queue_fills_and_turns_over(labels):
    settings = EncoderSettings(batches="shuffled", batch_size=4, temperature=0.3, nearest_keys=3, queue=10, dropout=0)
    torch.manual_seed(0)
    loss, queue = started("knn", settings, CENTRES), []
    for batch in Batches(np.array(labels), settings, np.random.default_rng(0)):
        count = len(batch.rows)
        vectors, logits = (torch.randn(2 * count, width) for width in (6, 3))
        found = loss(vectors, logits, batch.repeated(2)).item()
        keys, queries = (
            F.normalize(each).detach() for each in (loss.key_head(vectors[count:]), loss.head(vectors[:count]))
        )
        queue, terms = [*zip(keys, batch.labels, strict=True), *queue][:10], []
        for query, own, label in zip(queries, logits.tolist(), batch.labels, strict=False):
            s = [(math.exp(query @ key / 0.3), of == label) for key, of in queue]
            rest = sum(value for value, same in s if not same)
            nearest = sorted(value for value, same in s if same)[-3:]
            terms.append(
                0.25 * np.mean([-math.log(p / (p + rest)) for p in nearest]) + 0.75 * plain_cross_entropy(own, label)
            )
        assert found == pytest.approx(np.mean(terms), rel=1e-4)


@pytest.mark.parametrize("name", [name for name in LOSSES if name not in ("knn", "supcon")])
def test_partners_are_left_out_only_where_the_loss_is_the_same_without_them(name):
    method, settings = Method(name, "adb"), LOSS_SETTINGS[name](batches="sampled", batch_size=12)
    batch = next(iter(Batches(np.array(LABELS["ordinary"]), settings, np.random.default_rng(0))))
    torch.manual_seed(0)
    vectors, logits, loss = torch.randn(27, 6), torch.randn(27, 3), started(name, settings, CENTRES)
    whole, short = (loss(vectors[b.rows], logits[b.rows], b) for b in (batch, batch.without_partners()))
    assert (whole != short) == method.reads_partners


@pytest.mark.parametrize("name", LOSSES)
def test_loss_prefers_right_logits_on_rows_without_groups(name):
    loss, batch = started(name, EncoderSettings(), torch.eye(3)), Batch.plain(np.arange(3), np.arange(3))
    vectors, batch = torch.eye(3).repeat(loss.dropout_views, 1), batch.repeated(loss.dropout_views)
    right = 16 * vectors - 8
    assert loss.eval()(vectors, right, batch) < loss(vectors, right.roll(1, 0), batch)


@pytest.mark.parametrize("kind", ["grouped", "sampled", "shuffled"])
def test_each_epoch_has_another_sample_of_a_very_large_class(kind):
    labels = np.repeat(np.arange(5), [600, 8, 8, 8, 8])
    batches = Batches(labels, EncoderSettings(batches=kind, batch_size=16), np.random.default_rng(0))
    first, second = (np.concatenate([batch.rows[batch.anchors] for batch in batches]) for _ in range(2))
    assert np.bincount(labels[first]).tolist() == [24, 8, 8, 8, 8]
    assert set(first) != set(second)


@pytest.mark.parametrize("kind", ["grouped", "sampled", "shuffled"])
@pytest.mark.parametrize("seed", range(5))
def test_an_epoch_covers_every_row_with_true_partners(kind, seed):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(5), random.integers(1, 20, 5).clip(min=[1, 1, 7, 7, 7])))
    batches = Batches(labels, EncoderSettings(batches=kind, batch_size=16, negatives=2), random)
    epoch = list(batches)
    anchors = Counter(row for batch in epoch for row in batch.rows[batch.anchors])
    assert len(epoch) == len(batches)
    assert set(anchors) == set(range(len(labels)))
    assert kind == "grouped" or set(anchors.values()) == {1}
    for batch in epoch:
        assert (batch.labels == labels[batch.rows]).all()
        for group, negatives in zip(batch.groups, batch.negatives, strict=True):
            label = batch.labels[group[0]]
            assert (batch.labels[group] == label).all()
            assert len(set(batch.rows[group])) == 4 or (labels == label).sum() < 4
            assert (batch.labels[negatives] != label).all()
            assert negatives.sum() == (2 if kind == "sampled" else (batch.labels != label).sum())
