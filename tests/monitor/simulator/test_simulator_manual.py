import runpy

from tests.support.commands import command
from tests.test_manual import blocks, commands


def test_the_python_example_runs(tmp_path):
    (example,) = blocks("simulator.md", "python")
    (tmp_path / "example.py").write_text(example, "utf-8")
    assert runpy.run_path(str(tmp_path / "example.py"))["week"].readings.shape == (50_400, 18)


def test_the_first_example_ends_in_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in commands(blocks("simulator.md", "sh")[0]):
        if "--speed" not in words:  # that one sends to a broker for minutes
            command(*words)
    assert "plug_blocked" in (tmp_path / "test.html").read_text("utf-8")
