"""Two plain training loops on transformers' own model. Both run all layers at each step, and train the top one."""

import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer

from trainers.common.hardware import Hardware
from trainers.pretrained.model_files import find_model


class PlainTrainer:
    def __init__(self, model: str, classes: int, hardware: Hardware, padded_to: int | None) -> None:
        folder, self.hardware, self.padded_to = find_model(model).folder, hardware, padded_to
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModel.from_pretrained(folder).to(hardware.device).requires_grad_(False).train()
        self.classifier = nn.Linear(self.model.config.hidden_size, classes).to(hardware.device)
        self.trained = [*self.model.encoder.layer[-1].requires_grad_().parameters(), *self.classifier.parameters()]
        self.optimizer = torch.optim.AdamW(self.trained, 2e-5, fused=True)

    def prepare(self, texts: list[str], labels: list[int]) -> dict[str, torch.Tensor]:
        padding = "max_length" if self.padded_to else "longest"
        batch = self.tokenizer(texts, padding=padding, truncation=True, max_length=55, return_tensors="pt")
        return {name: tensor.to(self.hardware.device) for name, tensor in {**batch, "y": torch.tensor(labels)}.items()}

    def train(self, batches: list[dict[str, torch.Tensor]]) -> None:
        for batch in batches:
            mask = batch["attention_mask"]
            with self.hardware.autocast():
                states = self.model(input_ids=batch["input_ids"], attention_mask=mask).last_hidden_state
                logits = self.classifier((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
            nn.functional.cross_entropy(logits.float(), batch["y"]).backward()
            nn.utils.clip_grad_norm_(self.trained, 1.0)
            self.optimizer.step()
            self.optimizer.zero_grad()
