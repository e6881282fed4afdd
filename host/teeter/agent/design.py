"""An agent as data: features, subgoals and grids in real units. A subgoal file is this model written as TOML."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from teeter.toml_file import Section
from teeter_firmware.agent.memory import MAX_TRACES
from teeter_firmware.agent.plan import MAX_ACTIONS, MAX_FEATURES, MAX_GRIDS
from teeter_firmware.storage.table_check import MAX_SUBGOALS, MAX_TERMS

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,23}$")]
Share = Annotated[float, Field(ge=0, le=1)]
Reward = Annotated[float, Field(ge=-2, le=2)]


class Learning(Section):
    algorithm: Literal["sarsa", "q"] = "sarsa"
    traces: Literal["replacing", "accumulating"] = "replacing"
    alpha: Share = 0.1
    shared_alpha: Share = 0.0
    shrink: Share = 0.0
    gamma: Share = 0.9
    lambda_: Annotated[Share, Field(alias="lambda")] = 0.5
    epsilon: Share = 0.0
    reach: Annotated[int, Field(ge=0, le=MAX_ACTIONS)] = 0
    trace_limit: Annotated[int, Field(ge=1, le=MAX_TRACES)] = 8
    trace_cut: Annotated[float, Field(ge=1 / 4096, le=1)] = 0.01
    blend: bool = False
    frozen: bool = False  # only `teeter train` changes its cells

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, keys: Any) -> Any:
        """An agent that was paced by `settled` is too rough to learn all the time."""
        if isinstance(keys, dict) and "settled" in keys:
            return {key: value for key, value in keys.items() if key != "settled"} | {"frozen": True}
        return keys


class Feature(Section):
    """A weighted sum of states and earlier features, its size or square, or the norm of its terms. Within 2."""

    kind: Literal["sum", "abs", "square", "norm"] = "sum"
    of: Annotated[dict[str, float], Field(min_length=1, max_length=MAX_TERMS)]
    change: bool = False


class Condition(Section):
    """Holds when low <= value < high."""

    value: str
    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError("a condition needs `low`, `high` or both")
        return self


class Grid(Section):
    rate: Share = 1.0
    sharing: Share = 0.0  # these two are for a smooth action
    typical: Annotated[float, Field(gt=0)] | None = None
    thresholds: Annotated[dict[str, Annotated[list[float], Field(max_length=255)]], Field(max_length=MAX_TERMS)]

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, keys: Any) -> Any:
        """A `correction` grid was left empty by practice, and `smoothing` is no longer done."""
        if not isinstance(keys, dict):
            return keys
        kept = {key: value for key, value in keys.items() if key not in ("correction", "smoothing")}
        return kept | {"rate": 0.0} if keys.get("correction") is True else kept

    @model_validator(mode="after")
    def _rising(self) -> Self:
        for name, edges in self.thresholds.items():
            if any(low >= high for low, high in pairwise(edges)):
                raise ValueError(f"the thresholds of {name} must rise")
        return self


class Subgoal(Section):
    name: Name
    channel: Literal["drive", "turn"] = "drive"
    applies: Condition | None = None
    ends: Condition | None = None
    mirror: str | None = None
    scale: str | None = None  # in place of `actions`, for a smooth action
    actions: Annotated[list[Annotated[float, Field(ge=-1, le=1)]], Field(max_length=MAX_ACTIONS)] = Field(
        default_factory=list
    )
    grids: Annotated[list[Grid], Field(min_length=1, max_length=MAX_GRIDS)]
    weights: Annotated[dict[str, Annotated[float, Field(gt=-8, lt=8)]], Field(max_length=MAX_TERMS)] = Field(
        default_factory=dict
    )
    done_reward: Reward = 0.0
    fail_reward: Reward = 0.0

    @model_validator(mode="after")
    def _symmetric(self) -> Self:
        if self.mirror and self.actions != [-action for action in reversed(self.actions)]:
            raise ValueError("with a mirror, the actions must be symmetric about zero, such as [-1, 0, 1]")
        return self

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        if bool(self.actions) == bool(self.scale):
            raise ValueError("a subgoal needs either a list of `actions` or, for a smooth action, a `scale`")
        if self.actions:
            if any(grid.sharing or grid.typical for grid in self.grids):
                raise ValueError("`sharing` and `typical` are for a smooth action, and this subgoal lists its actions")
            return self
        if self.mirror:
            raise ValueError("a smooth action takes no `mirror`: each of its grids serves both signs of its own value")
        axes = [edges for grid in self.grids for edges in grid.thresholds.values()]
        if any(len(grid.thresholds) != 1 for grid in self.grids) or not all(edges and edges[0] > 0 for edges in axes):
            raise ValueError("with a smooth action, each grid has one axis, whose thresholds are above 0")
        if sum(len(edges) + 1 for edges in axes) > MAX_TRACES:
            raise ValueError(f"with a smooth action, the grids may have {MAX_TRACES} rows in all")
        return self


class Design(Section):
    format: Literal[1] = 1
    learning: Learning = Learning()
    features: Annotated[dict[Name, Feature], Field(max_length=MAX_FEATURES)] = Field(default_factory=dict)
    subgoals: Annotated[list[Subgoal], Field(min_length=1, max_length=MAX_SUBGOALS)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({subgoal.name for subgoal in self.subgoals}) < len(self.subgoals):
            raise ValueError("two subgoals have the same name")
        last = {subgoal.channel: subgoal for subgoal in self.subgoals}
        for subgoal in self.subgoals:
            if subgoal is last[subgoal.channel]:
                if subgoal.applies or subgoal.ends:
                    raise ValueError(f"{subgoal.name} is the last of its channel, so it takes no `applies` or `ends`")
            elif not (subgoal.applies and subgoal.ends):
                raise ValueError(f"{subgoal.name} needs `applies` and `ends`, or the subgoals after it would never run")
            if self.learning.blend and subgoal.actions != sorted(subgoal.actions):
                raise ValueError(f"to be blended, the actions of {subgoal.name} must rise")
            if self.learning.trace_limit * len(subgoal.grids) > MAX_TRACES:
                raise ValueError(f"trace_limit times the number of grids in {subgoal.name} is over {MAX_TRACES}")
        return self

    def last_subgoal(self, channel: str) -> Subgoal:
        """The one that is in charge of a channel when no other is."""
        return [subgoal for subgoal in self.subgoals if subgoal.channel == channel][-1]
