"""Fingerprints of code, which make a cached result miss once the logic behind it changes."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

SOURCE_FOLDER = Path(__file__).parents[2]
PLUMBING = "engagement.runtime"


@cache
def logic_of(module: str) -> str:
    """Hash a module and all that it imports from this package, without comments or docstrings.

    Cached on purpose: a long-lived worker must keep reporting the code that it has loaded.
    """
    modules = sorted(reachable_modules([module], skip=[PLUMBING]))
    return hashlib.sha256("\0".join(_parse(name)[0] for name in modules).encode()).hexdigest()


def reachable_modules(modules: Iterable[str], skip: Iterable[str]) -> set[str]:
    """These modules and the package's modules that they import, even inside functions."""
    skipped = tuple(skip)
    reached: set[str] = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in reached and not module.startswith(skipped):
            reached.add(module)
            waiting += _parse(module)[1]
    return reached


def imported_modules(tree: ast.AST) -> list[str]:
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return [name for name in names if name.startswith("engagement.") and source_of(name).is_file()]


def source_of(module: str) -> Path:
    return SOURCE_FOLDER / f"{module.replace('.', '/')}.py"


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    """A module's code in a canonical form, and the package's modules that it imports."""
    tree = ast.parse(source_of(module).read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    # ast.dump differs between Python versions, which would keep teammates from sharing results.
    return ast.unparse(tree), imported_modules(tree)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
