"""The papers' three datasets: where they come from, and what their files must be."""

import os
from pathlib import Path

from study.data.dataset import SPLITS
from trainers.common.cache_location import cache_folder
from trainers.common.keys import file_digest
from trainers.errors import BadInput

SOURCE = (
    "https://raw.githubusercontent.com/thuiar/Adaptive-Decision-Boundary/727dfca95cd254cbfa165a43517304403f6a59ea/data"
)

SHA256 = {
    "banking": {
        "train": "ed07418e59a34b76baad3dc697f3ede12139cd8f56e7a746fb38ab78d2b4d196",
        "dev": "b808b9f0b01574ca30d233fa690f43b8c44899a0ce1a737be66b06e1132802a7",
        "test": "684f0b9df082f50ae78243fd56b99d5c8f7debbbfb7086d6df9c5d08ced7d574",
    },
    "oos": {
        "train": "118f91b1913102683ea3c6533b8cf9b7715a370c72916c6723fc113073db2724",
        "dev": "1521dc5f6257aecc8f49fbbeba9d84183b9971d93643474773acce1b5db94433",
        "test": "985b661390dde5b953d5a740a306cc17eeaaeebdcf2e52d1515e91e85d1904a3",
    },
    "stackoverflow": {
        "train": "b3e51761676a93b71bd4572c6f5789693a885d2ea001601c014fdf3f3d85800b",
        "dev": "5d254ef1e451ca1800002e9c8b6bcd5934346830f74a52f661c76d26ae84ede5",
        "test": "cb32a79f7aa316c67742d3df534a45775961446eda09627081baa06099095a74",
    },
}


def benchmark_files(name: str, data_dir: Path | None, source: str = SOURCE) -> dict[str, Path]:
    """Return the path of each split's file. Download those that are missing, and check the others' checksums."""
    root = Path(data_dir or os.environ.get("STUDY_DATA_DIR") or cache_folder() / "data").expanduser()
    files = {split: root / name / f"{split}.tsv" for split in SPLITS}
    for split, path in files.items():
        if not path.exists():
            _download(f"{source}/{name}/{path.name}", path, SHA256[name][split])
        elif file_digest(path) != SHA256[name][split]:
            raise BadInput(
                f"{path} is not the papers' file: its checksum differs. "
                f"Remove it to download it again, or use it as your own data with --dataset {path.parent}."
            )
    return files


def _download(url: str, path: Path, sha256: str) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent)
    except (OSError, ValueError) as error:
        cause = "its checksum differs" if isinstance(error, ValueError) else type(error).__name__
        raise BadInput(
            f"Cannot download {url} ({cause}). Put train.tsv, dev.tsv and test.tsv from there "
            f"in {path.parent}, or try --dataset demo, which needs no download."
        ) from None
