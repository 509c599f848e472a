"""Making a project from the installed package, and bringing one up to date."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from engagement.datasets.names import natural_key
from engagement.datasets.tree import VIDEO_SUFFIXES
from engagement.pipeline.project.recipes import with_recipes
from engagement.pipeline.project.template import PIN, package_version, project_files
from engagement.pipeline.record import Record, package_fingerprints, read_record
from engagement.runtime.environment import PROJECT_MARK
from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file, stamp_files, write_atomically, write_json
from engagement.video.pictures import is_picture

FORMAT_VERSION = 2
RAW = Path("data/raw")
# A user's own file of this kind gains the lines that it lacks, so that every clone has the rules.
RULE_FILES = (".gitignore", ".dvcignore", ".gitattributes")
# In a project with its own source, these cannot work with a pinned package, even if edited.
REPLACED_WITH_SOURCE = ("dvc.yaml", "Makefile", "stages/")
# The end of .dvcignore, from here on, would hide a dataset of pictures from DVC.
JPEG_RULES = b"\n# DAiSEE's own"


@dataclass
class Changes:
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # The user's own or edited files, which differ from what would have been written.
    kept: list[str] = field(default_factory=list)
    # The user's edits that no longer run, because the project has lost its copy of the source.
    unused: list[str] = field(default_factory=list)
    # The git repository around the folder, if the project became a part of it.
    joined: Path | None = None


def init(
    folder: str | Path,
    *,
    dataset: str | Path | None = None,
    models: Sequence[str] | None = None,
    upgrade: bool = False,
) -> Changes:
    """Make `folder` a git and DVC project, on the demo or on `dataset`.

    `models` names the packaged recipes to use, in place of the papers' models and `pooled`.
    No file of the user's is overwritten. `upgrade` refreshes the files that they have not edited.
    """
    folder, changes = Path(folder), Changes()
    record = _check_record(folder, upgrade=upgrade)
    if not ((folder / ".git").exists() or shutil.which("git")):
        raise UserError(
            f"{folder} must be in a git repository, and git is not on PATH. Install it from "
            "https://git-scm.com/downloads, open a new terminal, and run this again."
        )
    recorded = {name: sha256 for name, sha256 in record.files.items() if _is_inside(name)}
    contents, had_source = project_files(), record.format_version == 1
    if upgrade or not recorded:
        record = Record(
            version=package_version(),
            package_path=PIN,
            fingerprints=package_fingerprints(),
            format_version=FORMAT_VERSION,
        )
    else:
        contents = {name: contents[name] for name in contents if not name.startswith(f"{PIN}/")}
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    # From here on params.yaml counts as edited, so no upgrade puts the defaults back.
    is_tailored = dataset or models is not None
    if models is not None:
        names = models.split(",") if isinstance(models, str) else models
        contents["params.yaml"] = with_recipes(
            contents["params.yaml"], map(str.strip, names), alone=True
        )
    if dataset:
        params = re.sub("(?m)^preset: demo", "preset: paper", contents["params.yaml"].decode())
        root = link_dataset(folder, Path(dataset))
        line = f"  root: {root if Path(root) == RAW else json.dumps(root, ensure_ascii=False)}"
        contents["params.yaml"] = re.sub("(?m)^  root: .*", lambda _: line, params).encode()
    if _has_only_pictures(folder / RAW):
        contents[".dvcignore"] = contents[".dvcignore"].partition(JPEG_RULES)[0]

    for name in sorted(contents.keys() | recorded.keys()):
        file, content = folder / name, contents.get(name)
        present = hash_file(file) if file.is_file() else None
        is_wanted = upgrade or (is_tailored and name in ("params.yaml", ".dvcignore"))
        replaceable = is_wanted and present is not None and present == recorded.get(name)
        if had_source and present and not replaceable and name.startswith(REPLACED_WITH_SOURCE):
            changes.unused.append(f"{name}.yours")
            file.rename(f"{file}.yours")
        if content is None:
            if replaceable:
                file.unlink()
                changes.removed.append(name)
            if upgrade:
                del recorded[name]
        elif present == hashlib.sha256(content).hexdigest():
            recorded[name] = hashes[name]
        elif replaceable or not (file.exists() or file.is_symlink()):
            write_atomically(file, content)
            changes.written.append(name)
            recorded[name] = hashes[name]
        elif name in RULE_FILES:
            own = file.read_bytes()
            if lacking := [
                line for line in content.splitlines() if line not in (b"", *own.splitlines())
            ]:
                write_atomically(file, own, b"\n", *(line + b"\n" for line in lacking))
                changes.written.append(name)
        elif (is_tailored and name == "params.yaml") or recorded.get(name) != hashes[name]:
            changes.kept.append(name)
    if had_source:
        _remove_empty_folders(folder / "src/engagement")
        edits = map(Path, stamp_files(folder / "src/engagement"))
        changes.unused += sorted(file.relative_to(folder).as_posix() for file in edits)
    record.files = dict(sorted(recorded.items()))
    write_json(folder / PROJECT_MARK, record.model_dump())
    changes.joined = _put_in_git(folder)
    return changes


def _put_in_git(folder: Path) -> Path | None:
    """Join the repository around the folder, and return it. If none would track it, start one."""

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = ["git", "-c", "init.defaultBranch=main", *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")

    if (folder / ".git").exists():
        return None
    # The status is 0 for an ignored file, and 128 outside a repository.
    if git("check-ignore", "dvc.yaml").returncode == 1:
        return Path(git("rev-parse", "--show-toplevel").stdout.strip())
    if (started := git("init")).returncode:
        raise UserError(
            f"`git init` failed in {folder}: {started.stderr.strip()}. Fix that and run this again."
        )
    return None


def _check_record(folder: Path, *, upgrade: bool) -> Record:
    """The folder's record, or an empty one, if `init` may write there."""
    if not (upgrade or (folder / PROJECT_MARK).exists()):
        if (folder / "dvc.yaml").exists():
            raise UserError(f"{folder} has another pipeline's dvc.yaml. Choose another folder.")
        return Record(format_version=FORMAT_VERSION)
    record = read_record(folder)
    if record.package_path == "src":
        raise UserError(f"{folder} is the package's own repository. Choose another folder.")
    is_newer = natural_key(record.version) > natural_key(package_version())
    if record.format_version > FORMAT_VERSION or (upgrade and is_newer):
        raise UserError(
            f"{folder} is at {record.version}, and this package is the older "
            f"{package_version()}. Install a newer one."
        )
    if record.format_version < FORMAT_VERSION and not upgrade:
        raise UserError(f"{folder} is from an earlier release. Add --upgrade.")
    return record


def _has_only_pictures(dataset: Path) -> bool:
    found = False
    for name in (name for _, _, names in os.walk(dataset) for name in names):
        if name.lower().endswith(VIDEO_SUFFIXES):
            return False
        found |= is_picture(name)
    return found


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _remove_empty_folders(source: Path) -> None:
    for folder in [*sorted(source.rglob("*"), reverse=True), source, source.parent]:
        if folder.name == "__pycache__":
            shutil.rmtree(folder)
        elif folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def link_dataset(folder: Path, dataset: Path) -> str:
    """Link the dataset into the project, and return the value for `dataset.root`.

    Where no link can be made, as on Windows without the right to, that is the dataset's own path.
    """
    link, target = folder / RAW, dataset.resolve()
    if not target.is_dir():
        raise UserError(f"{dataset} is not a folder. Name the folder that holds the videos.")
    if folder.resolve().is_relative_to(target):
        raise UserError(f"{folder} lies inside the dataset. Put the project beside it instead.")
    if not (link.is_symlink() or link.exists()):
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            link.symlink_to(target, target_is_directory=True)
    elif link.resolve() != target:
        raise UserError(f"{link} already leads to other data. Remove it to link {dataset}.")
    return (RAW if link.exists() else target).as_posix()
