"""The kernels beside their peers. Run: python -m benchmarks.speed"""

from benchmarks.common import hardware, table
from benchmarks.speed.kernels import comparisons


def rows():
    for work, peer, own, theirs, gap in comparisons():
        ours, others = (1e6 * side.warm / side.units for side in (own, theirs))
        first_calls = f"{own.cold:.2f} / {theirs.cold:.2f}"
        yield work, peer, f"{ours:,.1f} / {others:,.1f}", f"{others / ours:,.1f}x", first_calls, f"{gap:.0e}"


if __name__ == "__main__":
    header = ("Work", "Peer", "µs a unit", "Faster by", "First call, s", "Answers differ by")
    table(f"Ours / the peer's. {hardware()}", header, rows())
