"""`study discover --all --groups 77` on the test texts of BANKING, with a frozen all-mpnet-base-v2."""

from collections.abc import Iterator
from pathlib import Path

from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

import study
from study.analysis.discovery import discover
from study.data.dataset import texts_of
from study.data.loading import load_dataset


def measure(scratch: Path) -> Iterator[str]:
    demo, rows = Path(study.__file__).parent / "data/demo.csv", load_dataset("banking").test
    model = study.export(
        study.run(demo, recipe="best", seeds=1, out=scratch / "study", executor="process"), scratch / "model"
    )
    of_text = {text: group.number for group in discover(model, texts_of(rows), 77, True) for text in group.texts}
    labels, groups = [row.label for row in rows], [of_text[row.text] for row in rows]
    counts = contingency_matrix(labels, groups)
    nmi, ari = (100 * score(labels, groups) for score in (normalized_mutual_info_score, adjusted_rand_score))
    yield f"NMI {nmi:.1f}, ARI {ari:.1f}, accuracy {100 * counts[linear_sum_assignment(-counts)].sum() / len(rows):.1f}"
