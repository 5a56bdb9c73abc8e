"""The papers' tables look like the papers' tables, in a terminal, on a page and in a two-column paper."""

import re
import shutil
import subprocess
import zlib

import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import study
from study.reports.figures import scores
from study.reports.figures.colours import Palette
from study.reports.figures.focus import Focus
from study.reports.formats.writers import as_html
from study.reports.results import Results
from study.tables import lines_asked
from tests.reports.invented import study_of, tuned_runs, whole_main_table
from trainers.settings.methods import NAMED

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
OWN = "mine:Smoothed+mine:Energy"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return whole_main_table(tmp_path_factory.mktemp("whole"), ("held-out", "open-dev"))


def compiled(table, folder, paper="letterpaper"):
    """Put a table into a two-column paper. Return its number of pages, and the size of its smallest letters in pt."""
    source = rf"\documentclass[twocolumn,{paper}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    (folder / "paper.tex").write_text(f"{source}\n{table}\\end{{document}}")
    ended = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, capture_output=True, input=b"")
    log = ended.stdout.decode(errors="replace")
    assert ended.returncode == 0, log[-1000:]
    assert not re.search("Overfull|too large|Font Warning", log), log
    streams = re.findall(rb"stream\n(x.*?)\nendstream", (folder / "paper.pdf").read_bytes(), re.DOTALL)
    pages = [content for content in map(zlib.decompress, streams) if b" Tf " in content]
    sizes = [float(size) for page in pages for size in re.findall(rb"([\d.]+) Tf ", page)]
    # A box that was shrunk has a matrix that scales it.
    scales = [float(scale) for page in pages for scale in re.findall(rb"([\d.]+) 0 0 [\d.]+ \S+ \S+ cm", page)]
    return len(pages), round(min(sizes) * min(scales, default=1) * 72.27 / 72, 2)


@needs_latex
@pytest.mark.parametrize(
    ("options", "paper"),
    [
        ({"published": True}, "letterpaper"),
        ({"published": True}, "a4paper"),
        ({"published": True, "rename": "clab=Energy (ours, v2)"}, "letterpaper"),
        ({"no_spread": True}, "letterpaper"),
    ],
)
def test_the_main_table_fits_one_page_of_a_paper_in_letters_of_7_points(whole, tmp_path, options, paper):
    table = str(study.report(whole, table="main", format="latex", **options))
    assert (table.count(r"\begin{table*}"), table.count(r"\begin{tabular}"), table.count("DeepUnk")) == (1, 1, 6)
    assert table.count("(75.87)") == ("published" in options)
    pages, points = compiled(table, tmp_path, paper)
    assert pages == 1
    assert points >= 7


@needs_latex
def test_the_measure_sees_a_table_that_was_shrunk(whole, tmp_path):
    table = str(study.report(whole, table="main", format="latex"))
    assert compiled(table.replace(r"\else\width\fi", r"\else0.5\width\fi"), tmp_path)[1] == pytest.approx(3.5, abs=0.1)


@needs_latex
def test_a_table_too_long_for_a_page_goes_on_with_whole_blocks(tmp_path):
    folder = whole_main_table(tmp_path / "study", ("held-out", "open-dev"), search_seeds=2)
    table = str(study.report(folder, table="main", format="latex", published=True))
    assert [part.count("CLAB &") - part.count("MSP &") for part in table.split(r"\begin{table*}")[1:]] == [0, 0]
    assert compiled(table, tmp_path) == (2, 7)


def test_the_page_has_all_datasets_side_by_side_and_each_ratio_once(whole):
    page = as_html(study.report(whole, table="main", published=True).tables)
    assert page.count("<table") == 1
    assert re.findall(r'colspan="3"><div>(\w+)', page) == ["BANKING", "OOS", "StackOverflow"]
    assert page.count('rowspan="6">25%, held-out<') == page.count("25%, held-out") == 1


@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_a_dataset_and_a_ratio_are_written_once_and_no_row_is_a_published_one(tmp_path, format):
    runs = tuned_runs("adb", [70, 72]) + tuned_runs("clab", [80, 83]) + tuned_runs("knncl", [60, 61])
    shown = str(study.report(study_of(tmp_path, runs), table="main", published=True, format=format))
    assert (shown.count("BANKING"), len(re.findall(r"25\\?%", shown)), shown.count("published")) == (1, 1, 1)
    assert re.search(r"CLAB.*81\.50.*\(75\.87\)", shown)
    assert "KNNCL" in shown


@pytest.fixture
def three_methods(tmp_path):
    runs = tuned_runs("clab", [80, 70, 75, 85]) + tuned_runs("adb", [70, 61, 65, 74])
    return study_of(tmp_path, runs + tuned_runs("msp", [82, 60, 77, 80]))


@pytest.mark.parametrize("table", [None, "main"])
def test_only_a_significant_score_is_marked_in_the_table_itself(three_methods, table):
    (shown,) = study.report(three_methods, table=table).tables
    marked = [cell.record for row in shown.rows for cell in row.cells if cell.text.endswith("*")]
    assert [(record["method"], record["score"]) for record in marked] == [("adb", "f1_all")]
    assert "A * marks a difference in F1 all from CLAB" in " ".join(shown.notes)
    against_adb = study.report(three_methods, table=table, against="adb", method="adb,clab").tables[0]
    assert {cell.record["method"] for row in against_adb.rows for cell in row.cells if cell.is_significant} == {"clab"}


@pytest.mark.parametrize("table", [None, "main"])
def test_no_spread_leaves_it_only_in_what_programs_read(three_methods, table):
    assert "±" not in str(study.report(three_methods, table=table, no_spread=True, scores="f1_all,f1_by_class"))
    as_csv = [str(study.report(three_methods, table=table, format="csv", no_spread=flag)) for flag in (True, False)]
    assert as_csv[0] == as_csv[1]


def test_a_caption_is_text_and_a_latex_label_is_code(three_methods, refused):
    options = {"table": "main", "caption": "F1 at 25% & more", "rename": "adb=$x_1$"}
    options["latex_label"] = {"clab": r"\textsc{Clab}$^\dagger$", "F1 all": "$F_1$"}
    table = str(study.report(three_methods, format="latex", **options))
    for part in (r"\caption{F1 at 25\% \& more.}", r"& \textsc{Clab}$^\dagger$ &", "& $F_1$ &", r"\$x\_1\$"):
        assert part in table
    assert "encoder bert-base-uncased" in table
    assert "dagger" not in str(study.report(three_methods, **options))
    assert "names no row" in refused(str, study.report(three_methods, format="latex", latex_label="doc=x"))
    assert "--caption is empty" in refused(study.report, three_methods, caption=" ")


def test_a_method_keeps_its_colour_whatever_else_is_drawn(tmp_path):
    runs = []
    for method in ("adb", "ce+kernel", OWN):
        for shots in (2, 4):
            group = {"shots": shots, "group_id": f"{method}{shots}"}
            runs += [run | {"run_id": f"{run['run_id']}{shots}"} for run in tuned_runs(method, [70, 72], **group)]
    study_of(tmp_path, runs)

    def colours(*methods):
        results = Results([tmp_path], methods=methods)
        scores.by_shots(figure := Figure(), Focus(results, results.series, None, Palette(results.all_methods)))
        return [to_hex(bars.lines[0].get_color()) for bars in figure.axes[0].containers]

    assert colours(OWN) == colours()[-1:]
    assert len(set(colours())) == 3
    assert len({to_hex(Palette([OWN]).colour(method)) for method in (*NAMED, OWN)}) == len(NAMED) + 1


@pytest.mark.parametrize(
    ("asked", "labels"),
    [
        ([OWN], {"adb": "ADB", OWN: OWN, "mine:Smoothed+adb": "w/o Energy", "ce+mine:Energy": "w/o Smoothed"}),
        (["ce+mine:Energy"], {"adb": "ADB", "ce+mine:Energy": "ce+mine:Energy", "ce+adb": "w/o Energy"}),
        (["ce+mine:Energy", OWN, "msp"], {"msp": "MSP", OWN: OWN, "ce+mine:Energy": "w/o Smoothed"}),
    ],
)
def test_the_ablation_of_a_users_method_leaves_out_each_part_or_has_the_methods_named(asked, labels):
    assert [(line.method, line.label) for line in lines_asked("ablation", asked)] == list(labels.items())


def test_a_users_ablation_stands_apart_from_clabs_and_from_its_published_scores(tmp_path):
    methods = ["adb", "clab", "kccl+adb", "mine:Smoothed+adbes", "mine:Smoothed+adb", "ce+adbes"]
    study_of(tmp_path, [run for rank, method in enumerate(methods) for run in tuned_runs(method, [70, 72 + rank])])
    of_clab, own = study.report(tmp_path, table="ablation", published=True).tables
    assert [row.labels[1] for row in of_clab.rows] == ["ADB", "CLAB", "w/o ADBES", "w/o KCCL"]
    published = {"ADB": 71.62, "mine:Smoothed+adbes": None, "w/o ADBES": None, "w/o Smoothed": None}
    assert {row.labels[1]: row.cells[0].published for row in own.rows} == published
    named, differences = study.report(tmp_path, table="ablation", method=methods[3], details=True).tables
    assert [row.labels[1] for row in named.rows] == list(published)
    assert differences.title.startswith(f"Difference from {methods[3]}")
