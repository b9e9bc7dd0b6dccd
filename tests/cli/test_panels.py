import json
from pathlib import Path

import numpy as np
import pytest
from pyarrow import csv, parquet
from scipy import sparse
from scipy.io import savemat

from tests.subset import naive

DATA = naive.factors_and_noise(30, 5, 2, 0.3).round(2)
NAMES = ["a", "größe", "c, d", "$e$", "f"]
SAVED = Path(__file__).parent.parent / "saved"


def write(path, names, rows):
    lines = [";".join(names), *(";".join(map(str, row)).replace(".", ",").replace("nan", "") for row in rows)]
    Path(path).write_text("\n".join([*lines, ""]), encoding="utf-8")


def numbers(path):
    return np.array(list(csv.read_csv(path).to_pydict().values())).T


def report():
    return json.loads(Path("out/report.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture
def select(binarsity, monkeypatch):
    for name in ("plot_selection", "plot_curve"):
        monkeypatch.setattr(f"binarsity_cli.subset.report.documents.{name}", lambda *_: None)
    write("data.csv", ["label", *NAMES], [[f"row{number}", *row] for number, row in enumerate(DATA)])
    np.save("data.npy", DATA)
    return lambda line, *more, status=0: binarsity("select-columns", *line.split(), *more, status=status)


def test_a_panel_rebuilds_every_column_as_its_file_describes(select, binarsity):
    select("data.csv -k 2 --standardize -o out --reduced few.csv --keep label")
    binarsity("reconstruct", "out/panel.json", "few.csv", "--keep", "label", "-o", "all.parquet")
    rebuilt, panel = parquet.read_table("all.parquet"), json.loads(Path("out/panel.json").read_text("utf-8"))
    assert rebuilt.column_names == ["label", *NAMES] and rebuilt["label"][29].as_py() == "row29"
    chosen = [NAMES.index(column["name"]) for column in panel["chosen"]]
    scaled = ((DATA - DATA.mean(axis=0)) / DATA.std(axis=0))[:, chosen]
    for index, column in enumerate(panel["columns"]):
        values = rebuilt[column["name"]].to_numpy()
        assert values == pytest.approx(column["mean"] + column["scale"] * scaled @ column["weights"])
        assert (
            (values.tolist() == DATA[:, index].tolist())
            == (index in chosen)
            == (not column["expected_error"])
        )


def test_a_panel_has_an_intercept_although_the_ratios_are_of_the_matrix_as_given(select, binarsity):
    data = 100 + np.random.default_rng(0).standard_normal((500, 4))
    np.save("far.npy", data)
    summary, found = select("far.npy -k 1 -o out").err, report()
    assert f"explain {naive.share(data, found['indices']):.1%} of the variance" in summary
    assert found["frobenius_ratio"] == pytest.approx(naive.ratios(data, found["indices"], 1)[0])
    binarsity("reconstruct", "out", "far.npy", "-o", "all.csv")
    assert np.mean((numbers("all.csv") - data) ** 2) == pytest.approx(0.75, abs=0.05)


def test_no_output_names_a_folder(select):
    here = Path.cwd()
    Path("never.txt").write_text("a\n")
    select(
        "-k 2",
        here / "data.csv",
        "--forbid",
        here / "never.txt",
        "--reduced",
        here / "few.csv",
        "-o",
        here / "out",
    )
    assert not [path.name for path in Path("out").iterdir() if str(here) in path.read_text("utf-8")]


def test_only_an_exact_panel_is_said_to_explain_everything(select):
    for noise in (0.01, 0):
        np.save("close.npy", naive.factors_and_noise(30, 5, 2, noise))
        assert ("explain 100.0%" in select("close.npy -k 2").err) == (noise == 0)


def test_constant_columns_are_said_to_have_nothing_to_explain(select):
    np.save("flat.npy", np.tile([1.0, 2, 3], (9, 1)))
    assert "no variance to explain" in select("flat.npy -k 1 -o out").err and report()["explained"] is None
    assert "nothing to explain" in select("flat.npy --explained 0.5", status=2).err


def test_a_code_for_no_value_is_named_with_flags_that_remove_it(select, binarsity):
    generator = np.random.default_rng(0)
    sensors = generator.normal(20, 1, (500, 4)).round(2)
    sensors[::25] = -200
    write("sensors.csv", "abcd", sensors)
    warning = select("sensors.csv -k 1 --center -o coded -q").err
    assert '-200 in "a", "b", "c", "d"' in warning and "--missing=-200 --impute mean" in warning
    assert "--missing=-200," in binarsity("reconstruct", "coded", "sensors.csv").err
    assert not select("sensors.csv -k 1 --center --missing=-200 --impute mean -o out -q").err
    assert report()["explained"] == pytest.approx(0.25, abs=0.03)
    binarsity("reconstruct", "out", "sensors.csv", "-o", "all.csv")
    assert numbers("all.csv")[0] == pytest.approx([20] * 4, abs=0.2)


def test_rows_with_gaps_are_rebuilt_with_one_warning(select, binarsity):
    select("data.csv -k 2 --center --include a,f -o out")
    write("new.csv", ["F", "a"], [[1.5, 2.5], [np.nan, 2.5], [np.nan, np.nan]])
    warning = binarsity("reconstruct", "out", "new.csv", "-o", "all.csv", "-q").err
    assert "2 of 3 rows" in warning and "the means: 1." in warning
    rebuilt = numbers("all.csv")
    assert rebuilt[0, [4, 0]].tolist() == [1.5, 2.5] and rebuilt[2] == pytest.approx(DATA.mean(axis=0))
    assert rebuilt[1, 0] == 2.5 and np.isfinite(rebuilt).all()


def test_a_matrix_is_read_whole_or_as_the_chosen_columns_and_never_guessed(select, binarsity):
    select("data.npy -k 2 --include x0,x2 -o out")
    sparse.save_npz("few.npz", sparse.csr_array(DATA[:, [0, 2]]))
    np.save("some.npy", DATA[:, :3])
    assert binarsity("reconstruct", "out", "few.npz").out == binarsity("reconstruct", "out", "data.npy").out
    assert "cannot tell" in binarsity("reconstruct", "out", "some.npy", status=2).err


def test_the_saved_panel_still_rebuilds_its_rows(binarsity):
    expected = csv.read_csv(SAVED / "panel-v1.csv")
    binarsity("reconstruct", SAVED / "panel-v1.json", SAVED / "panel-rows.csv", "-o", "all.csv")
    assert csv.read_csv("all.csv").column_names == expected.column_names
    assert numbers("all.csv") == pytest.approx(numbers(SAVED / "panel-v1.csv"), rel=1e-10)


def test_a_saved_panel_without_an_intercept_is_still_rebuilt_without_one(binarsity):
    panel = json.loads((SAVED / "panel-v1.json").read_text("utf-8")) | {"centered": False}
    Path("panel.json").write_text(json.dumps(panel))
    Path("row.csv").write_text("outlet,flow,pressure\n35,1200,4\n")
    binarsity("reconstruct", "panel.json", "row.csv", "-o", "all.csv")
    scales = np.array([column["scale"] for column in panel["columns"]])
    weights = np.array([column["weights"] for column in panel["columns"]])
    assert numbers("all.csv")[0] == pytest.approx(scales * (weights @ ([35, 1200, 4] / scales[1:4])))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda panel: panel.update(format_version=2), "newer"),
        (lambda panel: panel.update(format="binarsity-model"), "not a panel file"),
        (lambda panel: panel["columns"][1]["weights"].pop(), "a weight for each"),
        (lambda panel: panel["columns"][1].update(scale=0), "columns[1].scale"),
        (lambda panel: panel["columns"].append(panel["columns"][0]), "must not repeat"),
        (lambda panel: panel["chosen"][0].update(name="other"), "one of the columns"),
        (lambda panel: panel["gram"].pop(), "gram"),
    ],
)
def test_a_damaged_panel_is_refused(binarsity, damage, message):
    panel = json.loads((SAVED / "panel-v1.json").read_text("utf-8"))
    damage(panel)
    Path("panel.json").write_text(json.dumps(panel))
    assert message in binarsity("reconstruct", "panel.json", SAVED / "panel-rows.csv", status=2).err


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("a,b\n1,2\n", [], 'no column "f"'),
        ("a,f\n1,2\n3,soon\n", [], 'line 3, column "f"'),
        ("a,f\n1,2\n", ["--keep", "a"], "writes"),
    ],
)
def test_bad_rows_leave_no_output(select, binarsity, text, flags, message):
    select("data.csv -k 2 --include a,f -o out")
    Path("new.csv").write_text(text)
    assert message in binarsity("reconstruct", "out", "new.csv", "-o", "all.csv", *flags, status=2).err
    assert not Path("all.csv").exists()


def test_a_list_of_sizes_gives_a_curve_and_keeps_the_largest(binarsity, monkeypatch):
    monkeypatch.setattr("binarsity_cli.subset.report.documents.plot_selection", lambda *_: None)
    np.save("data.npy", DATA)
    Path("run.toml").write_text("k = [3, 1, 2]\ncenter = true\n")
    summary = binarsity("select-columns", "data.npy", "--config", "run.toml", "-o", "out").err
    found = report()
    assert [point["k"] for point in found["curve"]] == found["provenance"]["options"]["k"] == [1, 2, 3]
    assert len(found["columns"]) == len(found["contributions"]) == 3 and found["folds"] == 5
    centered = DATA - DATA.mean(axis=0)
    share = 1 - naive.error(centered, found["indices"]) / np.sum(centered**2)
    assert found["explained"] == found["curve"][-1]["explained"] == pytest.approx(share)
    assert (
        f"{share:.1%} of the variance" in summary
        and f"{found['curve'][0]['held_out_unmeasured_explained']:.1%}" in summary
    )
    assert Path("out/curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_size_on_the_command_line_overrides_either_kind_in_a_config_file(select):
    Path("k.toml").write_text("k = 4\n")
    Path("share.toml").write_text("explained = 0.1\n")
    assert len(select("data.npy --config k.toml --explained 0.1").out.split()) == 1
    assert len(select("data.npy --config share.toml -k 4").out.split()) == 4


def test_constraints_come_from_lists_and_files_and_void_the_bounds(select):
    Path("never.txt").write_text("größe\r\nc, d\r\n\r\nlabel\r\n", encoding="utf-8-sig")
    Path("a").write_text("f\n")
    select("data.csv -k 3 --include a --forbid never.txt -o out")
    found = report()
    assert found["columns"] == ["a", "$e$", "f"] and found["bounds"] == [] and "curve" not in found
    assert found["explained"] == pytest.approx(naive.share(DATA, [0, 3, 4]))
    assert select("data.csv --explained 0.1 --include a,f").out.split() == ["a", "f"]


@pytest.mark.parametrize("flag", ["--quiet", "--center", "--standardize"])
def test_rows_are_chosen_as_columns_of_the_prepared_transpose(select, flag):
    prepared = DATA - DATA.mean(axis=0) * (flag != "--quiet")
    np.save("turned.npy", (prepared / (DATA.std(axis=0) if flag == "--standardize" else 1)).T)
    expected = [int(name[1:]) for name in select("turned.npy -k 3 --include x7").out.split()]
    select("data.csv -k 1,3 --axis rows --include 7 -o out --reduced few.csv --keep label", flag)
    assert report()["indices"] == expected == list(map(int, Path("out/rows.txt").read_text().split()))
    assert report()["rows"] == 30 and not Path("out/panel.json").exists()
    assert csv.read_csv("few.csv")["label"].to_pylist() == [f"row{index}" for index in expected]


@pytest.mark.parametrize(
    ("name", "labels", "first"),
    [
        ("data.mat", np.arange(30)[:, None], 0),
        ("data.mat", np.array(["no", "yes"] * 15), "no"),
        ("data.mat", np.array(["no", "yes"] * 15, object), "no"),
        ("data.npz", np.array([b"no", b"yes"] * 15), "no"),
    ],
)
def test_the_labels_of_a_matrix_file_can_be_kept(select, name, labels, first):
    np.savez(name, X=DATA, Y=labels) if name.endswith("npz") else savemat(name, {"X": DATA, "Y": labels})
    chosen = select(f"{name} -k 2 --reduced few.csv --keep y").out.split()
    few = csv.read_csv("few.csv").to_pydict()
    assert list(few) == [*chosen, "Y"] and few["Y"][0] == first and len(few["Y"]) == 30
    error = select(f"{name} -k 2 --reduced few.csv --keep Label", status=2).err
    assert 'no column "Label"' in error and 'also has "Y"' in error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "how many"),
        ("-k 2 --explained 0.5", "both set the size"),
        ("-k 2,x", "whole number"),
        ("-k 0,2", "from 1 up"),
        ("-k 2,6", "rank 5"),
        ("--explained 90", "0.9 for 90%"),
        ("--explained nan", "--explained"),
        ("--explained 1 --forbid a", "out of reach"),
        ("-k 2 --folds 1", "from 2"),
        ("-k 2 --folds 31", "there are 30"),
        ("-k 1,2 --method uniform --samples 3", "single -k"),
        ("-k 2 --include a --method dpp", "dpp-swap or greedy"),
        ("-k 1,3 --include a,f", "more than k = 1"),
        ("-k 2 --include a --forbid a", "both name"),
        ("-k 2 --include label", "cannot be chosen"),
        ("-k 2 --include a --exclude a", "cannot be chosen"),
        ("-k 2 --include absent.txt", '"absent.txt" for --include'),
        ("-k 4 --forbid a,f", "have rank 3"),
        ("-k 2 --axis rows --folds 3", "--axis rows"),
        ("-k 2 --axis rows --include a", "not a row"),
        ("-k 2 --axis rows --forbid 30", "0 to 29"),
    ],
)
def test_what_cannot_work_is_refused_and_writes_nothing(select, flags, message):
    assert message in select(f"data.csv {flags} -o out", status=2).err and not Path("out").exists()


def test_a_panel_for_a_target_writes_its_columns_and_the_target(select, binarsity):
    summary = select("data.csv -k 2 --target F --search-steps 0 -o out").err
    found = report()
    assert 'to predict "f"' in summary and "f" not in found["columns"]
    assert found["frobenius_ratio"] is None and found["folds"] == 5
    binarsity("reconstruct", "out", "data.csv", "--errors", "-o", "new.csv")
    written = csv.read_csv("new.csv").to_pydict()
    assert list(written) == [*found["columns"], "f", "error_f"]
    assert set(written["error_f"]) == {found["targets"][0]["expected_error"]}


@pytest.mark.parametrize(
    "costs",
    [
        'column,cost\na,1\ngröße,2.5\n"c, d",3\n$e$,9\nf,1\n',
        "A;1\nGRÖSSE;2,5\nc, d;3\n\n$e$;9\nf;1\nunused;4\n",
        'a,£1\ngröße,£2.5\n"c, d",£3\n$e$,£9\nf,£1\n',
        'vendor,sensor,Price (USD)\nx,a,1\nx,größe,2.5\ny,"c, d",3\ny,$e$,9\ny,f,1\n',
        ',sensor,Cost,note\n0,a,1,x\n1,größe,2.5,x\n2,"c, d",3,x\n3,$e$,9,x\n4,f,1,x\n',
    ],
)
def test_costs_are_read_as_people_save_them(select, costs):
    Path("costs.csv").write_text(costs, encoding="utf-8")
    assert "warning" not in select("data.csv --costs costs.csv --budget 7.5 --center -o out").err
    assert (report()["columns"], report()["cost"]) == (["a", "größe", "c, d", "f"], 7.5)


@pytest.mark.parametrize(
    ("costs", "flags", "message"),
    [
        ("x0,1\nx1,1\nx2,\nx3,1", "--budget 2", 'no cost for "x2", "x4"'),
        ("x0,3\nx1,2\nx2,3\nx3,3\nx4,3", "--budget 1.5", 'below every cost: the least is 2, of "x1"'),
        ("x0,3\nx1,2\nx2,3\nx3,3\nx4,3", "--budget 4 --include x0,x1", "less than the 5"),
        ("x0,-1\nx1,2\nx2,3\nx3,3\nx4,3", "--budget 4", 'the cost of "x0" is -1'),
        ("x0,1\nx0,2", "--budget 4", '"x0" has two costs'),
        ("x0,low", "--budget 4", "not numbers"),
        ("x0,1", "--budget 4 -k 2", "-k and --budget both"),
        ("x0,1", "-k 2", "--costs and --budget go together"),
        ("x0,1", "--budget 4 --method dpp", "--budget does not go with"),
    ],
)
def test_costs_that_buy_no_panel_are_refused(select, costs, flags, message):
    Path("costs.csv").write_text(f"column,cost\n{costs}\n")
    assert message in select(f"data.npy --costs costs.csv {flags} -o out", status=2).err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target label", '"label" cannot be predicted'),
        ("--target a --include a", "--include and --target both"),
        ("--target a --norm spectral", "--target does not go with"),
        ("--target a --axis rows", "--axis rows makes none"),
        ("--time label", "text, not times"),
        ("--group label --time a,f", "it names 2 columns"),
    ],
)
def test_a_target_or_folds_that_cannot_be_used_are_refused(select, flags, message):
    assert message in select(f"data.csv -k 2 {flags}", status=2).err


def test_a_label_of_a_matrix_file_groups_the_folds_as_a_tables_column_does(select):
    groups = np.arange(30) // 10
    savemat("data.mat", {"X": DATA, "Y": groups[:, None]})
    write("grouped.csv", [*"abcde", "y"], np.column_stack([DATA, groups]))
    curves = []
    for line in ("data.mat --group Y", "grouped.csv --group y"):
        assert "3 folds instead of 5" in select(f"{line} -k 2 -o out").err
        curves += report()["curve"]
    assert curves[0] == pytest.approx(curves[1])


def test_the_summary_tells_of_the_other_columns_in_figures_that_differ_and_has_no_table_of_one_row(select):
    data = naive.factors_and_noise(60, 6, 2, 1e-3)
    np.save("close.npy", data)
    summary = select("close.npy -k 2 --center --folds 3 -o out").err
    others = np.delete(np.arange(6), report()["indices"])
    misses = naive.residual(data - data.mean(axis=0), report()["indices"])[:, others]
    shown = float(summary.split("They explain ")[1].split("%")[0])
    assert 1 - shown / 100 == pytest.approx(np.mean(misses**2) / data[:, others].var(axis=0).mean(), rel=0.05)
    assert f"error is {np.sqrt(np.mean(misses**2)):#.3g}" in summary
    assert summary.count("\n---") == 1 and " 0.00%" not in summary
