"""Writing out the systemd, Mosquitto, Prometheus and Grafana files."""

from pathlib import Path

from benchwatch_adapters.files import replacing
from benchwatch_bn.errors import InputError

# A wheel holds deploy/ inside the package. An editable install runs from the checkout.
_PACKAGE = Path(__file__).parents[1]
DEPLOY = _PACKAGE / "deploy" if (_PACKAGE / "deploy").is_dir() else _PACKAGE.parents[1] / "deploy"


def write_deploy_files(folder: Path, force: bool = False) -> list[Path]:
    """Copy every file into `folder`, or none if that would undo an edit."""
    sources = sorted(path for path in DEPLOY.rglob("*") if path.is_file())
    contents = {folder / path.relative_to(DEPLOY): path.read_bytes() for path in sources}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder")
    edited = [path for path, new in contents.items() if path.exists() and path.read_bytes() != new]
    if edited and not force:
        raise InputError(f"{edited[0]} differs; give another folder, or --force to overwrite it")
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as aside:
            aside.write_bytes(content)
    return list(contents)
