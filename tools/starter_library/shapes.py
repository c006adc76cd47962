"""The starter heads: their attributes, and the MakeHuman targets that shape them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...solver.arrays import Floats
from .. import makehuman

_ANCESTRIES = {"african": "african", "asian": "asian", "european": "caucasian"}
_AGES = {"child": {"child": 1.0}, "young": {"young": 1.0}, "middle": {"young": 0.5, "old": 0.5}, "old": {"old": 1.0}}
_SEXES = ("female", "male")


@dataclass(frozen=True)
class Shape:
    """A sex of "neutral" and an ancestry of "mixed" are the means of the others."""

    name: str
    age: str
    sex: str
    ancestry: str
    targets: Mapping[str, float] = field(default_factory=dict)  # a * stands for both sides
    style: str = "realistic"

    @property
    def attributes(self) -> dict[str, str]:
        return {"age": self.age, "sex": self.sex, "ancestry": self.ancestry, "style": self.style}

    def body_vertices(self) -> Floats:
        peoples = [theirs for ours, theirs in _ANCESTRIES.items() if self.ancestry in (ours, "mixed")]
        sexes = [sex for sex in _SEXES if self.sex in (sex, "neutral")]
        weights = {
            f"macrodetails/{people}-{sex}-{age}": weight / len(peoples) / len(sexes)
            for people in peoples
            for sex in sexes
            for age, weight in _AGES[self.age].items()
        }
        weights |= {name.replace("*", side): weight for name, weight in self.targets.items() for side in "lr"}
        offsets = [weight * makehuman.target(name) for name, weight in weights.items()]
        return makehuman.body().vertices + np.sum(offsets, 0)


_OVAL, _ROUND, _SQUARE = "head/head-oval", "head/head-round", "head/head-square"
_TRIANGULAR, _HEART = "head/head-triangular", "head/head-invertedtriangular"
_OPEN_EYES, _WIDE_MOUTH = "eyes/*-eye-height2-incr", "mouth/mouth-scale-horiz-incr"
_LARGE_EYES = "eyes/*-eye-scale-incr"
_FULL_LIPS = {"mouth/mouth-upperlip-volume-incr": 0.5, "mouth/mouth-lowerlip-volume-incr": 0.5}
_THIN_LIPS = {"mouth/mouth-upperlip-volume-decr": 0.5, "mouth/mouth-lowerlip-volume-decr": 0.5}

AVERAGE = Shape("average", "young", "neutral", "mixed")
SHAPES = (
    AVERAGE,
    Shape("amara", "young", "female", "african", {_HEART: 0.5, _OPEN_EYES: 0.4, _LARGE_EYES: 0.4, _WIDE_MOUTH: 0.3}),
    Shape("kofi", "young", "male", "african", {_SQUARE: 0.5, _WIDE_MOUTH: 0.5, _LARGE_EYES: 0.3}),
    Shape("mei", "young", "female", "asian", {_ROUND: 0.3, _LARGE_EYES: 0.6, _OPEN_EYES: 0.2, **_FULL_LIPS}),
    Shape("jun", "young", "male", "asian", {_OVAL: 0.3, _LARGE_EYES: 0.6, _WIDE_MOUTH: 0.5}),
    Shape("elsa", "young", "female", "european", {_OPEN_EYES: 0.3}),
    Shape("luca", "young", "male", "european", {_HEART: 0.2, _OPEN_EYES: 0.4}),
    Shape("erik", "young", "male", "european", {_SQUARE: 0.4, _LARGE_EYES: 0.4, _WIDE_MOUTH: 0.6, **_THIN_LIPS}),
    Shape("rosa", "middle", "female", "mixed", {_TRIANGULAR: 0.5, _WIDE_MOUTH: 0.5, _OPEN_EYES: 0.3}),
    Shape("omar", "middle", "male", "mixed", {_HEART: 0.4, "nose/nose-hump-incr": 0.6, _WIDE_MOUTH: 0.7}),
    Shape("nia", "old", "female", "african", {_ROUND: 0.4, _OPEN_EYES: 0.2}),
    Shape("sefu", "old", "male", "african", {_OVAL: 0.5, _WIDE_MOUTH: 0.3}),
    Shape("hana", "old", "female", "asian", {_HEART: 0.3, _LARGE_EYES: 0.6, _WIDE_MOUTH: 0.3}),
    Shape("wei", "old", "male", "asian", {_TRIANGULAR: 0.2, _LARGE_EYES: 0.5, _WIDE_MOUTH: 0.3}),
    Shape("greta", "old", "female", "european", {_SQUARE: 0.4, _WIDE_MOUTH: 0.3, **_THIN_LIPS}),
    Shape("otto", "old", "male", "european", {_ROUND: 0.4, _OPEN_EYES: 0.2, _WIDE_MOUTH: 0.2}),
    Shape("lila", "child", "female", "mixed", {_HEART: 0.2, _OPEN_EYES: 0.4}),
    Shape("theo", "child", "male", "european", {_ROUND: 0.4, _WIDE_MOUTH: 0.3}),
    Shape(
        "pixie",
        "young",
        "female",
        "mixed",
        {
            _HEART: 1.2,
            _LARGE_EYES: 2.0,
            _OPEN_EYES: 0.7,
            "eyes/*-eye-height1-incr": 0.6,
            "eyes/*-eye-height3-incr": 0.6,
            "eyes/*-eye-trans-out": 0.7,
            "nose/nose-scale-horiz-decr": 0.9,
            "nose/nose-scale-vert-decr": 0.7,
            "nose/nose-point-up": 0.6,
            _WIDE_MOUTH: 0.2,
            "chin/chin-height-decr": 0.6,
        },
        "stylised",
    ),
    Shape(
        "brute",
        "middle",
        "male",
        "mixed",
        {
            _SQUARE: 0.6,
            _TRIANGULAR: 0.3,
            _WIDE_MOUTH: 1.5,
            "chin/chin-width-incr": 0.7,
            "chin/chin-height-incr": 0.6,
            "chin/chin-prominent-incr": 0.6,
            "nose/nose-scale-horiz-incr": 1.0,
            "nose/nose-volume-incr": 0.8,
            "forehead/forehead-trans-backward": 0.6,
        },
        "stylised",
    ),
)
