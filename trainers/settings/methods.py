"""The names of losses, detectors and methods."""

import pkgutil
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from trainers.errors import unknown_name
from trainers.settings.encoder import CommonEncoderSettings
from trainers.settings.losses import (
    ContrastiveSettings,
    DistanceAwareSettings,
    GroupSettings,
    LargeMarginSettings,
    NearestKeysSettings,
)


class RegisteredLoss(NamedTuple):
    path: str
    settings: type[CommonEncoderSettings] = CommonEncoderSettings
    reads_partners: bool = False
    """Whether it looks at an anchor's positives and negatives, which are otherwise not encoded."""
    passes: float = 1
    """What a row of a step costs, for the estimate of time."""


LOSSES = {
    "ce": RegisteredLoss("trainers.losses.cross_entropy:CrossEntropy"),
    "kcl": RegisteredLoss("trainers.losses.contrastive:KCL", GroupSettings, reads_partners=True),
    "kccl": RegisteredLoss("trainers.losses.contrastive:KCCL", GroupSettings, reads_partners=True),
    "sigmoid": RegisteredLoss("trainers.losses.sigmoid:OneVersusRest"),
    "lmcl": RegisteredLoss("trainers.losses.large_margin:LargeMarginCosine", LargeMarginSettings),
    "da": RegisteredLoss("trainers.losses.distance_aware:DistanceAware", DistanceAwareSettings),
    "knn": RegisteredLoss("trainers.losses.nearest_keys:NearestKeys", NearestKeysSettings, passes=4 / 3),
    "supcon": RegisteredLoss("trainers.losses.supervised_contrastive:SupCon", ContrastiveSettings, passes=2),
}

DETECTORS = {
    "adb": "trainers.detectors.balls:ADB",
    "adbes": "trainers.detectors.balls:ADBES",
    "msp": "trainers.detectors.msp:MSP",
    "doc": "trainers.detectors.doc:DOC",
    "openmax": "trainers.detectors.openmax:OpenMax",
    "lof": "trainers.detectors.lof:LOF",
    "neighbours": "trainers.detectors.neighbours:Neighbours",
    "kernel": "trainers.detectors.kernel:Kernel",
    "ellipsoids": "trainers.detectors.ellipsoids:Ellipsoids",
}

# The module of a notebook's cells, and of the running script.
CELLS = "__main__"
_OWN_CLASS = re.compile(r"[\w.]+:\w+")


@dataclass(frozen=True)
class Method:
    """A loss and a detector, each a registered name or a user's `module:Class`."""

    loss: str
    detector: str
    unit_length: bool = True

    @staticmethod
    def parse(name: str) -> "Method":
        if name.lower() in NAMED:
            return NAMED[name.lower()]
        if name.count("+") != 1:
            raise unknown_name("method", name, [*NAMED, "LOSS+DETECTOR"])
        loss, detector = name.split("+")
        return Method(_part("loss", loss, LOSSES), _part("detector", detector, DETECTORS))

    @property
    def name(self) -> str:
        named = (name for name, method in NAMED.items() if method == self)
        return next(named, f"{self.loss}+{self.detector}")

    @property
    def own_modules(self) -> list[str]:
        """The user's modules that running this method would import."""
        return sorted({source_of(part) for part in (self.loss, self.detector) if ":" in part})

    @property
    def reads_partners(self) -> bool:
        return self.loss not in LOSSES or LOSSES[self.loss].reads_partners

    @property
    def passes(self) -> float:
        return LOSSES[self.loss].passes if self.loss in LOSSES else 1

    def loss_class(self) -> Any:
        return pkgutil.resolve_name(LOSSES[self.loss].path if self.loss in LOSSES else self.loss)

    def detector_class(self) -> Any:
        return pkgutil.resolve_name(DETECTORS.get(self.detector, self.detector))


NAMED = {
    "msp": Method("ce", "msp", unit_length=False),
    "doc": Method("sigmoid", "doc", unit_length=False),
    "openmax": Method("ce", "openmax", unit_length=False),
    "deepunk": Method("lmcl", "lof"),
    "adb": Method("ce", "adb", unit_length=False),
    "da-adb": Method("da", "adb", unit_length=False),
    "clab": Method("kccl", "adbes"),
    "knncl": Method("knn", "lof", unit_length=False),
    "elidecide": Method("supcon", "ellipsoids"),
}


def source_of(part: str) -> str:
    """A user's class's module. One from a cell stands alone, as the other cells come and go."""
    return part if part.startswith(f"{CELLS}:") else part.split(":")[0]


def _part(kind: str, name: str, registered: Collection[str]) -> str:
    if _OWN_CLASS.fullmatch(name):
        return name
    if name.lower() not in registered:
        raise unknown_name(kind, name, [*registered, "module:Class"])
    return name.lower()
