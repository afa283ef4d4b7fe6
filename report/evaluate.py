"""What the report on a saved router's new rows says."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core.amounts import change_between, dollars, dollars_between, percent_between, score_between
from ..core.wording import joined
from ..studies.evaluate.ranked import RankerEvaluation
from ..studies.evaluate.refit import fitting_command
from ..studies.evaluate.result import CallShare, Check, Evaluation, FixedMix
from ..studies.evaluate.settings import EvaluateSettings
from .document import Bar, Block, Callout, Command, Fact, FirstScreen, Heading, Note, Picture, Sketch, TextTable
from .figures import BLUE, GREY, RED, Strip, strips_figure
from .invocation import FROM_PYTHON, Invocation
from .register import Report
from .verdict import coverage_picture, design_blocks, doubts, is_unsound, sample_sentence, verdict_report

_MILLION = 1e6
#: The colour of each status of a promise, from the most to the least pressing.
_COLOURS = {"broken": RED, "open": GREY, "kept": BLUE}

Result = Evaluation | RankerEvaluation


def evaluation_blocks(result: Result, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the whole report. The `invocation` has the new rows as its files, and the path of the router."""
    verdict = result.verdict
    if isinstance(result, RankerEvaluation):
        lines = ["Gains are in score per document.", sample_sentence(result.n, None, result.provenance, unit="queries")]
    else:
        lines = [sample_sentence(result.n, result.groups, result.provenance, result.design)]
        if result.cost_unit == "reward":
            lines.insert(
                0, f"Gains are net of its calls' cost, {score_between(result.cost)} a request in units of score."
            )
    if up_to := result.provenance.settings.get("up_to"):
        lines.append(f"They hold at every look up to {up_to:,}.")
    callout = Callout(verdict.summary, [*verdict.caveats, *lines], doubts(result.cautions), _facts(result)[:3])
    picture = _picture(result)
    if isinstance(result, Evaluation) and is_unsound(result.design):
        callout = Callout(verdict.summary, doubts=callout.doubts)
        picture = coverage_picture(result.design)
    return verdict_report(
        FirstScreen(callout, picture, _next_command(result, invocation)),
        reasons=verdict.details,
        warnings=result.warnings,
        evidence=()
        if isinstance(result, RankerEvaluation)
        else [*_on_these_rows(result), *design_blocks(result.design)],
        provenance=result.provenance,
    )


def check_facts(checks: Sequence[Check]) -> list[Fact]:
    """Return what was found of each promise, from the most pressing on."""
    in_order = sorted(checks, key=lambda check: list(_COLOURS).index(check.status))
    return [Fact(f"To {check.promise}", f"{check.found}: {check.status}") for check in in_order]


def call_sketch(calls: Sequence[CallShare]) -> Sketch:
    """Return each system's share of calls as bars, beside the share that was expected."""
    bars = [
        Bar((each.name, "" if each.expected is None else f"{each.expected:.0%}"), each.share, f"{each.share:.0%}")
        for each in calls
    ]
    return Sketch(("", "Calls expected", "Calls now"), bars)


def _facts(result: Result) -> list[Fact]:
    """Return what was found of each promise, and then of any rival and of the money."""
    facts = check_facts(result.checks)
    if isinstance(result, RankerEvaluation):
        return facts
    if result.against is not None:
        facts.insert(2, Fact(f"Gain over {result.against.name} at equal spend", change_between(result.against.gain)))
    if result.cost_unit != "dollars":
        return [*facts, Fact("Costly calls saved", f"{1 - _costly_share(result):.0%}")]
    if (mix := result.fixed_mix) is not None and mix.regret is not None:
        facts.append(Fact("Estimated regret in saving, against a fixed mix", percent_between(mix.regret)))
    saved = dollars_between(result.dollars_saved.times(_MILLION))
    return [
        *facts,
        Fact(f"Saved per million requests, against {result.reference}", saved),
        Fact("Mean score", score_between(result.score)),
    ]


def _costly_share(result: Evaluation) -> float:
    return sum(each.share for each in result.calls if each.name == result.reference)


def _picture(result: Result) -> Picture:
    strips = [
        Strip(
            title=f"To {check.promise}: {check.status}",
            value=check.measured.estimate,
            ci=check.measured.ci,
            line=check.line,
            colour=_COLOURS[check.status],
            is_share=check.is_share,
        )
        for check in result.checks
    ]
    caption = "What these rows show, with its interval. Each dashed line is the limit that was promised."
    if isinstance(result, RankerEvaluation):
        return Picture(lambda: strips_figure(strips), caption, name="checks")
    if not strips:
        strips = [Strip("Mean score", result.score.estimate, result.score.ci, result.promised["score"][0], GREY)]
        caption = "What these rows show, with its interval. The dashed line is what the plan scored when it was chosen."
    return Picture(lambda: strips_figure(strips), caption, call_sketch(result.calls), name="checks")


def _next_command(result: Result, invocation: Invocation) -> Command | None:
    if invocation.router is None or not isinstance(invocation.settings, EvaluateSettings):
        return None
    is_own = isinstance(result, Evaluation) and result.cost_unit == "dollars" and not result.promised
    if is_own and result.verdict.action != "open":  # it can be neither served nor fitted again from here
        return None
    if result.verdict.action == "kept":
        return invocation.serving("router")
    as_read = replace(invocation.settings, cost_col=result.provenance.settings["cost_col"])
    if result.verdict.action == "broken" and (fitting := fitting_command(invocation.router, as_read)):
        name, settings = fitting
        return Invocation(name, invocation.files, settings).saving("Fit a new one on these rows.")
    as_typed = replace(invocation, files=[str(invocation.router), *invocation.files])
    if result.verdict.up_to is not None:
        return as_typed.again("Add rows at the end, and run this as often as you like.", up_to=result.verdict.up_to)
    if not result.holds and "leak" not in [caution.code for caution in result.cautions]:
        return as_typed.again("Run this again on the mended rows.")
    return replace(invocation, files=[str(invocation.router), "new_rows.csv"]).again("Score a new sample, and run:")


def _on_these_rows(result: Evaluation) -> Iterator[Block]:
    yield Heading("What does it do on these rows?")
    rows: list[tuple[str, ...]] = [*_figures(result), *_calls(result)]
    header = ["Measure", "Now", "When it was fitted"]
    caption = "The plan on these rows, and when it was fitted."
    if not any(row[2] for row in rows):
        rows, header, caption = [row[:2] for row in rows], ["Measure", "Estimate"], "The plan on these rows."
    yield TextTable(rows, header, name="performance", caption=caption)
    if result.fixed_mix is not None:
        yield Heading("Would a fixed mix do as well?")
        yield from _beside_mix(result, result.fixed_mix)
    if (against := result.against) is not None:
        in_dollars = result.cost_unit == "dollars"
        cost = dollars_between(against.cost.times(_MILLION)) if in_dollars else change_between(against.cost)
        yield Heading(f"The router less {against.name}")
        yield TextTable(
            [
                ("Gain at equal spend", change_between(against.gain)),
                ("Score, each at its own spend", change_between(against.score)),
                (_cost_label(result), cost),
            ],
            name="rival",
            caption=f"The plan less {against.name}.",
        )


def _beside_mix(result: Evaluation, mix: FixedMix) -> Iterator[Block]:
    rows = [("Score", score_between(result.score), score_between(mix.score))]
    shares = {f"Share of {result.reference}'s quality": (result.kept, mix.kept), "Saving": (result.saving, mix.saving)}
    rows += [(label, percent_between(a), percent_between(b)) for label, (a, b) in shares.items() if a and b]
    split = joined([f"{share:.0%} to {name}" for name, share in mix.shares.items()])
    caption = f"The best fixed mix that is shown to meet the goal on these rows sends {split}."
    if mix.regret is not None:
        rows.append(("Estimated regret", percent_between(mix.regret), ""))
        caption += (
            " The regret is that mix's saving less the router's, and favours the router if it is negative and the goal "
            "is kept. The best possible plan is not known, and may save more."
        )
    yield TextTable(rows, ("Measure", "The router", "The fixed mix"), name="fixed-mix", caption=caption)
    yield Note(caption)


def _cost_label(result: Evaluation) -> str:
    labels = {"dollars": "Cost per million requests", "reward": "Cost in reward units", "calls": "Calls a request"}
    return labels[result.cost_unit]


def _figures(result: Evaluation) -> Iterator[tuple[str, str, str]]:
    promised = result.promised
    if result.cost_unit != "dollars":
        yield "Score", score_between(result.score), ""
        yield _cost_label(result), score_between(result.cost), ""
        return
    then = ("", "", "")  # a user's own router has promised only its goal
    if promised:
        then = (f"{promised['score'][0]:.3g}", dollars(promised["cost"][0] * _MILLION), f"{promised['saving'][0]:.1%}")
    yield "Score", score_between(result.score), then[0]
    if result.kept is not None:
        yield f"Share of {result.reference}'s quality", percent_between(result.kept), ""
    yield _cost_label(result), dollars_between(result.cost.times(_MILLION)), then[1]
    if result.saving is not None:
        yield "Saving", percent_between(result.saving), then[2]


def _calls(result: Evaluation) -> Iterator[tuple[str, str, str]]:
    for each in result.calls:
        yield f"Calls to {each.name}", f"{each.share:.1%}", "" if each.expected is None else f"{each.expected:.1%}"


REPORT = Report("Does the router keep its promise?", evaluation_blocks)
