"""Test functions for the tails of an output. `tuning` shaped the method, and `held_out` did not."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Array, Vector
from experiments.integrands import Function, assorted, borehole, genz, ishigami


@dataclass(frozen=True)
class Simulation:
    name: str
    laws: list[str]
    """As typed after `--range NAME=`."""
    function: Function
    kind: str = "smooth"
    """Or "kinked", "discontinuous" or "noisy"."""
    noise: float = 0.0
    """The standard deviation of the normal noise in a run."""

    @property
    def ranges(self) -> list[str]:
        return [f"x{axis + 1}={law}" for axis, law in enumerate(self.laws)]

    def run(self, points: Array, rng: np.random.Generator) -> Vector:
        return rng.normal(self.function(points), self.noise)


def _lognormal(median: float, spread: float) -> str:
    return f"lognorm:s={spread},scale={median}"


def _cube(dim: int) -> list[str]:
    return ["0:1"] * dim


def tuning() -> Iterator[Simulation]:
    kinds = {"continuous": "kinked", "option": "kinked", "discontinuous": "discontinuous"}
    families = [each for dim in (2, 4, 6) for each in genz(dim, np.random.default_rng(dim))]
    for each in (ishigami(), borehole(), *families, *assorted()):
        if each.name != "ball":
            laws = [text.partition("=")[2] for text in each.ranges]
            yield Simulation(each.name, laws, each.function, kinds.get(each.name, "smooth"))

    def sag(x: Array) -> Vector:
        return x[:, 0] * x[:, 1] ** 3 / (3 * x[:, 2]) + x[:, 3]

    def margin(x: Array) -> Vector:
        return x[:, 0] * x[:, 1] - x[:, 2] * x[:, 3]

    def shared_load(x: Array) -> Vector:
        return x[:, 0] / (x[:, 1] * x[:, 2]) + 0.1 * x[:, 3]

    def step(x: Array) -> Vector:
        return x[:, 0] + x[:, 1] ** 2 + 2 * (x[:, 0] + x[:, 2] > 1.5)

    def snap(x: Array) -> Vector:
        return x[:, 0] * x[:, 1] * np.where(x[:, 0] > 1.6, 1.5, 1) + x[:, 2]

    beam = [_lognormal(1000, 0.2), "1.8:2.2", "weibull_min:c=8,scale=400", "normal:0:0.5"]
    yield Simulation("beam", beam, sag)
    yield Simulation("noisy beam", beam, sag, "noisy", 0.3)
    yield Simulation("very noisy beam", beam, sag, "noisy", 1.5)
    laws = ["gumbel_r:loc=5,scale=1", _lognormal(1, 0.3), "gamma:a=20,scale=0.5", "beta:a=5,b=2"]
    yield Simulation("margin", laws, margin)
    laws = ["expon:scale=10", "randint:low=1,high=11", "triang:c=0.3,loc=1,scale=2", "poisson:mu=3"]
    yield Simulation("shared load", laws, shared_load)
    yield Simulation("heavy sum", ["t:df=5", "pareto:b=4.5", _lognormal(1, 0.8)], lambda x: x.sum(axis=1))
    yield Simulation("step", _cube(3), step, "discontinuous")
    yield Simulation("snap", [_lognormal(1, 0.3), "1:2", "normal:0:0.2"], snap, "discontinuous")
    laws = ["normal:0:1"] * 2
    yield Simulation("stairs", laws, lambda x: np.floor(2 * x[:, 0]) + 0.3 * x[:, 1], "discontinuous")
    yield Simulation("floor", _cube(3), lambda x: np.floor(5 * x.sum(axis=1)), "discontinuous")
    yield Simulation("corner", _cube(2), lambda x: 1.0 * (x.sum(axis=1) > 1.8), "discontinuous")


def held_out() -> Iterator[Simulation]:
    """Simple models of engineering and risk, and other draws of Genz's families."""

    def cantilever(x: Array) -> Vector:
        modulus, sideways, down, width, depth = x.T
        return 4e6 / (modulus * width * depth) * np.hypot(down / depth**2, sideways / width**2)

    def flood(x: Array) -> Vector:
        flow, friction, downstream, upstream = x.T
        return downstream + (flow / (300 * friction * np.sqrt((upstream - downstream) / 5000))) ** 0.6

    def oscillator(x: Array) -> Vector:
        mass, stiffness, strength, force, duration = x.T
        return 2 * force / stiffness * np.sin(np.sqrt(stiffness / mass) * duration / 2) - 3 * strength

    def column(x: Array) -> Vector:
        return 4 * x[:, 0] / (1125 * x[:, 2]) + (x[:, 1] / (75 * x[:, 2])) ** 2

    def circuit(x: Array) -> Vector:
        first, second, feedback, collector, emitter, gain = x.T
        base, amplified = 12 * second / (first + second), gain * (emitter + 9)
        mixed = (base + 0.74) * amplified + 11.35 * feedback + 0.74 * feedback * amplified / collector
        return mixed / (amplified + feedback)

    def queue(x: Array) -> Vector:
        return x[:, 1] / (x[:, 0] + 1) + np.sqrt(x[:, 2] + 1) * x[:, 3]

    def claims(x: Array) -> Vector:
        return x[:, 0] * x[:, 1] + x[:, 2]

    def fatigue(x: Array) -> Vector:
        return x[:, 0] ** 3 * x[:, 1] / x[:, 2] + 0.2 * x[:, 0]

    def waves(x: Array) -> Vector:
        return np.sin(x[:, 0]) + x[:, 1] * np.tanh(x[:, 2]) + 0.5 * x[:, 0]

    def branches(x: Array) -> Vector:
        return np.maximum(x[:, 0] + x[:, 1] - 0.1 * (x[:, 0] - x[:, 1]) ** 2, 1.2 * np.abs(x[:, 0] - x[:, 1]))

    def valve(x: Array) -> Vector:
        pressure = x[:, 0] * x[:, 1] + x[:, 2]
        return np.where(pressure > 14, 0.7 * pressure, pressure)

    def penalty(x: Array) -> Vector:
        return x[:, 0] * x[:, 1] + 3 * (x[:, 2] > 1.3)

    def crack(x: Array) -> Vector:
        return x @ np.array([1, 0.7, 0.5, 0.3]) + 0.15 * (x[:, 1] > 0.6)

    def spike(x: Array) -> Vector:
        return x[:, 0] + np.sin(2 * x[:, 1]) + 2 * (x[:, 1] + x[:, 2] > 1.85)

    def normals(*pairs: tuple[float, float]) -> list[str]:
        return [f"normal:{mean}:{deviation}" for mean, deviation in pairs]

    laws = normals((2.9e7, 1.45e6), (500, 100), (1000, 100), (2.5, 0.1), (3.5, 0.1))
    yield Simulation("cantilever", laws, cantilever)
    river = ["gumbel_r:loc=1500,scale=400", "truncnorm:a=-2,b=inf,loc=30,scale=7.5"]
    river += ["triang:c=0.5,loc=49,scale=2", "triang:c=0.5,loc=54,scale=2"]
    yield Simulation("flood", river, flood)
    yield Simulation("noisy flood", river, flood, "noisy", 0.15)
    yield Simulation(
        "oscillator", normals((1, 0.05), (1.1, 0.1), (0.5, 0.05), (1, 0.2), (1, 0.2)), oscillator
    )
    yield Simulation("column", [*normals((2000, 400), (500, 100)), _lognormal(10, 0.1)], column)
    laws = ["50:150", "25:70", "0.5:3", "1.2:2.5", "0.25:1.2", "50:300"]
    yield Simulation("circuit", laws, circuit)
    yield Simulation("noisy circuit", laws, circuit, "noisy", 0.3)
    laws = ["binom:n=8,p=0.6", "gamma:a=3,scale=2", "geom:p=0.25", "beta:a=2,b=3"]
    yield Simulation("queue", laws, queue)
    yield Simulation("claims", ["nbinom:n=5,p=0.5", "fisk:c=6", "genpareto:c=0.15"], claims)
    yield Simulation("fatigue", ["rayleigh:scale=1", _lognormal(1, 0.5), "weibull_min:c=5"], fatigue)
    yield Simulation("waves", ["logistic:scale=0.6", "t:df=6", "laplace:loc=1,scale=0.5"], waves)
    laws = ["randint:low=1,high=9", "poisson:mu=4", "binom:n=5,p=0.3"]
    yield Simulation("counts", laws, lambda x: np.sqrt(x[:, 0]) * x[:, 1] + 0.7 * x[:, 2] ** 2)
    yield Simulation("branches", normals((0, 1), (0, 1)), branches, "kinked")
    laws = [_lognormal(10, 0.15), "0.8:1.2", "gumbel_r:loc=1,scale=0.5"]
    yield Simulation("valve", laws, valve, "discontinuous")
    laws = ["gamma:a=4", "beta:a=4,b=2", "weibull_min:c=2"]
    yield Simulation("penalty", laws, penalty, "discontinuous")
    yield Simulation("crack", _cube(4), crack, "discontinuous")
    yield Simulation("spike", _cube(3), spike, "discontinuous")
    laws = normals((0, 1), (0, 1), (0, 1))
    yield Simulation("failure", laws, lambda x: 1.0 * (x.sum(axis=1) > 4), "discontinuous")
    laws = ["gamma:a=5", "1:3"]
    yield Simulation("trucks", laws, lambda x: np.ceil(x[:, 0] / x[:, 1]), "discontinuous")
    kinds = {"continuous": "kinked", "discontinuous": "discontinuous"}
    for dim in (3, 5):
        for each in genz(dim, np.random.default_rng(100 + dim)):
            yield Simulation(each.name, _cube(dim), each.function, kinds.get(each.name, "smooth"))
