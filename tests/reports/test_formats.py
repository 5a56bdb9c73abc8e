"""Every table in every format, and what the formats must all do."""

import csv
import io
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy import stats
from torch.nn.modules.module import register_module_forward_pre_hook

from study import escaping
from study.reports.figures import draw_figures
from study.reports.formats.writers import FORMATS, as_latex, as_text
from study.reports.report import tables_of
from study.reports.results import Results
from study.reports.table import Cell, Column, Table, TableRow
from study.store.merging import merge
from study.store.writer import open_for_writing
from study.tables import TABLES
from tests.support import TINY, predictions_by_run, run_study, stored, work_here
from trainers.losses import Loss

pytestmark = pytest.mark.slow

HOSTILE = "=1+1 <script>x</script> | **b** \\input{x} 50% $_#& [bold]é中\x1b[2J"


@pytest.fixture(scope="module")
def tabled(tmp_path_factory):
    out, changes = tmp_path_factory.mktemp("tables"), {"encoder.epochs": 1}
    options = ["--dataset", "demo", "--known-ratio", "0.25", "--model", TINY, "--seeds", 2, "--set", "encoder.epochs=1"]
    ended = run_study("run", "--table", "main", *options, "--executor", "process", "--out", out)
    assert ended.returncode == 0, ended.stderr
    assert "DeepUnk" in ended.stdout, ended.stderr
    for name in TABLES:
        work_here(table=name, dataset="demo", known_ratio=0.25, seeds=2, set=changes, out=out)
    return out


@pytest.fixture(scope="module")
def tables_by_name(tabled):
    results = Results([tabled])
    return {name: tables_of(results, name) for name in (*TABLES, None)}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", [*TABLES, None])
def test_every_table_prints_in_every_format(tables_by_name, name, format):
    tables = tables_by_name[name]
    content, cells = FORMATS[format](tables), [cell for table in tables for row in table.rows for cell in row.cells]
    assert all(cell.text != "not run" and "/2)" not in cell.text for cell in cells)
    means = [cell.record["mean"] for cell in cells if cell.record]
    assert len(means) >= max(1, len(TABLES[name].lines) if name else 1)
    if format == "csv":
        assert [float(row["mean"]) for row in csv.DictReader(io.StringIO(content))] == means
    elif format == "json":
        assert [cell["mean"] for table in json.loads(content)["tables"] for cell in table["cells"]] == means
    else:
        assert all(cell.value.split()[0] in content for cell in cells if cell.value)
    if format == "text":
        assert max(map(len, content.splitlines())) <= 80
        assert "…" not in content


def test_methods_that_share_an_encoder_train_it_once(tmp_path, monkeypatch):
    calls = []

    def calls_of_the_loss(method, cache):
        calls.clear()
        monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / cache))
        options = {"dataset": "demo", "known_ratio": 0.25, "seeds": 1, "set": {"encoder.epochs": 1}}
        with register_module_forward_pre_hook(lambda module, _: calls.append(isinstance(module, Loss))):
            work_here(method=method, out=tmp_path / method, **options)
        assert len(stored(tmp_path / method, "runs")) == len(method.split(","))
        return sum(calls)

    once = calls_of_the_loss("msp", "first")
    assert calls_of_the_loss("msp,openmax,adb", "second") == once > 0
    assert calls_of_the_loss("clab,kccl+adb,msp,adb", "third") == 2 * once
    assert calls_of_the_loss("openmax", "first") == 0


def test_methods_that_share_an_encoder_each_store_its_curve(tabled):
    runs = [run for run in stored(tabled, "runs") if (run["seed"], run["labeled_ratio"], run["variant"]) == (0, 1, "")]
    curves = stored(tabled, "curves")
    losses = {
        run["method"]: [c["value"] for c in curves if (c["run_id"], c["name"]) == (run["run_id"], "loss")]
        for run in runs
    }
    assert losses["msp"] == losses["openmax"] == losses["adb"] != losses["clab"] == losses["kccl+adb"]


def test_the_contrastive_lines_take_the_same_steps(tabled):
    sampled = {run["run_id"] for run in stored(tabled, "runs") if run["variant"] and run["seed"] == 0}
    steps = [c["step"] for c in stored(tabled, "curves") if c["run_id"] in sampled and c["name"] == "loss"]
    assert (len(steps), len(set(steps))) == (12, 1)


def test_every_figure_is_drawn_from_what_is_stored(tabled, searched, tmp_path):
    changes = {"encoder.epochs": 1, "boundary.solver": "gradient"}
    work_here(dataset="demo", known_ratio=0.25, method="adb", seeds=1, set=changes, out=tmp_path / "descent")
    descent = Results([tmp_path / "descent"])
    assert len([row for row in stored(tmp_path / "descent", "curves") if row["name"] == "radius/0"]) > 5
    assert "radii" in [picture.name for picture in draw_figures(descent, descent.series)]
    page, figures = tmp_path / "page.html", tmp_path / "figures"
    ended = run_study("report", tabled, searched.folder, "--output", page, "--figures", figures)
    assert ended.returncode == 0, ended.stderr
    assert len(list(figures.glob("*.png"))) == len(list(figures.glob("*.pdf"))) == 12
    assert page.read_text().count('src="data:image/png') == page.read_text().count("src=") == 12


def test_confusions_are_of_the_methods_asked_about(tabled):
    results = Results([tabled], methods=["openmax", "doc"])
    (picture,) = draw_figures(results, results.series, only="confusions")
    assert picture.caption.startswith("The most confused intents of OpenMax; DOC,")


def test_a_merged_study_has_one_file_a_table_and_the_same_report(tabled, searched, tmp_path, refused):
    folders = [tabled, searched.folder, shutil.copytree(searched.folder, tmp_path / "twin")]
    for name, scores_only in (("all", False), ("scores", True)):
        merge(folders, tmp_path / name, scores_only)
        assert as_text(tables_of(Results([tmp_path / name]), None)) == as_text(tables_of(Results(folders[:2]), None))
    assert [len(list((tmp_path / "all" / t).iterdir())) for t in ("runs", "trials", "predictions", "curves")] == [1] * 4
    assert len(stored(tmp_path / "all", "predictions")) == sum(len(stored(f, "predictions")) for f in folders[:2])
    assert {p.name for p in (tmp_path / "scores").glob("[!.]*")} == {
        "study.json",
        "runs",
        "trials",
        "winners",
        "recipes",
    }
    merge([searched.folder], tmp_path / "one")
    assert predictions_by_run(tmp_path / "one") == predictions_by_run(searched.folder)
    assert "not empty" in refused(merge, folders, tmp_path / "all")
    scores = Results([tmp_path / "scores"])
    assert {p.name for p in draw_figures(scores, scores.series)} >= {"labeled-ratio", "search-history"}


def invented(folder, series):
    """A study from {(method, group): scores by seed}, to pin the arithmetic."""
    with open_for_writing(folder) as store:
        for (method, group), scores in series.items():
            store.manifest["groups"][group] = {"seeds": 4, "recipe": {"base": "default"}}
            for seed, value in enumerate(scores):
                run = {
                    "dataset": "banking",
                    "known_ratio": 0.25,
                    "labeled_ratio": 1.0,
                    "recipe": "default",
                    "variant": "",
                }
                run |= {
                    "run_id": f"{group}{seed}",
                    "group_id": group,
                    "method": method,
                    "seed": seed,
                    "model": "a/mini",
                }
                store.write(
                    "runs",
                    run["run_id"],
                    [run | dict.fromkeys(("accuracy", "f1_all", "f1_unknown", "f1_known"), value)],
                )
        store.save_manifest()
    return Results([folder])


def test_means_bold_published_rows_and_paired_differences(tmp_path):
    clab, adb, msp = [80, 70, 75, 85], [78, 68.5, 72.5, 83], [82, 60, 77]
    results = invented(tmp_path, {("clab", "c"): clab, ("adb", "a"): adb, ("msp", "m"): msp})
    scores, comparison = tables_of(results, "main", published=True)
    cells = {row.labels[1]: row.cells[0] for row in scores.rows}
    assert (cells["CLAB"].text, cells["CLAB"].bold, cells["ADB"].bold) == ("77.50 ± 6.45 (75.87)", True, False)
    assert list(cells) == [line.label for line in TABLES["main"].lines]
    assert "difference" not in {record["kind"] for record in scores.records()}
    assert (cells["MSP"].text, cells["DOC"].text) == ("73.00 ± 11.53 (3/4) (50.09)", "not run (58.03)")
    assert cells["ADB"].text == "75.50 ± 6.34* (71.62)"
    records = {record["method"]: record for record in comparison.records()}
    assert records["adb"]["p_holm"] == pytest.approx(2 * stats.ttest_rel(adb, clab).pvalue)
    assert records["msp"]["mean"] == pytest.approx(np.mean(msp) - np.mean(clab[:3]))
    assert (records["adb"]["significant"], records["msp"]["significant"]) == (True, False)
    overview = as_text(tables_of(results, None))
    assert all(part in overview for part in ("75.87", "71.62", "BERT-base", "mini", "over 4 seeds"))


def test_runs_with_different_settings_are_never_averaged(tmp_path):
    results = invented(tmp_path, {("clab", "one"): [80, 82], ("clab", "two"): [60, 62]})
    for name in ("main", None):
        records = [record for table in tables_of(results, name) for record in table.records()]
        assert sorted(r["mean"] for r in records if (r["kind"], r["score"]) == ("measured", "f1_all")) == [61, 81]


def hostile_table():
    cell = Cell("1.00", {"kind": "measured", "dataset": HOSTILE, "mean": -1.0})
    return Table(
        HOSTILE,
        ("Name",),
        [Column(HOSTILE, "F1")],
        [TableRow((text,), [cell]) for text in (HOSTILE, "[x]", "*")],
        [HOSTILE],
    )


@pytest.mark.parametrize(
    ("format", "wanted", "unwanted"),
    [
        ("text", "[bold]é中\\x1b[2J", "\x1b"),
        ("markdown", "\\| \\*\\*b\\*\\*", "<script>"),
        ("latex", "\\textbackslash{}input\\{x\\} 50\\%", "\\input"),
        ("csv", ",'=1+1", "'-1.0"),
        ("json", "\\u001b", "\x1b"),
        ("html", "&lt;script&gt;", "<script>"),
    ],
)
def test_users_text_stays_text(format, wanted, unwanted):
    content = FORMATS[format]([hostile_table()])
    assert wanted in content
    assert unwanted not in content


def test_markdown_leaves_plain_names_alone():
    assert escaping.markdown("card_lost (all-MiniLM) +1.5") == "card_lost (all-MiniLM) +1.5"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(tabled, tmp_path):
    results = Results([tabled])
    parts = [as_latex(tables_of(results, name)) for name in TABLES] + [as_latex([hostile_table()])]
    body = "\\clearpage\n".join(parts)
    paper = "\\documentclass{article}%s\\begin{document}\n%s\\end{document}"
    alone = as_latex(tables_of(results, None, scores=["auroc", "f1_by_class"]))
    assert len(labels := re.findall(r"\\label\{(.*)\}", alone)) == len(set(labels)) == alone.count("\\caption")
    for source in (alone, paper % ("\\usepackage{booktabs,graphicx}", body), paper % ("", body)):
        (tmp_path / "tables.tex").write_text(source)
        command = ["pdflatex", "-halt-on-error", "tables.tex"]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, input=b"")
        assert ended.returncode == 0, ended.stdout[-1000:]
