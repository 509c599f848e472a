"""The files that make a project, and the wheel that pins this package in it."""

import base64
import hashlib
import io
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from engagement.runtime.files import stamp_files

PACKAGE = Path(__file__).parents[2]
PIN = "package"
# The repository's own files are the only copy. pyproject.toml puts the same list in the wheel.
TEMPLATE = (
    *(".dvc/.gitignore", ".dvc/config", ".dvcignore", ".gitattributes", ".gitignore"),
    *(".python-version", "constraints.txt", "dvc.yaml", "params.yaml", "plugins/README.md"),
    *("project.mk", "recipes.yaml", "stages", "studies", "weights/README.md"),
)
README = b"""# An engagement project

`make repro` installs what is needed into `.venv`, then rebuilds every result. Without make, run
`pip install -r package/requirements.txt` in a new environment, then `dvc repro`.
`engagement plan` says first how long that will take.
The settings are in `params.yaml`, and the comparison is `results/report/report.html`.

The videos are not in git. Unless this is the demo, link them first:

    mkdir -p data && ln -s /path/to/dataset data/raw

Where you cannot make links, set `dataset.root` in `params.yaml` to the dataset's full path.
"""


def template_folder() -> Path:
    """Inside the installed package or, when running from a checkout, its root."""
    packaged = PACKAGE / "template"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def package_version() -> str:
    return distribution("engagement").version


def project_files() -> dict[str, bytes]:
    """The content of each file of a new project, by its POSIX path there."""
    template = _read_files(template_folder(), *TEMPLATE)
    files = {
        name: content
        for name, content in template.items()
        if not name.startswith(("studies/", "recipes"))
    }
    del files["stages/__init__.py"]  # it is for running the repository's own src
    files["Makefile"] = files.pop("project.mk")
    # The package is on no index, where its bare name could lead to a stranger's.
    wheel = f"{PIN}/engagement-{package_version()}-py3-none-any.whl"
    files[f"{PIN}/requirements.txt"] = f"--constraint ../constraints.txt\n./{wheel}\n".encode()
    return files | {wheel: _build_wheel(template), "README.md": README}


def _read_files(folder: Path, *names: str) -> dict[str, bytes]:
    files = (Path(file) for name in names for file in stamp_files(folder / name))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def _build_wheel(template: dict[str, bytes]) -> bytes:
    """Of the code that is running, however it was installed. The same code gives the same bytes."""
    files = _read_files(PACKAGE.parent, "engagement")
    files |= {f"engagement/template/{name}": content for name, content in template.items()}
    info = f"engagement-{package_version()}.dist-info"
    for name in ("METADATA", "entry_points.txt"):
        files[f"{info}/{name}"] = str(distribution("engagement").read_text(name)).encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record, wheel = "", io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            record += f"{name},sha256={digest.decode()},{len(content)}\n"
        archive.writestr(zipfile.ZipInfo(f"{info}/RECORD"), f"{record}{info}/RECORD,,\n")
    return wheel.getvalue()
