import doctest
import re
import runpy
from pathlib import Path

import pytest

from benchwatch_adapters import read_network
from benchwatch_bn.inference import elimination, engine
from benchwatch_bn.network import network

PAGE = (Path(__file__).parents[3] / "docs/python.md").read_text(encoding="utf-8")


def examples(language, path):
    path.write_text("\n".join(re.findall(rf"(?s)```{language}\n(.*?)```", PAGE)), encoding="utf-8")
    return path


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(examples("python", tmp_path / "examples.py")))
    assert "added speed → pressure, because" in capsys.readouterr().out
    assert read_network(examples("json", tmp_path / "a.json")).sizes == (2, 0, 0)


@pytest.mark.parametrize("module", [elimination, engine, network])
def test_the_docstring_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0
