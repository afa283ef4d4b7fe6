"""Every caution that the real tables get, with the reason that it is true of them and worth acting on.

A new caution on any of them fails here. Look at the data, and then either mend the check or add its reason.
"""

from importlib.resources import files
from typing import NamedTuple

import pandas as pd
import pytest

import snrfloor
from snrfloor.analyses.checks.stage import check_scores
from snrfloor.studies.route.entry import run_route
from snrfloor.studies.route.settings import RouteSettings


class Case(NamedTuple):
    """A table's `files`, the `options` that read them, a filter of its rows, and each caution's reason by its code."""

    files: str
    options: dict
    cautions: dict = {}  # noqa: RUF012
    where: str | None = None

    def data(self, folder):
        paths = sorted(folder.glob(self.files))
        assert paths, self.files
        return paths if self.where is None else pd.read_csv(paths[0], keep_default_na=False).query(self.where)

    def options_in(self, folder):
        return {name: folder / value if name == "examples" else value for name, value in self.options.items()}


ROUTELLM = {"base": "mistralai/Mixtral-8x7B-Instruct-v0.1", "costly": "gpt-4-1106-preview"}
MIRAGE = {"system": "condition", "score": "correct", "base": "cot", "costly": "rag_32"}
RUNS = {"system": "model", "score": "correct", "confidence": "raw_confidence"}
MINI_OR_4O = RUNS | {"base": "gpt-4o-mini", "costly": "gpt-4o"}
MMLU_PRO = {"id": "question_id", "system": "model", "score": "correct", "drop": True}
ADARAGUE = {"base": "no_retrieve", "costly": "rag_one_retrieve", "reference": "reference", "text": "question_text"}
HILLSTROM = {"logged": True, "system": "segment"}
CUSTOMER = ["recency", "history", "mens", "womens", "newbie", "channel"]
NQ = {"id": "question", "system": "condition", "score": "em_full", "base": "closedbook", "costly": "oracle"}

MMLU_TWICE = {"repeats": "MMLU has about 80 questions under both clinical knowledge and college medicine. Group them."}
INCOMPLETE = {"dropped": "37 of the 12,032 questions lack some model's answer, and are left out for all."}
FEW_CLICKS = {"overlap": "Under 70 clicks are spread over 34 or 46 items, so no item can be judged. Log more."}

#: The tables of `audit` name a base system, and the others are those of `choose`.
TABLES = {
    "AdaRAGUE, test": Case("adarague/hotpotqa_test.csv", ADARAGUE),
    "AdaRAGUE, train": Case("adarague/hotpotqa_train.csv", ADARAGUE),
    "AlpacaEval": Case("alpacaeval/scores.csv.gz", {"id": "prompt_id", "system": "model", "score": "win"}),
    **{
        f"Cascades, {task}": Case(
            f"cascades/{task}-runs.csv.gz", RUNS | {"examples": f"cascades/{task}-prompts.csv.gz", "text": "prompt"}
        )
        for task in ("mmlu", "medmcqa", "gsm8k")
    },
    "Cascades, mmlu, with tied confidences": Case("cascades/mmlu-runs.csv.gz", MINI_OR_4O),
    "Cascades, medmcqa, a pair": Case("cascades/medmcqa-runs.csv.gz", MINI_OR_4O),
    "Cascades, gsm8k, a pair": Case(
        "cascades/gsm8k-runs.csv.gz",
        MINI_OR_4O,
        {"few_changes": "The two models differ on only 22 of the 300 problems. Collect more."},
    ),
    "Hillstrom": Case("hillstrom/*.gz", HILLSTROM | {"score": "visit"}),
    **{
        f"Hillstrom, {score}": Case(
            "hillstrom/*.gz",
            HILLSTROM | {"score": score, "base": "No E-Mail", "costly": "Mens E-Mail", "features": CUSTOMER},
        )
        for score in ("visit", "spend")
    },
    **{
        f"MIRAGE, {reader}": Case("mirage/table.csv.gz", MIRAGE, MMLU_TWICE, f"reader == '{reader}'")
        for reader in ("gpt-35-turbo-16k", "gpt-4-32k")
    },
    "MMLU-Pro": Case("mmlu-pro/scores.csv.gz", MMLU_PRO, INCOMPLETE),
    "MMLU-Pro, with its questions": Case(
        "mmlu-pro/scores.csv.gz",
        MMLU_PRO | {"examples": "mmlu-pro/questions.csv.gz", "text": "question"},
        INCOMPLETE | {"repeats": "About 360 questions stand twice or more, and their scores correlate by 0.79."},
    ),
    **{
        f"Natural Questions, {model}": Case(f"nq-readers/qa_baselines_{model}*", NQ)
        for model in ("claude", "deepseek", "gemini", "gpt")
    },
    **{
        f"Open Bandit, {name}": Case(
            f"open-bandit/{name}.csv.gz", {"logged": True, "system": "item_id", "score": "click"}, FEW_CLICKS
        )
        for name in ("bts-men", "bts-women", "random-men", "random-women")
    },
    "RouteLLM, a file for each subject": Case("routellm/mmlu/responses/*.csv", ROUTELLM, MMLU_TWICE),
    "SummEval": Case("summeval/table.csv", {"id": "doc_id", "repeat": "aspect", "score": "human_mean"}),
    "SummEval, with a judge": Case(
        "summeval/table.csv",
        {"id": "doc_id", "repeat": "aspect", "score": "gpt-4o", "label": "human_mean", "base": "M11", "costly": "M22"},
    ),
    "ZeroEval": Case("zeroeval/runs.csv.gz", {"system": "model", "text": "prompt"}),
}

READERS = {
    "MIRAGE": Case(
        "mirage/table.csv.gz", {"query": "id", "score": "correct", "stratum": "dataset", "baseline": "cot"}, MMLU_TWICE
    ),
    "Natural Questions": Case(
        "nq-readers/*.csv",
        {"query": "question", "score": "em_full", "baseline": "closedbook", "reader_from": "qa_[^_]+_(.+)_per_example"}
        | {"condition": ["condition", "num_documents", "gold_index"]},
        {
            "missing": "Two models answered 300 questions with documents, and only 100 without. Run the rest.",
            "dropped": "So the other 200 questions have no utility.",
            "small_sample": "There are four readers. Add more.",
            "binary": "The scores are 0 or 1, so the signed geometry should not be read.",
        },
    ),
}

#: A router is fitted on a random half of the examples. Each case has its command's options, and a column of ids.
ROUTERS = {
    "RouteLLM": (
        snrfloor.audit,
        "prompt",
        Case("routellm/mmlu/responses/mmlu_high*.csv", ROUTELLM | {"text": "prompt"}),
    ),
    "MIRAGE": (
        snrfloor.audit,
        "id",
        Case("mirage/table.csv.gz", MIRAGE | {"features": "dataset"}, MMLU_TWICE, "reader == 'gpt-4-32k'"),
    ),
    "Cascades": (snrfloor.choose, "id", Case("cascades/mmlu-runs.csv.gz", RUNS | {"keep": 0.9})),
    "ZeroEval": (
        snrfloor.choose,
        "id",
        Case("zeroeval/runs.csv.gz", {"system": "model", "features": "task", "spend": 0.001}),
    ),
}

SHIPPED = {
    "amazon-local": {"few_changes": "The call changes the reward in only 9 of the 100 windows."},
    **{name: {} for name in ("amazon-no-model", "amazon-no-model-20", "mind-local", "mind-no-model")},
    **{name: {} for name in ("rees46-local", "rees46-no-model")},
}


def codes(cautions):
    return sorted(caution.code for caution in cautions)


def codes_of_table(data, **options):
    """The cautions that every command gives before its analysis."""
    table = snrfloor.load_scores(data, **options)
    return codes([*table.notes.cautions, *check_scores(table)])


@pytest.mark.parametrize("name", TABLES)
def test_the_cautions_of_audit_and_choose(real_data, name):
    case = TABLES[name]
    assert codes_of_table(case.data(real_data), **case.options_in(real_data)) == sorted(case.cautions)


def test_an_audit_that_reads_the_bases_tied_confidence_keeps_its_examples(real_data):
    path = real_data / "cascades" / "mmlu-runs.csv.gz"
    result = snrfloor.audit(path, **MINI_OR_4O, policies="ridge", n_resamples=99, controls=False)
    assert (result.cautions, result.groups) == ((), None)


@pytest.mark.parametrize("name", READERS)
def test_the_cautions_of_stability(real_data, name):
    case = READERS[name]
    result = snrfloor.stability(case.data(real_data), **case.options, operator="single", n_resamples=19, controls=False)
    assert codes(result.cautions) == sorted(case.cautions)


@pytest.mark.parametrize("name", ROUTERS)
def test_the_cautions_of_route_and_evaluate(real_data, tmp_path, name):
    fit, id_column, case = ROUTERS[name]
    rows = case.data(real_data)
    if isinstance(rows, list):
        rows = pd.concat([pd.read_csv(path, keep_default_na=False) for path in rows], ignore_index=True)
    is_fitted = rows[id_column].isin(rows[id_column].drop_duplicates().sample(frac=0.5, random_state=0))
    quick = {"policies": "ridge", "n_resamples": 99, "controls": False} if fit is snrfloor.audit else {}
    router = fit(rows[is_fitted], **case.options, **quick).router
    router.save(tmp_path / "router.json")
    for half in (rows[is_fitted], rows[~is_fitted]):
        assert run_route(tmp_path / "router.json", half, RouteSettings()).cautions == ()
    assert codes(snrfloor.evaluate(router, rows[~is_fitted]).cautions) == sorted(case.cautions)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_cautions_of_the_shipped_recommender_runs(name):
    rows = pd.read_csv(files("snrfloor.results") / name / "rewards.csv")
    features = list(rows.loc[:, "log_history":"taste_4"])
    assert codes_of_table(rows, base="base", costly="costly", features=features) == sorted(SHIPPED[name])
