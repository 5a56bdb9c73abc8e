"""The stored format. docs/format.md explains each column; none may be removed or change its meaning."""

import pyarrow as pa

FORMAT = 2

_TEXT = pa.string()
_REAL = pa.float64()
_WHOLE = pa.int64()

_RUN_IDENTITY = {
    "run_id": _TEXT,
    "dataset": _TEXT,
    "known_ratio": _REAL,
    "labeled_ratio": _REAL,
    "method": _TEXT,
    "recipe": _TEXT,
    "variant": _TEXT,
    "model": _TEXT,
    "seed": _WHOLE,
    "group_id": _TEXT,
    "own_data": pa.bool_(),
    "data_digest": _TEXT,
    "model_digest": _TEXT,
    "params": _TEXT,
    "settings": _TEXT,
    "search_id": _TEXT,
}

_SEARCH_IDENTITY = {
    "search_id": _TEXT,
    "dataset": _TEXT,
    "known_ratio": _REAL,
    "method": _TEXT,
    "space": _TEXT,
    "seed": _WHOLE,
    "metric": _TEXT,
    "open_share": _REAL,
}

_SEARCHED_ROWS = {"labeled_ratio": _REAL, "shots": _WHOLE}
_SEARCH_OPTIONS = {"revision": _TEXT, "jointly": _TEXT, "max_predict_ms": _REAL}
_TUNING = {"tuned_on": _TEXT, "search_seed": _WHOLE}
_ALGORITHM = {"sampler": _TEXT, "pruner": _TEXT, "cores": _WHOLE}

SCHEMAS = {
    "runs": pa.schema(
        _RUN_IDENTITY
        | {
            "known_classes": pa.list_(_TEXT),
            "accuracy": _REAL,
            "f1_all": _REAL,
            "f1_unknown": _REAL,
            "f1_known": _REAL,
            "seconds": _REAL,
            "busy_seconds": _REAL,
            "node": _TEXT,
            "device": _TEXT,
            "gpu": _TEXT,
            "precision": _TEXT,
            "threads": _WHOLE,
            "ranks": _WHOLE,
            "versions": _TEXT,
            "cross_validated": pa.bool_(),
            "auroc": _REAL,
            "aupr": _REAL,
            "fpr95": _REAL,
            "in_scope_accuracy": _REAL,
            "oos_recall": _REAL,
            "f1_by_class": pa.list_(_REAL),
            "shots": _WHOLE,
        }
        | _TUNING
        | {"processor": _TEXT}
    ),
    "failures": pa.schema(_RUN_IDENTITY | {"reason": _TEXT, "shots": _WHOLE} | _TUNING),
    "predictions": pa.schema(
        {
            "run_id": _TEXT,
            "row": _WHOLE,
            "label": _TEXT,
            "predicted": _TEXT,
            "nearest": _TEXT,
            "distance": _REAL,
            "score": _REAL,
        }
    ),
    "trials": pa.schema(
        _SEARCH_IDENTITY
        | {
            "number": _WHOLE,
            "state": _TEXT,
            "params": _TEXT,
            "proposal": _TEXT,
            "value": _REAL,
            "running_values": pa.list_(_REAL),
            "reason": _TEXT,
            "seconds": _REAL,
            "busy_seconds": _REAL,
            "node": _TEXT,
            "rankings": pa.list_(_REAL),
            "boundary": _TEXT,
            "boundary_effects": _TEXT,
            "start_params": _TEXT,
            "fold_seconds": _REAL,
            "predict_ms": _REAL,
        }
        | _SEARCHED_ROWS
        | {"head_start": _REAL, "matmul_rate": _REAL, "on_gpu": pa.bool_(), "boundaries": _TEXT}
        | _SEARCH_OPTIONS
        | _TUNING
        | {"log_scaled": pa.list_(_TEXT), "boundary_candidates": _WHOLE}
        | _ALGORITHM
    ),
    "winners": pa.schema(
        _SEARCH_IDENTITY
        | {
            "trials_asked": _WHOLE,
            "time_limit": _TEXT,
            "trials_tried": _WHOLE,
            "number": _WHOLE,
            "params": _TEXT,
            "contender": _WHOLE,
            "start_stays": pa.bool_(),
            "value": _REAL,
            "start_value": _REAL,
            "gain": _REAL,
            "gain_low": _REAL,
            "gain_high": _REAL,
            "in_scope_accuracy": _REAL,
            "false_rejects": _REAL,
            "false_accepts": _REAL,
            "reason": _TEXT,
        }
        | _SEARCHED_ROWS
        | {"fresh_folds": _WHOLE, "seeds": _WHOLE, "left_out": _TEXT, "seconds": _REAL, "busy_seconds": _REAL}
        | {"start": _WHOLE}
        | _SEARCH_OPTIONS
        | _TUNING
        | _ALGORITHM
    ),
    "curves": pa.schema({"run_id": _TEXT, "stage": _TEXT, "step": _WHOLE, "name": _TEXT, "value": _REAL}),
    "data": pa.schema(
        {"split": _TEXT, "row": _WHOLE, "text": _TEXT, "label": _TEXT, "added": _WHOLE, "picked": pa.bool_()}
    ),
}

MERGED = "merged"
"""In a merged study, each table has one file with this stem."""
