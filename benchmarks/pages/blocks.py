"""`python -m benchmarks.pages.blocks` writes the docs' tables from the committed study.

A page marks a table's place with `<!-- NAME -->` and `<!-- end -->`. NAME is a key of `BLOCKS`.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.pages import paper_tables, score_tables
from study.reports.formats.writers import as_markdown
from study.reports.results import Results
from study.reports.table import Table
from study.tuning import HELD_OUT, OPEN_DEV

ROOT = Path(__file__).parents[2]
PAGES = (ROOT / "README.md", ROOT / "docs/results.md", ROOT / "docs/all-tables.md")
STUDY = ROOT / "docs/results"

_F1S, _PER_SEED = ("f1_all", "f1_unknown", "f1_known"), "auto-per-seed-1-trials"
BLOCKS: dict[str, Callable[[Results], Table]] = {
    "headline": partial(score_tables.headline, recipe=_PER_SEED),
    **{f"tuned {name}": partial(paper_tables.tuned, name=name) for name in ("main", "ablation")},
    "tuned methods": partial(paper_tables.tuned_methods, protocol=HELD_OUT),
    "per seed": partial(score_tables.against_best_published, recipe=_PER_SEED),
    "best": partial(score_tables.against_best_published, recipe="best"),
    "like for like": score_tables.like_for_like,
    "ingredients": score_tables.ingredients,
    "newer methods": score_tables.newer_methods,
    "da-adb": score_tables.da_adb,
    "clinc": score_tables.clinc,
    "main, paper": partial(paper_tables.beside_published, name="main", recipe="paper", scores=_F1S),
    **{
        f"{name}, default": partial(paper_tables.beside_published, name=name, recipe="default", scores=scores)
        for name, scores in {"main": _F1S, "ablation": _F1S, "contrastive": _F1S, "positives": ("f1_all",)}.items()
    },
    **{
        f"{name}, default": partial(paper_tables.accuracies, name=name, recipe="default")
        for name in ("accuracy", "labeled-ratio")
    },
}
for _name, _recipe in {"default": "default", HELD_OUT: f"paper, {HELD_OUT}", OPEN_DEV: f"paper, {OPEN_DEV}"}.items():
    BLOCKS |= {
        f"baselines, {_name}": partial(paper_tables.over_baselines, recipe=_recipe),
        f"claims, {_name}": partial(paper_tables.claims, recipe=_recipe),
        f"verdicts, {_name}": partial(paper_tables.verdicts, recipe=_recipe),
    }


def filled(page: str, results: Results) -> str:
    def block(match: re.Match[str]) -> str:
        lines = as_markdown([BLOCKS[match[1]](results)]).splitlines()
        return "\n".join(
            [f"<!-- {match[1]} -->", *(line for line in lines if line.startswith("|")), "", "<!-- end -->"]
        )

    return re.sub(r"<!-- ([^>]+) -->\n.*?<!-- end -->", block, page, flags=re.DOTALL)


if __name__ == "__main__":
    committed = Results([STUDY])
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8"), committed), encoding="utf-8")
