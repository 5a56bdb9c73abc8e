"""CLAB in a careful transformers loop, as an engineer would write it for one trial.

It computes in our precision, and keeps no gradients for the frozen layers. It encodes texts of similar length together,
in training too, so that little is padded.
The loss, the batches and the exact radii are ours, so that equal settings give the same kind of model in both studies.
"""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from study.data.dataset import texts_of
from study.data.split import Fold, labels_of
from study.searching.scoring.scorer import FoldAnswers, JudgedCandidates
from trainers.batches import Batches
from trainers.boundary import fit_boundaries
from trainers.common.hardware import Hardware
from trainers.features import DrawnFeatures, Features
from trainers.losses.contrastive import KCCL
from trainers.pretrained.model_files import find_model
from trainers.settings import Settings

_TEXTS_AT_ONCE = 16


class PlainClab(nn.Module):
    """It holds one BERT for all trials of a worker, and trains a fresh copy of its top layer for each fold."""

    def __init__(self, model: str) -> None:
        super().__init__()
        folder = find_model(model).folder
        self.hardware = Hardware.of("cpu")
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.bert = AutoModel.from_pretrained(folder, add_pooling_layer=False)
        self.pretrained_top = copy.deepcopy(self.bert.encoder.layer[-1]).requires_grad_(False)
        self.bert.requires_grad_(False)
        # Autocast would otherwise convert the frozen weights again at each step.
        for module in self.bert.modules():
            if isinstance(module, nn.Linear):
                module.to(self.hardware.dtype)

    def answers(self, settings: Settings, fold: Fold) -> FoldAnswers:
        """Train on a fold, fit one boundary, and judge the fold's held-out rows."""
        texts = texts_of(fold.split.train)
        labels = labels_of(fold.split.train, fold.split.intents)
        torch.manual_seed(fold.seed)
        self._start(settings, texts, labels)
        self._train(settings, texts, labels, fold.seed)
        train = self._features(texts, labels)
        if settings.boundary.dropout:
            drawn = self._features(texts, labels, with_dropout=True)
            train = DrawnFeatures(drawn.vectors, drawn.logits, labels, train)
        held_out = self._features(texts_of(fold.held_out), fold.labels)
        (boundary,) = fit_boundaries(settings.parts, [settings.boundary], train, train.select(np.arange(0)), fold.seed)
        verdict = boundary.judge(held_out)
        (answers,) = JudgedCandidates(fold.labels, fold.places, verdict.nearest[None], verdict.score[None]).answers()
        return answers

    def _start(self, settings: Settings, texts: list[str], labels: np.ndarray) -> None:
        """Make the parts that are trained anew. The classifier starts at the centred class means."""
        width = self.bert.config.hidden_size
        self.encoder_settings = settings.encoder
        self.bert.encoder.layer[-1] = copy.deepcopy(self.pretrained_top).requires_grad_()
        self.head = nn.Linear(width, width)
        nn.init.normal_(self.head.weight, std=0.02)
        nn.init.zeros_(self.head.bias)
        members = F.one_hot(torch.from_numpy(labels)).float()
        means = F.normalize(members.T @ self._unit_vectors(texts))
        self.classifier = nn.Parameter(F.normalize(means - means.mean(0)))

    def _train(self, settings: Settings, texts: list[str], labels: np.ndarray, seed: int) -> None:
        """Train the top layer, the head and the classifier with AdamW, a warm-up and a linear decay."""
        chosen = settings.encoder
        batches = Batches(labels, chosen, np.random.default_rng(seed))
        loss = KCCL(chosen)
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        groups = [
            {"params": [each for each in trained if each.ndim > 1], "weight_decay": chosen.weight_decay},
            {"params": [each for each in trained if each.ndim == 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, chosen.learning_rate, fused=True)
        steps = chosen.epochs * len(batches)
        schedule = get_linear_schedule_with_warmup(optimizer, int(chosen.warmup * steps), steps)
        for _ in range(chosen.epochs):
            for batch in batches:
                vectors = self._vectors([texts[row] for row in batch.rows], with_dropout=True)
                loss(vectors, self._logits(vectors), batch).backward()
                nn.utils.clip_grad_norm_(trained, chosen.clip)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()

    def _vectors(self, texts: Sequence[str], with_dropout: bool) -> Tensor:
        """Encode any number of texts, in parts of similar length."""
        order = np.argsort([len(ids) for ids in self.tokenizer(list(texts))["input_ids"]])
        parts = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            parts.append(self._encode([texts[row] for row in order[start : start + _TEXTS_AT_ONCE]], with_dropout))
        return torch.cat(parts)[np.argsort(order)]

    def _encode(self, texts: list[str], with_dropout: bool) -> Tensor:
        """Encode texts in one pass. Only the top layer and the head ever drop out."""
        self.bert.eval()
        self.bert.encoder.layer[-1].train(with_dropout)
        longest = self.encoder_settings.max_length
        tokens = self.tokenizer(texts, padding=True, truncation=True, max_length=longest, return_tensors="pt")
        with self.hardware.autocast():
            states = self.bert(**tokens).last_hidden_state
        mask = tokens["attention_mask"][..., None]
        pooled = (states.float() * mask).sum(1) / mask.sum(1)
        return F.dropout(F.relu(self.head(pooled)), self.encoder_settings.dropout, with_dropout)

    def _logits(self, vectors: Tensor) -> Tensor:
        return self.encoder_settings.logit_scale * F.linear(F.normalize(vectors), F.normalize(self.classifier))

    @torch.no_grad()
    def _unit_vectors(self, texts: list[str], with_dropout: bool = False) -> Tensor:
        return F.normalize(self._vectors(texts, with_dropout))

    @torch.no_grad()
    def _features(self, texts: list[str], labels: np.ndarray, with_dropout: bool = False) -> Features:
        vectors = self._unit_vectors(texts, with_dropout)
        return Features(vectors.numpy(), self._logits(vectors).numpy(), labels)
