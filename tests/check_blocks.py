"""Checks each shape of block and view that some tests send against Slack's published types.

Run it as `make check-blocks`, with ARGS for other tests than the usual ones.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

PACKAGES = ("@slack/types@3.4.0", "typescript@5.9.3")
TESTS = ("tests/core/test_cards.py", "tests/core/test_batches.py", "tests/tools", "tests/demo")
# The stand-in's own tests send what is wrong on purpose.
OPTIONS = ("-q", "--slow", "--ignore=tests/demo/test_stand_in.py", "-k", "not postgres")


def shape(value, key=None):
    """What the types can tell apart."""
    if isinstance(value, dict):
        return tuple((name, shape(each, name)) for name, each in sorted(value.items()))
    if isinstance(value, list):
        return frozenset(map(shape, value))
    return value if key in ("type", "style") else type(value)


class Collector:
    def __init__(self):
        self.found = {}

    def keep(self, kind, value):
        self.found.setdefault(shape(value), f"({json.dumps(value)}) satisfies {kind};")

    def pytest_sessionstart(self):
        from sayso.testing.slack import limits

        check_message, check_view = limits.check_message, limits.check_view

        def message(text, blocks):
            check_message(text, blocks)
            for block in blocks or []:
                self.keep("KnownBlock", block)

        def view(view, kind):
            check_view(view, kind)
            # A view's own type lets any block pass.
            self.keep("View", view | {"blocks": []})
            for block in view["blocks"]:
                self.keep("KnownBlock", block)

        limits.check_message, limits.check_view = message, view


def main():
    collector = Collector()
    tested = pytest.main([*OPTIONS, *(sys.argv[1:] or TESTS)], [collector])
    if not collector.found:
        return "These tests sent no blocks."
    with tempfile.TemporaryDirectory() as folder:
        lines = ['import type { KnownBlock, View } from "@slack/types";', *collector.found.values()]
        Path(folder, "blocks.ts").write_text("\n".join(lines))
        subprocess.run(["npm", "install", "--prefix", folder, "--ignore-scripts", *PACKAGES], check=True)
        tsc = "node_modules/.bin/tsc --strict --noEmit --pretty --module nodenext blocks.ts"
        checked = subprocess.run(tsc.split(), cwd=folder, check=False).returncode
    print(f"{len(collector.found)} shapes: {'some do not' if checked else 'all'} fit {PACKAGES[0]}.")
    return checked or tested


if __name__ == "__main__":
    sys.exit(main())
