"""What a score's name says about it: which metric it is, and whether lower is better."""

import re
from collections.abc import Sequence

from .cautions import Caution, UnstatedDirection
from .errors import InputError, listing

#: Each pattern matches whole words, in a name that `_words` has spaced out.
_LOWER = re.compile(
    r"\b((log)?loss(es)?|err(ors?|ored)?|[wctde]er|[rn]?mse|s?mape|mae|nll|ppl|perplexity|bp[bc]|bits per \w+"
    r"|cross entropy|neg(ative)? log (likelihood|prob)|brier|ece|crps|regret|penalty|distance|levenshtein|lpips"
    r"|f[pn]r|latency|latencies|delay|duration|elapsed|runtime|(?<!test )time|seconds|ttft|costs?|fail(s|ed|ures?)?"
    r"|mistakes?|wrong|incorrect|violations?|toxic(ity)?|hallucinat\w+|(mean|avg|average|median) rank)\b"
)
_HIGHER = re.compile(
    r"\b(acc|accuracy|em|exact match|f 1|precision|recall|auc|auroc|bleu|rouge\w*|chrf|ndcg|mrr|correct|pass|passed"
    r"|success|wins?|quality|similarity|reward|utility)\b"
)
#: Words that turn a loss into a gain wherever they stand, as in neg_mean_squared_error and latency_saved.
_TURNED = re.compile(
    r"\b(neg(ative)?(?! log (likelihood|prob))|negated|minus|inv|inverse|reciprocal|gain|improvement|reduction|decrease"
    r"|saved|savings?|avoided|fixed|caught|detected|detection)\b"
)
#: Words that do so just before it, as in no_error, or that make it no measure, as in low_cost and watch_time.
_TURNED_BEFORE = re.compile(r"\b(no|not|non|without|zero|low|high|on|real|watch|dwell|play|session) $")
_TURNED_AFTER = re.compile(r" (free|less|aware|correction)\b")
_ONE_MINUS = re.compile(r"^\W*-\s*[a-z]|(?<![\w.-])(1|100)\s*[-/]\s*[a-z]", re.IGNORECASE)
#: The metrics that can be told apart by name, each with its spellings.
_METRICS = {
    "normalised accuracy": r"acc(uracy)? norm",
    "accuracy": r"acc|accuracy|em|exact match",
    "F1": r"f 1",
    "WER": r"wer",
    "CER": r"cer",
    "MAE": r"mae",
    "MSE": r"mse",
    "RMSE": r"rmse",
    "BLEU": r"bleu",
    "ROUGE": r"rouge\w*",
    "chrF": r"chrf",
    "NDCG": r"ndcg",
    "MRR": r"mrr|recip rank",
    "MAP": r"map",
    "precision": r"precision",
    "recall": r"recall",
    "loss": r"loss|nll",
    "perplexity": r"perplexity|ppl",
    "error": r"err|errors?",
    "latency": r"latency",
}


def _words(name: str) -> str:
    """Return the name's words and numbers in lower case, between single spaces: "valLoss_2" gives "val loss 2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", name.replace("nDCG", "ndcg"))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def looks_lower_is_better(name: str) -> bool:
    """Return whether the name is that of a loss, an error, a time or the like.

    >>> [looks_lower_is_better(name) for name in ("val_loss", "WER", "error_free", "no_error", "loss_no_rag")]
    [True, True, False, False, True]
    """
    words = _words(name)
    if _HIGHER.search(words) or _TURNED.search(words) or _ONE_MINUS.search(name):
        return False
    return any(
        not _TURNED_BEFORE.search(words[: found.start()]) and not _TURNED_AFTER.match(words, found.end())
        for found in _LOWER.finditer(words)
    )


def looks_higher_is_better(name: str) -> bool:
    """Return whether the name is that of an accuracy or the like, and of nothing that could be a loss."""
    words = _words(name)
    if _LOWER.search(words) or _TURNED.search(words) or _ONE_MINUS.search(name):
        return False
    return any(not _TURNED_BEFORE.search(words[: found.start()]) for found in _HIGHER.finditer(words))


def metric_in(name: str) -> str | None:
    """Return the well-known metric that a name mentions, such as "F1" for "large_f1", or None."""
    words = _words(name)
    for metric, spellings in _METRICS.items():
        if re.search(rf"\b({spellings})\b", words):
            return metric
    return None


def direction_cautions(names: Sequence[str], *, lower_is_better: bool, higher_is_better: bool = False) -> list[Caution]:
    """Return a `direction` caution if the `names` of the scores go against the direction that they are read in."""
    if lower_is_better and higher_is_better:
        raise InputError("Give one direction: --lower-is-better or --higher-is-better.")
    suspects = tuple(dict.fromkeys(filter(looks_higher_is_better if lower_is_better else looks_lower_is_better, names)))
    if higher_is_better or not suspects:
        return []
    if lower_is_better:
        message = (
            f"Lower scores were taken as better, but the name of {listing(suspects)} suggests that higher is better. "
            "If it is, the answer is reversed: leave out --lower-is-better."
        )
        return [Caution("direction", message, suspects)]
    message = (
        f"The name of {listing(suspects)} suggests that lower is better. If it is, pass --lower-is-better, and if "
        "not, --higher-is-better."
    )
    return [UnstatedDirection("direction", message, suspects)]
