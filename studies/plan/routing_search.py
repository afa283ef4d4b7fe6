"""Answering a routing plan's question: by the second floor, and by searching over simulated studies."""

import math
from dataclasses import replace

from ...analyses.effects.floors import chi_square_power, routing_floor
from ...analyses.inference.monte_carlo import Simulated
from ...analyses.routing.family import MOST_REFIT_ROWS
from ...core.errors import InputError
from .control import CONTROL_ATTEMPT, OWN_EFFECT, around, positive_control
from .question import DEFAULT_POWER, PowerProblem
from .result import Curve
from .routing_setup import RoutingSetup
from .routing_trials import RoutingTrials
from .search import SearchRange, SearchResult, effect_axis, measure_at, search, size_axis

#: A search for a size stops at this many times the floor's.
_MOST_FLOORS = 60
#: A simulated table that stands for a larger one is given at most this heterogeneity. Past it they part ways.
_MOST_RAISED = 0.35
#: About how many times the floor's size each test needs. A search starts there.
_REFIT_FLOORS = 1.15
_SEQUENTIAL_FLOORS = 1.7


def floor_answer(setup: RoutingSetup, question: PowerProblem) -> float:
    """Return the question's answer by the second floor, which is an ideal test on independent rows."""
    if question.solved_for == "power":
        return chi_square_power(question.given_n * question.given_effect**2, setup.signal.directions, question.alpha)
    floor_at_one_row = routing_floor(1, setup.signal.directions, question.alpha, question.given_power)
    if question.solved_for == "effect":
        return floor_at_one_row / math.sqrt(question.given_n)
    if question.given_effect == 0:
        return math.inf
    return math.ceil((floor_at_one_row / question.given_effect) ** 2)


def simulated_answer(setup: RoutingSetup, trials: RoutingTrials, question: PowerProblem) -> SearchResult:
    """Return the question's answer for the policies that `trials` runs."""
    if question.solved_for == "n":
        return _search_size(setup, trials, question)
    if question.solved_for == "effect":
        return _search_heterogeneity(setup, trials, question)
    return _measure_power(setup, trials, question)


def routing_control(setup: RoutingSetup, trials: RoutingTrials, question: PowerProblem, found: SearchResult) -> Curve:
    """Return the positive control, from a quarter as many new studies at each heterogeneity as the answer had."""
    answer = max(found.points) if found.x is None else found.x
    n = question.n or int(answer)
    planned = answer if question.effect is None else question.effect
    fewer = replace(trials, trials=trials.trials // 4)

    def detected(heterogeneity: float) -> Simulated:
        most = math.inf if n <= setup.most_rows else _MOST_RAISED * (setup.most_rows / n) ** 0.5
        return fewer.power(n, min(heterogeneity, most), CONTROL_ATTEMPT, _audit_method(n))

    size = f"{n:,} examples"
    if setup.is_fixed:
        return positive_control(lambda _: detected(planned), [1.0], size=size, axis=OWN_EFFECT, planned=1.0)
    return positive_control(detected, around(planned), size=size, axis="heterogeneity", planned=planned)


def search_capture(
    setup: RoutingSetup, trials: RoutingTrials, heterogeneity: float, share: float, budget: float
) -> SearchResult:
    """Return the size at which the policy captures `share` of the best possible gain at `budget`."""

    def captured(n: float, attempt: int) -> Simulated:
        return trials.captured(n, heterogeneity, attempt, budget)

    floor = (routing_floor(1, setup.signal.directions) / heterogeneity) ** 2
    return search(captured, share, floor, _sizes_around(setup, heterogeneity, floor))


def searched_sizes(setup: RoutingSetup, question: PowerProblem) -> SearchRange:
    """Return the sizes that can be simulated at the question's heterogeneity."""
    floor = floor_answer(setup, replace(question, n=None, power=DEFAULT_POWER))
    return _sizes_around(setup, question.given_effect, floor)


def _sizes_around(setup: RoutingSetup, heterogeneity: float, floor: float) -> SearchRange:
    worth_trying = max(_MOST_FLOORS * floor, 10 * setup.least_rows)
    if setup.is_fixed:
        return size_axis(setup.least_rows, min(worth_trying, setup.most_rows))
    can_stand_in_for = setup.most_rows * max(_MOST_RAISED / heterogeneity, 1) ** 2
    return size_axis(setup.least_rows, min(worth_trying, can_stand_in_for))


def _audit_method(n: float) -> str:
    """Return the test that an audit of `n` rows takes."""
    return "sequential" if n > MOST_REFIT_ROWS else "auto"


def _search_size(setup: RoutingSetup, trials: RoutingTrials, question: PowerProblem) -> SearchResult:
    """Search the sizes that an audit refits at, and then those at which it takes the sequential test."""

    def search_with(method: str, start: float, axis: SearchRange) -> SearchResult:
        def power(n: float, attempt: int) -> Simulated:
            return trials.power(n, question.given_effect, attempt, method)

        return search(power, question.given_power, start, axis)

    floor = floor_answer(setup, question)
    sizes = searched_sizes(setup, question)
    if floor <= MOST_REFIT_ROWS or setup.is_fixed:
        found = search_with("auto", floor * _REFIT_FLOORS, replace(sizes, high=min(sizes.high, MOST_REFIT_ROWS)))
        if found.x is not None or sizes.high <= MOST_REFIT_ROWS:
            return found
    return search_with("sequential", floor * _SEQUENTIAL_FLOORS, size_axis(MOST_REFIT_ROWS + 1, sizes.high))


def _search_heterogeneity(setup: RoutingSetup, trials: RoutingTrials, question: PowerProblem) -> SearchResult:
    n = question.given_n

    def power(heterogeneity: float, attempt: int) -> Simulated:
        return trials.power(n, heterogeneity, attempt, _audit_method(n))

    floor = floor_answer(setup, question)
    most = 8 * floor
    if n > setup.most_rows:
        most = min(most, _MOST_RAISED * (setup.most_rows / n) ** 0.5)
    try:
        return search(power, question.given_power, floor, effect_axis(floor / 4, most))
    except InputError as error:
        raise InputError(f"Searching for what {n:,} examples detect went too far. Raise --n. {error}") from None


def _measure_power(setup: RoutingSetup, trials: RoutingTrials, question: PowerProblem) -> SearchResult:
    """Measure the power at the given size. Beyond the sizes that can be simulated, the largest gives a lower limit."""
    sizes = searched_sizes(setup, question)
    largest = max(sizes.high, min(question.given_n, setup.most_rows))

    def power(n: float, attempt: int) -> Simulated:
        return trials.power(min(n, largest), question.given_effect, attempt, _audit_method(n))

    return measure_at(power, question.given_n, size_axis(sizes.low, 4 * question.given_n))
