"""The tables of a validation that set methods side by side: their ranks, and their paired differences."""

from collections.abc import Iterator, Sequence

from ..analyses.inference.monte_carlo import Simulated
from ..studies.validate.result import Rank, Validation
from .document import TextTable
from .validate_figures import COLUMNS, figure_text
from .validate_phases import world_in_words

#: With more methods than this, each gets a row in place of a column.
_MOST_COLUMNS = 4


def allowance(result: Validation) -> str:
    """Return the sentence that says when a difference is called real."""
    return (
        f"A difference is real if it is significant at {100 * result.provenance.settings['alpha']:g}% after Holm's "
        f"allowance for all {len(result.comparisons):,} that were tested."
    )


def ranking_tables(result: Validation) -> Iterator[TextTable]:
    """Yield a table for each figure that methods are ranked by."""
    numbers = result.ranking()
    for figure in dict.fromkeys(each.figure for each in result.ranks):
        ranks = [each for each in result.ranks if each.figure == figure]
        methods = [each.method for each in result.methods if any(each.method == rank.method for rank in ranks)]
        header: Sequence[str]
        rows: list[Sequence[str]]
        if len(methods) > _MOST_COLUMNS:
            header = ("World", "Method", COLUMNS[figure])
            rows = [(world_in_words(each.world), each.method, _with_rank(each)) for each in ranks]
        else:
            header = (f"{COLUMNS[figure]}, by world", *methods)
            texts = {(each.world, each.method): _with_rank(each) for each in ranks}
            worlds = dict.fromkeys(each.world for each in ranks)
            rows = [
                (world_in_words(world), *(texts.get((world, method), "") for method in methods)) for world in worlds
            ]
        caption = (
            f"{COLUMNS[figure].replace(' %', ' in percent')}, with Monte Carlo standard errors. In parentheses is the "
            f"rank: 1, and one more for each method that is really better. {allowance(result)}"
        )
        own = numbers[numbers["figure"] == figure]
        yield TextTable(rows, header, name=f"ranking-{figure}", caption=caption, numbers=own)


def _with_rank(rank: Rank) -> str:
    return f"{figure_text(rank.figure, Simulated(rank.value, rank.se, 0))} ({rank.rank or 'unranked'})"


def differences_table(result: Validation) -> TextTable:
    """Return every paired difference."""
    rows = [
        (
            world_in_words(each.world),
            f"{each.method} less {each.against}",
            COLUMNS[each.figure],
            figure_text(each.figure, Simulated(each.difference, each.se, each.trials)),
            "yes" if each.real else "not shown",
        )
        for each in result.comparisons
    ]
    return TextTable(
        rows,
        ("World", "Methods", "Figure", "Difference", "Real"),
        name="differences",
        caption=f"Paired differences, with Monte Carlo standard errors. {allowance(result)}",
        numbers=result.differences(),
    )
