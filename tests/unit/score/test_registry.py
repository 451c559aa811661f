"""The declarations of scorers and of sources of tasks."""

import subprocess
import sys
from pkgutil import resolve_name

import pytest

from evalmake.errors import ConfigError
from evalmake.scorers.registry import SCORERS, ScorerInfo
from evalmake.system.plugins import Registry
from evalmake.tasks.registry import SOURCES
from project import environment


def test_declarations_import_no_heavy_library():
    code = (
        "import sys; from evalmake.scorers.registry import SCORERS;"
        "from evalmake.tasks.registry import SOURCES;"
        "[registry[name] for registry in (SCORERS, SOURCES) for name in registry.built_in];"
        "print(*{'pyarrow', 'numpy', 'sacrebleu', 'nltk', 'babel', 'sympy'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code], env=environment()).strip()


def test_all_the_code_that_they_name_exists():
    named = [each for _, s in SCORERS.usable() for each in (s.make, s.grader)]
    for _, source in SOURCES.usable():
        named += [source.items, source.requests, source.references, source.submission]
    assert all(callable(resolve_name(name)) for name in named if name)


def test_a_plugin_s_hash_follows_edits_and_upgrades(tmp_path, monkeypatch):
    (about := tmp_path / "kit-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: kit\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[group]\nown = kit:SCORER\nbad = kit:ScorerInfo\n")
    (package := tmp_path / "kit").mkdir()
    (package / "__init__.py").write_text(
        "from evalmake.scorers.registry import ScorerInfo\nSCORER = ScorerInfo(make='kit.a:b')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry = Registry(ScorerInfo, "group", {})
    hashes = [registry.plugin_hash("own"), registry.plugin_hash("own")]
    (package / "words.txt").write_text("new")
    hashes.append(registry.plugin_hash("own"))
    (about / "METADATA").write_text("Name: kit\nVersion: 1.1\n")
    hashes.append(registry.plugin_hash("own"))
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 3
    with pytest.raises(ConfigError, match="must be a ScorerInfo"):
        registry["bad"]
