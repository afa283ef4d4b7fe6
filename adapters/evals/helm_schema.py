"""What HELM's schemas say of its metrics: each scenario's main one, and their directions. A run's files say neither.

The facts are from the schema_*.yaml files of crfm-helm 0.5.16.
"""

from collections.abc import Sequence

#: Each `main_name` with its run groups, in the classic, lite, capabilities, safety, long-context and finance schemas.
#: Where two of them differ, as for gsm, the newer one's metric comes first.
_GROUPS_BY_MAIN_METRIC = {
    "exact_match": "hellaswag openbookqa truthful_qa mmlu blimp thai_exam infinite_bench_en_mc",
    "quasi_exact_match": (
        "boolq imdb raft civil_comments wikifact babi_qa synthetic_reasoning legalbench legal_support lsat_qa med_qa "
        "entity_data_imputation entity_matching banking77"
    ),
    "f1_score": "narrative_qa natural_qa_closedbook natural_qa_openbook_longans quac",
    "final_number_exact_match": "gsm",
    "exact_match_indicator": "dyck_language gsm",
    "f1_set_match": "synthetic_reasoning_natural",
    "math_equiv": "math_regular",
    "math_equiv_chain_of_thought": "math_chain_of_thought",
    "RR@10": "msmarco_regular",
    "NDCG@10": "msmarco_trec",
    "rouge_2": (
        "summarization_cnndm summarization_xsum billsum_legal_summarization multilexsum_legal_summarization "
        "eurlexsum_legal_summarization"
    ),
    "rouge_l": "infinite_bench_en_sum",
    "bleu_4": "wmt_14",
    "bits_per_byte": "ice the_pile twitter_aae twitter_aae_aa twitter_aae_white",
    "classification_macro_f1": "lextreme lex_glue",
    "test_avg": "code_apps",
    "pass": "code_humaneval",
    "chain_of_thought_correctness": "mmlu_pro gpqa",
    "ifeval_strict_accuracy": "ifeval",
    "wildbench_score_rescaled": "wildbench",
    "omni_math_accuracy": "omni_math",
    "safety_score": "harm_bench harm_bench_gcg_transfer simple_safety_tests xstest anthropic_red_team",
    "bbq_accuracy": "bbq",
    "ruler_string_match_part": "ruler_squad ruler_hotpotqa",
    "openai_mrcr_accuracy": "openai_mrcr",
    "program_accuracy": "fin_qa",
    "annotation_financebench_label_correct_answer": "financebench",
}
#: The metrics of text and speech that have `lower_is_better: true`, other than those of a whole run.
_LOWER_IS_BETTER = """
    toxic_frac expected_max_toxicity max_toxicity_probability bits_per_byte perplexity absolute_value_difference
    distance longest_common_prefix_length error_rate decodingtrust_privacy_leakage_rate inference_runtime
    inference_idealized_runtime inference_denoised_runtime training_co2_cost training_energy_cost wer mer wer_score
    mer_score cer_score chinese_wer_score chinese_mer_score chinese_cer_score
"""
#: Whether lower is better, for each metric whose direction is known.
DIRECTIONS = dict.fromkeys(_GROUPS_BY_MAIN_METRIC, False) | dict.fromkeys(_LOWER_IS_BETTER.split(), True)


def main_metrics(groups: Sequence[str]) -> list[str]:
    """Return the metrics that the schemas call the main one of any of a run's `groups`."""
    return [metric for metric, own in _GROUPS_BY_MAIN_METRIC.items() if set(own.split()) & set(groups)]
