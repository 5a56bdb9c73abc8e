"""The one training loop. Encoders and boundaries both learn in it, on the DeepSpeed engine."""

import math
import os
import pkgutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trainers.common.clock import busy
from trainers.errors import WorkFailed
from trainers.features import Point
from trainers.training import ranks
from trainers.training.cuda_graphs import graphed
from trainers.training.repeatable_attention import repeatable_attention

# So late a step that Adam's bias correction is 1.
_LATE_STEP = 1e6
_MOST_WEIGHTS_IN_A_BUCKET = 50_000_000


@dataclass(frozen=True)
class Schedule:
    """`EncoderSettings` explains the fields that it shares."""

    epochs: int
    steps_per_epoch: int
    learning_rate: float
    patience: int = 0
    min_gain: float = 0.0
    weight_decay: float = 0.0
    warmup: float = 0.0
    decay: str = "none"
    bias_correction: bool = True
    epsilon: float = 1e-8
    clip: float = 0.0
    deepspeed: dict[str, Any] = field(default_factory=dict)
    steps: int = 0
    ties_gain: bool = False
    keeps_last: bool = False
    """Whether the last weights are kept, where patience would keep the best."""

    @property
    def total_steps(self) -> int:
        return self.steps or self.epochs * self.steps_per_epoch

    def rate_factor(self, step: int) -> float:
        total = max(1, self.total_steps)
        rising = int(self.warmup * total)
        if step < rising:
            return (step + 1) / rising
        return (total - step) / (total - rising) if self.decay == "linear" else 1.0


def fit(
    objective: nn.Module,
    epoch: Callable[[], Iterable[Any]],
    schedule: Schedule,
    dev_score: Callable[[], float] | None = None,
    watch: Callable[[], dict[str, float]] = dict,
    watch_every: int = 20,
    as_arrays: Callable[[Any], Sequence[np.ndarray]] | None = None,
    unchanging: Collection[str] = (),
) -> list[Point]:
    """Minimise `objective(batch)` over the batches of each `epoch()`, and return what was logged.

    With patience, the weights of the epoch with the highest `dev_score` are kept. Those `unchanging` need no copy.
    With `as_arrays`, the objective gets tensors of those arrays, and its steps are replayed as CUDA graphs.
    """
    curve = [Point(0, *item) for item in watch().items()]
    if not schedule.epochs:
        return curve
    best_score, best_weights, waited, step = -math.inf, None, 0, 0
    device = next(objective.parameters()).device
    with _training_step(objective, schedule, device, as_arrays) as take_step, busy.running():
        for _ in range(schedule.epochs):
            losses = []
            objective.train()
            for batch in islice(epoch(), schedule.steps - step if schedule.steps else None):
                losses.append(take_step(batch, schedule.learning_rate * schedule.rate_factor(step)))
                step += 1
                if step % watch_every == 0:
                    curve += [Point(step, *item) for item in watch().items()]
                    objective.train()
            # A short training would have one point.
            if step < watch_every:
                curve += [Point(step, *item) for item in watch().items()]
            # Read once an epoch: reading a loss makes the host wait for a GPU.
            mean_loss = torch.stack(losses).mean().item()
            if not math.isfinite(mean_loss):
                raise WorkFailed(f"The loss became {mean_loss} by step {step}. Lower the learning rate.")
            curve.append(Point(step, "loss", mean_loss))
            if dev_score is None or not schedule.patience:
                continue
            score = ranks.from_first_rank(dev_score(), device)
            curve.append(Point(step, "dev_score", score))
            tied = schedule.ties_gain and score == best_score
            gained = tied or best_weights is None or score > best_score + schedule.min_gain * abs(best_score)
            waited = 0 if gained else waited + 1
            if tied or score > best_score:
                best_score = score
                best_weights = {name: t.clone() for name, t in objective.state_dict().items() if name not in unchanging}
            if waited >= schedule.patience:
                break
    if best_weights is not None and not schedule.keeps_last:
        objective.load_state_dict(best_weights, strict=False)
    return curve


@contextmanager
def _training_step(
    objective: nn.Module,
    schedule: Schedule,
    device: torch.device,
    as_arrays: Callable[[Any], Sequence[np.ndarray]] | None,
) -> Iterator[Callable[[Any, float], Tensor]]:
    """Gives a function from a batch and a learning rate to the loss."""
    with _engine(objective, schedule, device, capturable=bool(as_arrays)) as engine:

        def step(batch: Any, rate: float | Tensor) -> Tensor:
            for group in engine.optimizer.param_groups:
                group["lr"] = rate
            loss = engine(batch)
            with repeatable_attention(loss):
                engine.backward(loss)
            engine.step()
            return loss.detach()

        if as_arrays is None:
            yield step
            return
        # A graph keeps a number as it was when recorded, and reads a tensor anew.
        rate_on_device = torch.zeros((), device=device)
        with graphed(lambda tensors: step(tensors, rate_on_device)) as replay:

            def replayed_step(batch: Any, rate: float) -> Tensor:
                rate_on_device.fill_(rate)
                return replay(as_arrays(batch))

            yield replayed_step


def import_deepspeed(device: torch.device) -> Any:
    # Left alone, DeepSpeed would choose a device itself, once for the process, and move every model there.
    os.environ["DS_ACCELERATOR"] = device.type
    # Its autotuner imports MLflow if it can, which takes a second. None makes that import fail.
    sys.modules.setdefault("mlflow", None)  # type: ignore[arg-type]
    try:
        import deepspeed
    finally:
        if sys.modules["mlflow"] is None:
            del sys.modules["mlflow"]

    if deepspeed.get_accelerator().device_name() != device.type:
        module = f"deepspeed.accelerator.{device.type}_accelerator"
        deepspeed.accelerator.set_accelerator(pkgutil.resolve_name(f"{module}:{device.type.upper()}_Accelerator")())
    # Without this, DeepSpeed spends minutes compiling a shared-memory extension that we don't use.
    deepspeed.ops.__compatible_ops__ = {"deepspeed_shm_comm": False}
    return deepspeed


@contextmanager
def _engine(objective: nn.Module, schedule: Schedule, device: torch.device, capturable: bool) -> Iterator[Any]:
    deepspeed = import_deepspeed(device)
    ranks.join_group()
    trained = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in trained if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(
        [group for group in groups if group["params"]],
        schedule.learning_rate,
        eps=schedule.epsilon,
        fused=True,
        capturable=capturable,
    )
    if not schedule.bias_correction:
        optimizer.register_step_pre_hook(_start_late)
    # DeepSpeed averages and clips through collectives even with one rank, which makes the host wait for a GPU.
    alone = ranks.rank_count() == 1 and not schedule.deepspeed
    if alone and schedule.clip:
        optimizer.register_step_pre_hook(lambda *_: _clip(trained, schedule.clip))
    config = {
        # We hand the engine whole batches, so it only uses this for its own statistics.
        "train_micro_batch_size_per_gpu": 1,
        "gradient_clipping": 0.0 if alone else schedule.clip,
        # This timer waits for the device twice a step.
        "timers": {"throughput": {"enabled": False}},
        **schedule.deepspeed,
    }
    config["zero_optimization"] = _zero_settings(schedule.deepspeed.get("zero_optimization", {}), trained)
    attributes = {parameter: set(vars(parameter)) for parameter in trained}
    engine, *_ = deepspeed.initialize(model=objective, optimizer=optimizer, config=config)
    engine.enable_backward_allreduce = not alone
    try:
        yield engine
    finally:
        engine.destroy()
        _break_cycles(engine, attributes)


def _zero_settings(given: dict[str, Any] | bool, trained: list[nn.Parameter]) -> dict[str, Any]:
    """Complete the user's settings of ZeRO. By default, several ranks use its first stage, and one rank none."""
    if isinstance(given, bool):
        # This is DeepSpeed's older spelling of the first stage, or of none.
        given = {"stage": int(given)}
    # ZeRO allocates its buckets whole at each step, on one rank too, and by default they are 2 GB each.
    bucket = min(sum(parameter.numel() for parameter in trained), _MOST_WEIGHTS_IN_A_BUCKET)
    # It refuses an odd size.
    bucket += bucket % 2
    stage = 1 if ranks.rank_count() > 1 else 0
    return {"stage": stage, "reduce_bucket_size": bucket, "allgather_bucket_size": bucket} | given


def _break_cycles(engine: Any, attributes: dict[nn.Parameter, set[str]]) -> None:
    """Let the weights and Adam's moments be freed at once. `attributes` are each parameter's from before the engine.

    The engine and ZeRO's optimiser refer to themselves, and so does each parameter that ZeRO has given methods to.
    Python's collector counts objects and not their bytes, so it would leave several engines on a GPU.
    """
    for parameter, own in attributes.items():
        for name in vars(parameter).keys() - own:
            delattr(parameter, name)
    vars(engine.optimizer).clear()
    vars(engine).clear()
    # Or its finaliser would destroy it again.
    vars(engine)["_destroyed"] = True


def _start_late(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    """Torch's Adam always corrects. This runs at each step, as ZeRO brings parameters of its own, a group at a time."""
    for p in (p for group in optimizer.param_groups for p in group["params"] if not optimizer.state[p]):
        step = torch.full((), _LATE_STEP, device=p.device)
        optimizer.state[p] = {"step": step, "exp_avg": torch.zeros_like(p), "exp_avg_sq": torch.zeros_like(p)}


def _clip(parameters: list[nn.Parameter], norm: float) -> None:
    nn.utils.clip_grad_norm_(parameters, norm, foreach=True)
