import re
import subprocess
import sys

import pytest

from benchwatch.deployment.files import DEPLOY, write_deploy_files
from benchwatch_bn.errors import InputError
from tests.support.needs import program

UNIT = DEPLOY / "systemd/benchwatch@.service"


def run(name, *arguments):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_systemd_has_no_complaint():
    assert "benchwatch" not in run("systemd-analyze", "verify", UNIT)


def test_exposure_is_at_most_two():
    report = run("systemd-analyze", "security", "--offline=true", UNIT)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


def test_the_unit_s_user_is_the_one_created(tmp_path):
    (tmp_path / "etc").mkdir()
    users = DEPLOY / "systemd/benchwatch.sysusers"
    plan = run("systemd-sysusers", "--dry-run", f"--root={tmp_path}", users)
    for kind in ("User", "Group"):
        name = re.search(f"^{kind}=(.*)", UNIT.read_text(), re.MULTILINE)[1]
        assert f"Creating {kind.lower()} '{name}'" in plan


def test_a_bad_config_is_not_restarted(tmp_path):
    (tmp_path / "bad.toml").write_text("bench = 3")
    command = [sys.executable, "-m", "benchwatch", "run", tmp_path / "bad.toml"]
    status = subprocess.run(command, capture_output=True).returncode
    assert f"\nRestartPreventExitStatus={status}\n" in UNIT.read_text()


def test_prometheus_accepts_the_config_and_the_rules_pass_their_tests():
    assert "rules found" in run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    run("promtool", "test", "rules", DEPLOY / "prometheus/benchwatch.rules.test.yml")


def test_deploy_writes_every_file_and_keeps_edits(tmp_path):
    unit = tmp_path / "out/systemd" / UNIT.name
    assert unit in write_deploy_files(tmp_path / "out")
    assert write_deploy_files(tmp_path / "out")
    unit.write_text("edited")
    with pytest.raises(InputError, match="--force"):
        write_deploy_files(tmp_path / "out")
    assert unit.read_text() == "edited"
    write_deploy_files(tmp_path / "out", force=True)
    assert unit.read_bytes() == UNIT.read_bytes()
