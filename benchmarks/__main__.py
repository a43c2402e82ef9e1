"""Measure Sayso against its targets. Exits with 1 if a target is missed, and 2 if a request went wrong."""

import argparse
import asyncio
import os
import signal
import sys
import time

from benchmarks import report
from benchmarks.contender import PEERS, PEERS_PYTHON
from benchmarks.measures import burst, cpu, limited, loaded, polls, reads, soak, sync
from benchmarks.stage import Failed

MEASURES = {
    "cpu": cpu,
    "soak": soak,
    "loaded": loaded,
    "burst": burst,
    "reads": reads,
    "limited": limited,
    "polls": polls,
    "sync": sync,
}
# Each size: its full value, its value with --quick, and its meaning.
_SIZES = {
    "rounds": (15, 3, "cpu, loaded: batches for each contender"),
    "batch": (20, 10, "cpu, loaded: requests in a batch"),
    "requests": (10_000, 200, "soak: approved requests"),
    "waiting": (100_000, 2000, "loaded: waiting approvals, with ten audit rows each"),
    "idle": (20, 3, "loaded, polls: seconds of doing nothing"),
    "mentions": (1000, 100, "burst: mentions, at 100 a second"),
    "minute": (60, 10, "limited: seconds for which each kind of request is counted"),
    "pairs": (5, 2, "reads: times that each is measured"),
    "people": (100_000, 10_000, "sync: the larger roster; the smaller is a tenth of it"),
    "polls": (1000, 100, "polls: waiting long polls"),
}


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="measure", help=f"{', '.join(MEASURES)}; default all")
    parser.add_argument("--quick", action="store_true", help="small sizes, for a first look")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="cpu: only these")
    parser.add_argument("--alone", dest="peers", action="store_const", const=[], help="cpu: no peers")
    parser.add_argument(
        "--against", type=os.path.abspath, metavar="DIR", help="cpu: another checkout of Sayso too"
    )
    parser.add_argument(
        "--earlier", nargs="+", type=int, choices=(0, 40), default=[0, 40], help="cpu: messages in the thread"
    )
    for name, (full, quick, meaning) in _SIZES.items():
        parser.add_argument(
            f"--{name}", type=_positive, metavar="N", help=f"{meaning} ({full}; quick {quick})"
        )
    options = parser.parse_args()
    for name, (full, quick, _) in _SIZES.items():
        vars(options)[name] = vars(options)[name] or (quick if options.quick else full)
    options.measures = options.measures or list(MEASURES)
    if unknown := [name for name in options.measures if name not in MEASURES]:
        parser.error(f"there is no measure {unknown[0]}; choose from {', '.join(MEASURES)}")
    if sys.platform != "linux":
        parser.error("the benchmarks read Linux's process clocks and /proc")
    if "cpu" in options.measures and options.peers and not PEERS_PYTHON.exists():
        parser.error("the peers are not installed; run `make bench`, or pass --alone")
    return options


def main() -> int:
    options, began = _parse(), time.monotonic()
    # As Ctrl-C does, this unwinds, so that no contender is left running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"{report.hardware()}\n", flush=True)
    verdicts: list[report.Verdict] = []
    has_failed = False
    for name in options.measures:
        try:
            verdicts += asyncio.run(MEASURES[name].measure(options))
        except (Failed, OSError) as error:
            print(f"{name} failed: {error}", *getattr(error, "__notes__", []), sep="\n", file=sys.stderr)
            verdicts.append(report.Verdict(name, "failed", "every request done once", False))
            has_failed = True
    if verdicts:
        report.verdicts(verdicts)
    print(f"Took {time.monotonic() - began:.0f} s.")
    return 2 if has_failed else int(not all(verdict.is_met for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
