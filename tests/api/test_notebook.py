"""A model's table of bins, its figure and its display."""

import html
import io

import numpy as np
import pandas
import pytest

from binarsity_cli import InputError


@pytest.mark.parametrize("name", ["card", "rules", "claims", "labels", "survival"])
def test_the_table_of_bins_is_the_csv_file_without_its_escapes(models, name):
    table = models[name].bins(base="largest")
    written = pandas.read_csv(io.StringIO(models[name].explain("csv", base="largest")))
    assert list(table) == list(written)
    assert np.allclose(table["effect"], written["effect"], rtol=1e-14, atol=1e-15)
    assert {"=cook", "7"} <= set(table["value"]) and "=cook" not in set(written["value"])


def test_a_curve_passes_through_the_contributions_of_rows(models, loans):
    (axes,) = models["card"].plot("age").axes
    ages, effects = axes.lines[0].get_data()
    drawn = np.interp(loans["age"] + 0.01, ages, effects)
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


def test_a_notebook_shows_the_page_in_a_frame_of_its_own(models):
    shown = models["card"]._repr_html_()
    assert html.unescape(shown.split('srcdoc="')[1].split('"')[0]) == models["card"].explain("html")
