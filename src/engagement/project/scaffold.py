"""Making a project from the installed package, and bringing one up to date."""

import hashlib
import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from engagement.datasets.names import natural_key
from engagement.project.template import PACKAGE, package_version, template_files
from engagement.runtime.environment import PROJECT_MARK
from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file, write_atomically, write_json

# The hash of each file as it was written, which tells later whether the user has edited it.
RECORD = ".engagement.json"
FORMAT_VERSION = 1
RAW = Path("data/raw")
README = b"""# An engagement project

`make repro` installs what is needed into `.venv`, then rebuilds every result.
The settings are in `params.yaml`, and the comparison is `results/report/report.html`.

The videos are not in git. Unless this is the demo, link them first:

    mkdir -p data && ln -s /path/to/dataset data/raw
"""


@dataclass
class Changes:
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # The user's own or edited files, which differ from what would have been written.
    kept: list[str] = field(default_factory=list)


def init(
    folder: str | Path, *, dataset: str | Path | None = None, upgrade: bool = False
) -> Changes:
    """Make `folder` a git and DVC project, on the demo or on `dataset`.

    No file of the user's is overwritten. `upgrade` refreshes the files that they have not edited.
    """
    folder = Path(folder)
    recorded, version = _read_record(folder, upgrade=upgrade)
    if upgrade:
        _check_upgrade(folder, version)
    if upgrade or not recorded:
        version = package_version()
    contents = {name: file.read_bytes() for name, file in template_files().items()}
    contents["README.md"] = README
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    if not recorded and (folder / "dvc.yaml").exists() and not (folder / PROJECT_MARK).exists():
        raise UserError(f"{folder} has another pipeline's dvc.yaml. Choose another folder.")
    if dataset:
        _link_dataset(folder, Path(dataset))
        # From here on params.yaml counts as edited, so no upgrade puts the demo back.
        contents["params.yaml"] = _for_real_data(contents["params.yaml"])

    changes = Changes()
    record = dict(recorded)
    for name in sorted(contents.keys() | recorded.keys()):
        file = folder / name
        present = hash_file(file) if file.is_file() else None
        is_wanted = upgrade or (dataset and name == "params.yaml")
        replaceable = is_wanted and present is not None and present == recorded.get(name)
        if name not in contents:
            if replaceable:
                file.unlink()
                changes.removed.append(name)
                del record[name]
        elif present == hashlib.sha256(contents[name]).hexdigest():
            record[name] = hashes[name]
        elif replaceable or not (file.exists() or file.is_symlink()):
            write_atomically(file, contents[name])
            changes.written.append(name)
            record[name] = hashes[name]
        elif dataset or recorded.get(name) != hashes[name]:
            changes.kept.append(name)
    write_json(
        folder / RECORD, {"format_version": FORMAT_VERSION, "version": version, "files": record}
    )
    if not (folder / ".git").exists():
        subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], cwd=folder, check=True)
    if ".gitignore" in changes.kept:
        _exclude_from_git(folder, contents[".gitignore"])
    return changes


def _exclude_from_git(folder: Path, rules: bytes) -> None:
    """The user's .gitignore stays as it is, so the rules go in git's own list for this clone."""
    ask = ["git", "rev-parse", "--git-path", "info/exclude"]
    file = folder / subprocess.check_output(ask, cwd=folder, text=True).strip()
    present = file.read_bytes() if file.exists() else b""
    if rules not in present:
        write_atomically(file, present, b"\n", rules)


def _check_upgrade(folder: Path, version: str | None) -> None:
    if PACKAGE.resolve() == (folder / "src/engagement").resolve():
        raise UserError(
            f"This environment runs {folder}'s own copy of the package, so there is nothing to "
            "upgrade from. Run the command from an environment with the new package installed."
        )
    if version and natural_key(version) > natural_key(package_version()):
        raise UserError(
            f"{folder} is at {version}, and this package is the older {package_version()}. "
            "Install a newer one."
        )


def _read_record(folder: Path, *, upgrade: bool) -> tuple[dict[str, str], str | None]:
    """Each file's hash, and the package's version if that was recorded."""
    path = folder / RECORD
    if not path.exists():
        if upgrade:
            raise UserError(f"{path} is missing. Name a folder that `engagement init` made.")
        return {}, None
    try:
        record = json.loads(path.read_bytes())
        files: dict[str, str] = record["files"]
        if record["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer engagement. Upgrade the package.")
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged. Restore it from git.") from error
    return {name: sha256 for name, sha256 in files.items() if _is_inside(name)}, record.get(
        "version"
    )


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _link_dataset(folder: Path, dataset: Path) -> None:
    link, target = folder / RAW, dataset.resolve()
    if not target.is_dir():
        raise UserError(f"{dataset} is not a folder. Name the folder that holds the videos.")
    if folder.resolve().is_relative_to(target):
        raise UserError(f"{folder} lies inside the dataset. Put the project beside it instead.")
    if link.is_symlink() or link.exists():
        if link.resolve() != target:
            raise UserError(f"{link} already leads to other data. Remove it to link {dataset}.")
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target, target_is_directory=True)


def _for_real_data(params: bytes) -> bytes:
    params = re.sub(rb"(?m)^preset: demo\b", b"preset: paper", params)
    return re.sub(rb"(?m)^(  root:) .*", rb"\1 " + RAW.as_posix().encode(), params)
