"""A folder of data and models with which the chapters run in a room with no network."""

import shutil
from pathlib import Path

from symptomlab.datasets.public import FILES, is_real
from symptomlab.paths import PROJECT
from symptomlab.publishing import supplies

_START = '''"""Opens the chapters with this folder's data and models, and with downloads turned off.

Arguments go to `symptomlab` in place of that, as in `python start.py doctor`.
"""

import os
import sys
from pathlib import Path

here = Path(__file__).resolve().parent
os.environ.update(
    SYMPTOMLAB_DATA=str(here / "data"),
    SYMPTOMLAB_CACHE=str(here / "cache"),
    SYMPTOMLAB_OFFLINE="1",
    HF_HUB_CACHE=str(here / "encoders"),
    HF_HUB_OFFLINE="1",
)
if __name__ == "__main__":
    if sys.argv[1:]:
        from symptomlab.cli import main

        sys.exit(main())
    from jupyterlab.labapp import main

    main([str(here.parent)])
'''
_README = """# Data and models for a room with no network

Copy this folder to your own disk, beside `student`. In the environment that has `symptomlab`, run:

```bash
python bundle/start.py doctor{option}
python bundle/start.py
```

The first checks your machine, and the second opens JupyterLab. Neither downloads anything.

## Terms

{data}

`encoders` holds {encoders}, each under the licence on its page of the Hugging Face Hub.
The detectors in `cache` are fine-tuned copies of one of them.
"""
_REAL = """`data` holds other people's files. Some are for **non-commercial use only**, and some state no
terms at all. This copy is for the people in your class: do not publish it or pass it on.
`TERMS.md` gives each file's credit and terms."""
_PRACTICE = "This bundle has none of the public data. It serves the practice edition only."


def write_bundle(root: Path, dataset: str, folder: Path) -> None:
    """Fill `folder`, after downloading and training whatever this machine lacks.

    Only named things are copied: the user's caches may also hold private models and replies.
    """
    if real := is_real(dataset):
        (folder / "data").mkdir()
        for name, file in FILES.items():
            shutil.copyfile(file.fetch(), folder / "data" / name)
        shutil.copyfile(PROJECT / "book" / "data.md", folder / "TERMS.md")

    # The cache's own layout, with files for its links, which a memory stick cannot hold.
    for snapshot in map(supplies.fetch_encoder, encoders := supplies.encoders(root)):
        model = snapshot.parents[1]
        for part in (snapshot, model / "refs"):
            shutil.copytree(part, folder / "encoders" / part.relative_to(model.parent))
    for detector in supplies.fetch_detectors(dataset):
        shutil.copytree(detector, folder / "cache" / "detectors" / detector.name)

    readme = _README.format(
        option="" if real else " --dataset practice",
        data=_REAL if real else _PRACTICE,
        encoders=", ".join(encoders),
    )
    for name, text in {"README.md": readme, "start.py": _START, ".gitignore": "*\n"}.items():
        (folder / name).write_text(text, encoding="utf-8")
