"""The names of losses, detectors and methods. Classes are imported only when they are used."""

import pkgutil
import re
from dataclasses import dataclass
from typing import Any

from trainers.errors import unknown_name

LOSSES = {
    "ce": "trainers.losses.cross_entropy:CrossEntropy",
    "kcl": "trainers.losses.contrastive:KCL",
    "kccl": "trainers.losses.contrastive:KCCL",
    "sigmoid": "trainers.losses.sigmoid:OneVersusRest",
    "lmcl": "trainers.losses.large_margin:LargeMarginCosine",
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
}

_LOSSES_OF_ANCHORS_ALONE = ("ce", "sigmoid", "lmcl")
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
        return sorted({part.split(":")[0] for part in (self.loss, self.detector) if ":" in part})

    @property
    def reads_partners(self) -> bool:
        """Whether the loss may look at an anchor's positives and negatives, which are otherwise not encoded."""
        return self.loss not in _LOSSES_OF_ANCHORS_ALONE

    def loss_class(self) -> Any:
        return pkgutil.resolve_name(LOSSES.get(self.loss, self.loss))

    def detector_class(self) -> Any:
        return pkgutil.resolve_name(DETECTORS.get(self.detector, self.detector))


NAMED = {
    "msp": Method("ce", "msp", unit_length=False),
    "doc": Method("sigmoid", "doc", unit_length=False),
    "openmax": Method("ce", "openmax", unit_length=False),
    "deepunk": Method("lmcl", "lof"),
    "adb": Method("ce", "adb", unit_length=False),
    "clab": Method("kccl", "adbes"),
}


def _part(kind: str, name: str, registered: dict[str, str]) -> str:
    if _OWN_CLASS.fullmatch(name):
        return name
    if name.lower() not in registered:
        raise unknown_name(kind, name, [*registered, "module:Class"])
    return name.lower()
