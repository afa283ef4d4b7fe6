import pandas as pd
import pytest

import snrfloor
from snrfloor.adapters.answers import metrics, published


@pytest.mark.parametrize(
    ("metric", "answer", "gold", "score"),
    [
        ("match", "-5", "5", 0),
        ("match", "\N{MINUS SIGN}5", "-5", 1),
        ("match", "1.5", "15", 0),
        ("match", "<4", "4", 0),
        ("match", "< 4", "<4", 1),
        ("match", "-> 4", "4", 1),
        ("stated", "The answer is > 4", "4", 0),
        ("stated", "It is less than 4.", "4", 0),
        ("number", "She needs no more than 4 buses.", "4", 1),
        ("number", "So she has 2*2 = <<2*2=4>>4 buses", "4", 1),
        ("match", "1,5", "15", 0),
        ("match", "1/2", "12", 0),
        ("match", "$1,000.00", "1000", 1),
        ("match", ".50", "0.5", 1),
        ("match", "100", "1", 0),
        ("match", "(a).", "A", 1),
        ("match", "vitamin", "Vitamin A", 0),
        ("match", "北京。", "北 京", 1),
        ("contains", "It is 3.14.", "3.14", 1),
        ("contains", "It is 3.14.", "14", 0),
        ("contains", "答案是-5", "5", 0),
        ("contains", "The answer is A.", "A", 1),
        ("contains", "A is right", "A", 1),
        ("contains", "The answer is A given the text", "A", 1),
        ("contains", "A good guess is B, for a reason", "A", 0),
        ("contains", "I pick C", "I", 0),
        ("contains", "答案是B。", "B", 1),
        ("contains", "中国的首都是北京市", "北京", 1),
        ("contains", "首都は東京です", "東京", 1),
        ("contains", "เมืองหลวงคือกรุงเทพครับ", "กรุงเทพ", 1),
        ("f1", "北京市", "北京", 0.8),
        ("f1", "answer is A", "A", 0.5),
        ("f1", "a guess", "A", 0),
        ("f1", "กรุง เทพ", "กรุงเทพ", 1),
    ],
)
def test_signs_decimals_options_and_scripts(metric, answer, gold, score):
    assert metrics.METRICS[metric](answer, gold) == pytest.approx(score)


@pytest.mark.parametrize("metric", published.METRICS)
def test_plain_english_scores_as_the_published_metrics_do(metric):
    texts = ["The U.S. Navy", "us navy", "A Tale of Two Cities", "tale of two cities!", "1990-95", "an old navy", "The"]
    for answer in texts:
        for gold in texts:
            assert metrics.METRICS[metric](answer, gold) == published.METRICS[metric](answer, gold), (answer, gold)


def test_the_published_metrics_are_unchanged():
    assert (published.exact("-5", "5"), published.exact("1.5", "15"), published.token_f1("北京市", "北京")) == (1, 1, 0)


@pytest.mark.parametrize(("answer", "metric"), [("The answer is B.", "match"), ("Not A, but B.", "contains")])
def test_answers_that_the_metric_does_not_suit_get_a_caution(answer, metric):
    rows = pd.DataFrame({"small": ["B", "C"] * 40, "large": answer, "gold": "B"})
    result = snrfloor.audit(rows, base="small", costly="large", reference="gold", metric=metric)
    assert ("scoring", ("large",)) in [(each.code, each.columns) for each in result.cautions]
