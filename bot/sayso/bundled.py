"""Where the folders that ship beside the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def folder(name: str) -> Path:
    """`tools` or `migrations`: inside the package in a wheel, at the top of a checkout otherwise."""
    packed = _PACKAGE / f"_{name}"
    return packed if packed.is_dir() else _PACKAGE.parents[1] / name
