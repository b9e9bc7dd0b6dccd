import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from binarsity_cli import Model, fit
from binarsity_cli.model.fitted.model import Dropped


class Page(HTMLParser):
    def __init__(self, model):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(model.explain("html"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def lines(self, style):
        found = [own["points"] for _, own in self.elements if "points" in own and own["class"] == style]
        return [np.array(re.split("[ ,]", points), float).reshape(-1, 2) for points in found]


def test_awkward_text_stays_text_and_nothing_is_fetched(build, awkward):
    awkward = [text for text in awkward if text.isprintable()]

    def page(texts):
        terms = [build.levels(name, texts) for name in texts]
        return Page(Model(build.model(*terms, target=texts[2], dropped=[Dropped(texts[2], texts[2])])))

    hostile, harmless = page(awkward), page([f"name {n}" for n in range(len(awkward))])
    assert {tag for tag, _ in hostile.elements} == {tag for tag, _ in harmless.elements}
    assert all(f"{text} = {json.dumps(text, ensure_ascii=False)}" in hostile.texts for text in awkward)
    assert not any("src" in own or own.get("href", "#")[0] != "#" for _, own in hostile.elements)
    assert not re.search(r"url\(|@import", "".join(hostile.texts))


def test_the_step_line_is_drawn_to_scale(build):
    term = build.steps("x", [0, 1, 3, 4.5], has_missing=False)
    (points,) = Page(Model(build.model(term))).lines("step")
    assert np.corrcoef(points[2::2, 0], [0, 1, 3, 4.5])[0, 1] > 0.99999
    assert np.corrcoef(points[::2, 1], term.effects)[0, 1] < -0.99999


@pytest.mark.parametrize("cuts", [[], [5], [-1e308, 0, 1e308], [5e-324, 1e-323], 10.0 ** np.arange(-5, 40)])
@pytest.mark.parametrize("size", [1e-90, 1e90])
def test_any_cuts_and_effects_stay_inside_the_chart(build, cuts, size):
    term = build.steps("x", cuts, specials=tuple(range(-60, -20)))
    term.effects[:] *= size
    points = np.concatenate(Page(Model(build.model(term, family="poisson"))).lines("step"))
    assert ((points > 0) & (points < [560, 232])).all()


def test_the_page_has_the_validation_curve_and_the_dropped_columns():
    x = np.arange(200.0)
    model = fit({"x": x, "same": np.ones(200)}, (x > 80) + np.sin(x * x))
    page = Page(model)
    curve = page.lines("step")[-1]
    assert np.corrcoef(curve[:, 1], np.sqrt(model.to_dict()["validation"]["loss"]))[0, 1] < -0.999
    assert page.texts[page.texts.index("same") + 1] == "constant"


@pytest.mark.parametrize("form", ["html", "table"])
def test_a_fit_that_did_not_converge_says_so(build, form):
    model = build.model()
    assert "did not converge" not in Model(model).explain(form)
    stopped = structs.replace(model.fit, converged=False)
    assert "did not converge" in Model(replace(model, fit=stopped)).explain(form)


def test_control_characters_are_spelt_out(build):
    page = Model(build.model(build.levels("a\x1bb", ["c\u202ed", "e"]), target="f\x07")).explain("html")
    assert page.replace("\n", "").isprintable() and "a\\x1bb" in page


@pytest.mark.parametrize(
    ("command", "kept"), [("explain", ["c", "e"]), ("evaluate", ["a", "d"]), ("drift", ["a", "e"])]
)
def test_a_page_cuts_a_very_long_table_to_its_largest_bins(build, binarsity, monkeypatch, command, kept):
    monkeypatch.setattr("binarsity_cli.model.explain.wording.MOST_LINES", 4)
    monkeypatch.setattr("binarsity_cli.model.explain.wording._LINES_KEPT", 2)
    term = replace(build.levels("x", list("abcde"), has_missing=False), rows=np.array([5.0, 10, 25, 20, 200]))
    Model(build.model(term)).save("m.json")
    Path("rows.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for y, x in enumerate("aaaaaabcdde" * 5)))
    page = binarsity(command, "m.json", *["rows.csv"] * (command != "explain"), "--format", "html").out
    table = page.split("The table shows the 2 of ")[1]
    assert sorted(re.findall(r"<td>x = &#34;(.)&#34;</td>", table)) == kept


@pytest.mark.parametrize("options", [{"strength": 0.3}, {"max_steps": 1}])
def test_the_page_does_not_speak_of_the_solver(options):
    signal, noise = np.random.default_rng(0).normal(size=(2, 200))
    model = fit({"x": signal, "noise": noise, "y": 3.0 * (signal > 0) + noise[::-1] / 10}, "y", **options)
    text = " ".join(Page(model).texts)
    assert "noise" in text and model.columns == ["x"]
    assert not re.search("lambda|lasso|ridge|swap|solver", text)
