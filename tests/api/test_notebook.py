"""A model's table of bins, its figure and its display."""

import html
import io
import re

import numpy as np
import pandas
import pytest

from binarsity_cli import InputError, fit, load


@pytest.mark.parametrize("name", ["card", "rules", "claims", "labels", "survival"])
def test_the_table_of_bins_is_the_csv_file_without_its_escapes(models, name):
    table = models[name].bins(base="largest")
    written = pandas.read_csv(io.StringIO(models[name].explain("csv", base="largest")))
    assert list(table) == list(written)
    assert np.allclose(table["effect"], written["effect"], rtol=1e-14, atol=1e-15)
    assert {"=cook", "7"} <= set(table["value"]) and "=cook" not in set(written["value"])


def test_curves_and_bars_share_one_scale(models):
    curve, bars = models["card"].plot(["age", "job"]).axes
    assert curve.get_ylim() == bars.get_xlim()


def test_each_label_has_a_dot_for_missing_values(models, loans):
    (axes,) = models["labels"].plot("debt").axes
    effects = models["labels"].contributions(loans)[loans["debt"].isna()].filter(like="effect_debt").iloc[0]
    assert [dots.lines[0].get_ydata()[0] for dots in axes.containers] == pytest.approx(list(effects))
    assert axes.get_xticklabels()[-1].get_text() == "(missing)"


def test_dates_are_marked_at_the_start_of_a_month(models):
    (axes,) = models["card"].plot("day").axes
    dates = pandas.to_datetime(axes.get_xticks(), unit="D")
    assert len(dates) > 1 and dates.is_month_start.all()
    assert [label.get_text() for label in axes.get_xticklabels()] == list(dates.strftime("%Y-%m-%d"))


def test_the_numbers_of_a_table_in_a_report_have_the_same_decimals(models, loans):
    tenths = str(models["card"].evaluate(loans)).split("\n\n")[2].splitlines()[2:]
    assert len({len(cell.partition(".")[2]) for line in tenths for cell in line.split()[2:4]}) == 1


def test_a_curve_passes_through_the_contributions_of_rows(models, loans):
    (axes,) = models["card"].plot("age").axes
    ages, effects = axes.lines[0].get_data()
    drawn = np.interp(loans["age"] + 1e-9, ages, effects)
    assert np.allclose(drawn, models["card"].contributions(loans)["effect_age"])


@pytest.mark.parametrize("name", ["rules", "labels"])
def test_the_figure_has_a_panel_for_each_term_and_a_notebook_can_show_it(models, name):
    figure = models[name].plot()
    assert [axes.get_title() for axes in figure.axes] == list(models[name].bins()["column"].dropna().unique())
    figure.set_dpi(20)
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_column_without_an_effect_cannot_be_drawn(models):
    with pytest.raises(InputError, match=r'`columns`: the model has no effect of "years"'):
        models["card"].plot("years")


def test_a_column_of_0_and_1_reads_as_its_values_in_bins_and_in_rules(loans, tmp_path):
    table = loans.assign(y=loans["fleet"] * (loans["age"] > 50) + 0.1 * loans["rate"], twice=2 * loans["bad"])
    model = fit(table, "y", columns=["age", "fleet", "twice"], interact="age:fleet", bins=8, strength=0.001)
    model.save(tmp_path / "m.json")
    for rules in (model.bins()["rule"], load(tmp_path / "m.json").bins()["rule"]):
        conditions = {part for rule in rules for part in rule.split(" and ") if "fleet" in part}
        assert conditions - {"fleet is missing"} == {"fleet = 0", "fleet = 1"}
        assert any(" and fleet = " in rule for rule in rules) and "twice = 1" not in set(rules)


def test_pages_for_a_committee_leave_the_solvers_words_to_the_summary(loans):
    model = fit(loans, "bad", columns=["age", "job"], max_steps=3, bins=8, folds=2)
    assert "swaps" in model.summary() and "ridge" in model.summary()
    for page in (model.explain("html"), model.evaluate(loans).to_html(), model.explain()):
        assert "not proven" in page and not re.search("swap|ridge|lambda|solver|newton", page)


def test_a_notebook_shows_the_page_in_a_frame_of_its_own(models):
    shown = models["card"]._repr_html_()
    assert html.unescape(shown.split('srcdoc="')[1].split('"')[0]) == models["card"].explain("html")
