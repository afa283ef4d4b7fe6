"""The kernels, and how soon commands start. Run: python -m benchmarks.speed [kernels] [profile] [interactive]"""

import sys

from benchmarks.common import run_sections, table
from benchmarks.speed import limits, steps
from benchmarks.speed.kernels import comparisons


def kernels():
    ours = {}

    def rows():
        for work, peer, target, own, theirs, gap in comparisons():
            ours[work], each = own, [1e6 * side.warm / side.units for side in (own, theirs)]
            pairs = (
                " / ".join(f"{getattr(side, part):.2f}" for side in (own, theirs)) for part in ("cold", "warm", "peak")
            )
            ratio = f"{each[1] / each[0]:,.1f}x"
            yield work, peer, f"{each[0]:,.1f} / {each[1]:,.1f}", ratio, f"{target:,}x", *pairs, f"{gap:.0e}"

    header = ("Work", "Peer", "µs a unit", "Faster by", "Target", "Cold, s", "Warm, s", "Peak GB", "Answers differ by")
    table("Ours / the peer's", header, rows())
    most = limits.machine()
    title = "Share of {:.0f} GFLOP/s, {:.0f} GB/s and {:.0f} random Gbit/s".format(*most / 1e9)
    table(
        title,
        ("Kernel", "Products", "Memory", "Random numbers"),
        ((name, *limits.shares(name, own, most)) for name, own in ours.items()),
    )


def profile():
    table("The ridge test of one dataset", ("Step", "Core-milliseconds"), steps.ridge_steps())
    table("Starting Python", ("Importing", "Seconds"), steps.imports())


if __name__ == "__main__":
    run_sections([kernels, profile], sys.argv[1:])
