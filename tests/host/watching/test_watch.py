"""`teeter watch`: its films tell the truth, and reach a GIF or a window."""

import json
from itertools import islice

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from teeter import TeeterError
from teeter.agent.decisions import decisions
from teeter.agent.table import Table
from teeter.cli import app
from teeter.robot.task import STATES
from teeter.watching import bicycle_film, robot_films, showing
from teeter.watching.films import film_for
from teeter.watching.frame import SIZE


def watch(*words):
    return CliRunner().invoke(app, ["watch", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def few_frames(monkeypatch, count):
    """Drawing is most of the work, so the films are shot at fewer frames a second."""
    for module in robot_films, bicycle_film:
        monkeypatch.setattr(module, "FRAMES_A_SECOND", count(4, 20))


def test_a_gif_shows_the_robot_wobble_and_then_stand(tmp_path, few_frames):
    path = tmp_path / "film.gif"
    result = json.loads(watch("kit", "--from-empty", "-o", path, "--json").stdout)
    assert result["falls"] <= 5 and result["curve"][0][1] > 2 and result["sway_deg"] < 1
    with Image.open(path) as gif:
        assert gif.size == SIZE and gif.n_frames > 30 and gif.info["loop"] == 0
    assert path.stat().st_size < 2_000_000


def test_learning_carries_a_load_better_than_the_frozen_twin(trained, few_frames):
    before = trained().read_bytes()
    film = film_for("kit", trained(), False, 0)
    captions = {frame.caption for frame in film.frames()}
    result, _ = film.summary()
    assert len(captions) == 4 and not result["falls"] and result["sway_deg"] < 0.8 * result["frozen_sway_deg"]
    assert trained().read_bytes() == before


@pytest.mark.parametrize("task", ["bicycle", "bicycle-goal"])
def test_the_bicycle_falls_and_then_succeeds(task, few_frames):
    film = film_for(task, None, True, 20_000)  # a seed that learns soon
    captions = [frame.caption for frame in film.frames()]
    result, _ = film.summary()
    assert "empty" in captions[0] and result["succeeded"] and result["trials"] > 1 and result["last_ride_s"] > 350


def test_a_seed_gives_the_same_pictures():
    def picture(seed):
        [frame] = islice(film_for("kit", None, True, seed).frames(), 5, 6)
        return frame.picture().tobytes()

    assert picture(1) == picture(1) != picture(2)


def test_the_policy_map_drives_under_a_lean(trained):
    outputs, values = decisions(Table.load(trained()), STATES, {"tilt": np.array([-0.1, 0.1])})
    assert outputs[0, 0] < -0.1 < 0.1 < outputs[1, 0] and values[:, 0].all()


def test_the_window_gets_every_frame_until_it_is_closed(monkeypatch):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda **options: None)
    film, seen = film_for("kit", None, True, 0), []

    def frames(real=film.frames):
        for frame in real():
            seen.append(np.asarray(pyplot.gca().images[0].get_array()).sum())
            if len(seen) == 4:
                pyplot.close()
            yield frame

    monkeypatch.setattr(film, "frames", frames)
    showing.play(film)
    assert len(seen) == len(set(seen)) == 4
    with pytest.raises(TeeterError, match=r"add -o film\.gif"):
        watch("kit")


def test_bad_requests_are_refused_before_any_work(tmp_path, trained):
    (tmp_path / "holiday.gif").write_bytes(b"GIF89a of somebody's own")
    for words, cause in [
        (["kit", "-o", tmp_path / "film.mp4"], r"must end in \.gif"),
        (["kit", "-o", tmp_path / "holiday.gif"], "--force"),
        (["kit", "--from-empty", "--table", trained()], "not both"),
        (["bicycle", "--table", trained(), "-o", tmp_path / "film.gif"], "trained for kit"),
    ]:
        with pytest.raises(TeeterError, match=cause):
            watch(*words)
    assert [path.name for path in tmp_path.iterdir()] == ["holiday.gif"]
