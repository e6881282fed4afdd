"""Our versions of the paper's figures."""

import numpy as np
from matplotlib.figure import Figure

from teeter.papers.yan2016.agents import MAX_TRIALS, STEPS, TRACE, Life

SHOWN_STEPS = 1000


def typical_traces(lives: dict[str, list[Life]]) -> dict[str, np.ndarray]:
    """For each recipe, the watched run of the agent whose tilt RMS is the median."""
    traces = {}
    for name, each in lives.items():
        if learned := sorted((life.tilt_rms, index) for index, life in enumerate(each) if life.trace is not None):
            traces[name] = np.asarray(each[learned[len(learned) // 2][1]].trace)[:SHOWN_STEPS]
    return traces


def draw_falls(lives: dict[str, list[Life]], figure: Figure) -> None:
    """An agent that has learned counts as 20,000 steps from then on."""
    curves, shares = figure.subplots(1, 2)
    for name, each in lives.items():
        longest = max(len(life.trial_steps) for life in each)
        steps = [life.trial_steps + [STEPS] * (longest - len(life.trial_steps)) for life in each]
        curves.plot(range(1, longest + 1), np.median(steps, axis=0), label=name, linewidth=1)
        falls = np.sort([life.falls for life in each if life.falls is not None])
        shares.step(
            [0, *falls, MAX_TRIALS], np.r_[0 : len(falls) + 1, len(falls)] / len(each), where="post", label=name
        )
    curves.set(title="Figure 6: the median agent", xlabel="trial", ylabel="steps upright", xscale="log", yscale="log")
    shares.set_xscale("symlog", linthresh=1)
    shares.set(title="Agents that have learned", xlabel="falls", ylabel="share", xlim=(0, MAX_TRIALS))
    figure.legend(*shares.get_legend_handles_labels(), loc="outside right center", fontsize="small")


def draw_states(traces: dict[str, np.ndarray], figure: Figure) -> None:
    labels = {
        "tilt": "tilt, rad",
        "position": "position, m",
        "left_wheel": "left, rad/s",
        "right_wheel": "right, rad/s",
    }
    _draw(traces, labels, figure.subplots(2, 2, sharex=True).T.ravel(), figure)
    figure.suptitle("Figures 2 and 7: states and wheel speeds after learning, from a lean")


def draw_values(traces: dict[str, np.ndarray], figure: Figure) -> None:
    _draw(traces, {"value": "value", "td_error": "TD error"}, figure.subplots(2, sharex=True), figure)
    figure.suptitle("Figures 3 to 5: the value of the action taken, and its error")


def _draw(traces: dict[str, np.ndarray], labels: dict[str, str], panels: np.ndarray, figure: Figure) -> None:
    for (column, label), axes in zip(labels.items(), panels, strict=True):
        for name, trace in traces.items():
            axes.plot(trace[:, TRACE.index(column)], label=name, linewidth=0.7)
        axes.set(ylabel=label)
    figure.supxlabel("step of 10 ms", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
