"""What the names of scores suggest."""

import pytest

from snrfloor.core.score_names import direction_cautions, looks_lower_is_better, metric_in

LOSSES = (
    "loss|val_loss|testLoss|test_error|Error rate (%)|WER|wer_large|small.cer|rmse2|word_perplexity|ppl|latency_ms"
    "|p95Latency|response time|loss_no_rag|no_rag_loss|error_without_retrieval|negative_log_likelihood|brier_score"
    "|edit_distance|bits_per_byte|hallucinated|cost_usd|wer,none|llama-3.1-loss|gpt-4-1-wer|is_incorrect"
)
OTHERS = (
    "score|answer|lower|power|cancer|terror|glossary|lossless|costly|error_free|ErrorFree|no_error|without_errors"
    "|non_toxic|neg_log_loss|neg_mean_squared_error|1-wer|1 - WER|-loss|error_detection_f1|acc_focal_loss|win_loss"
    "|loss_reduction|latency_saved|low_cost|watch_time|on_time|test_time_compute|reciprocal_rank|log_likelihood"
)


@pytest.mark.parametrize("name", LOSSES.split("|"))
def test_the_name_of_a_loss_is_noticed(name):
    assert looks_lower_is_better(name)


@pytest.mark.parametrize("name", OTHERS.split("|"))
def test_a_false_friend_is_not_taken_for_a_loss(name):
    assert not looks_lower_is_better(name)


@pytest.mark.parametrize(
    ("names", "lower_is_better", "suspects"),
    [
        (["small_wer", "large_wer"], False, [("small_wer", "large_wer")]),
        (["small_wer", "large_wer"], True, []),
        (["accuracy"], True, [("accuracy",)]),
        (["accuracy"], False, []),
        (["not_correct", "1-acc", "small"], True, []),
    ],
)
def test_a_name_that_goes_against_the_direction_is_a_caution(names, lower_is_better, suspects):
    cautions = direction_cautions(names, lower_is_better=lower_is_better)
    assert [caution.columns for caution in cautions] == suspects
    assert all(caution.code == "direction" and caution.could_reverse for caution in cautions)


def test_metrics_are_told_apart_by_name():
    assert metric_in("small_acc") == metric_in("Accuracy (large)") == metric_in("em_rag")
    assert len({metric_in(name) for name in ("acc", "acc_norm", "largeF1", "nDCG@10", "gemma")}) == 5
