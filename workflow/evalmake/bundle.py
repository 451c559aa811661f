"""Where the workflow's own files are: its Snakefiles, profiles, environments and demo."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries a copy of them. A checkout has them around the package.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent.parent
SNAKEFILE = ROOT / "Snakefile"


def python_path() -> str:
    """PYTHONPATH for a process that must import this very package, installed or not."""
    return os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
