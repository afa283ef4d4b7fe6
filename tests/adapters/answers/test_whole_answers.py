"""A reply is scored by the whole of what it settles on, and alike in every command."""

import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import snrfloor
from snrfloor.adapters.answers.grades import read_grade
from snrfloor.adapters.answers.grading import misread, score_answers
from snrfloor.adapters.answers.metrics import METRICS, score_reply, suitable_metric
from snrfloor.adapters.answers.questions import read_questions
from snrfloor.adapters.answers.scorers import Asked, ByMetric
from snrfloor.core.errors import InputError
from snrfloor.core.notes import Notes
from snrfloor.core.option_letters import chosen_option


@pytest.mark.parametrize(
    ("reply", "right", "fragment"),
    [
        (r"\boxed{5\frac{1}{2}}", "5.5", "51/2"),
        ("The answer is 3 3/4.", "3.75", "3"),
        ("It takes 2½ hours.", "2.5", "21/2"),
        ("Answer: -1 1/2", "-1.5", "-1"),
        (r"\boxed{45\,000}", "45000", "45"),
        ("It costs 45 000 euros.", "45000", "0"),
        (r"\boxed{\$1,\!250}", "1250", "250"),
        (r"\boxed{\dfrac{-7}{20}}", "-0.35", "-7"),
        (r"\boxed{6 \times 10^{4}}", "60000", "6"),
        ("It is 6 x 10^-9 metres.", "6e-9", "7e-9"),
        ("That makes 2¹⁰.", "1024", "210"),
        (r"\boxed{5\sqrt{2}}", r"\sqrt{50}", "5"),
        (r"So the side is $5\sqrt{2}$ cm.", r"5\sqrt2", "2"),
        ("The answer is 5√2", "7.0710678", "5"),
        (r"The answer is $6\pi$.", r"6\pi", "6"),
        (r"Answer: \frac{\sqrt{3}}{2}", r"\frac12\sqrt{3}", "3"),
        (r"\boxed{(x+1)^2}", "x^2+2x+1", "2"),
        ("The slope is 4x.", "4x", "4"),
        (r"\boxed{(1, 2)}", "(1,2)", "2"),
        (r"\boxed{x < 4}", "x<4", "4"),
        (r"\boxed{x = 4}", "4", "5"),
        (r"\boxed{12 \text{ cm}^2}", "12", "2"),
        ("The area is 12 m².", "12", "2"),
        (r"\boxed{30^\circ}", "30", "3"),
        ("About $3 million.", "3,000,000", "3"),
        ("They meet at 3:30.", "3:30", "30"),
        ("Answer: 3 + 4 = 7 sheep, in 2 pens", "7", "3"),
        ("Answer: 1/4, or 25%", "0.25", "4"),
        ("**Answer:** **18** (from step 2)", "18", "2"),
        ("#### Step 2\nShe has 9 left.", "Half of 18 is <<18/2=9>>9.\n#### 9", "2"),
        (r"\boxed{8}. This answer is in line with step 2.", "8", "2"),
        ("1000001", "1000001", "1000000"),
        ("答案是-5。", "-5", "5"),
        ("50%", "50", "5"),
        ("5 kg", "5", "6"),
    ],
)
def test_a_number_is_read_whole(reply, right, fragment):
    assert (score_reply(reply, [right], "number"), score_reply(reply, [fragment], "number")) == (1, 0)


@pytest.mark.parametrize(
    "reply",
    [
        "The answer is 4 or 5.",
        "It is 5 or 4.",
        r"\boxed{4, 5}",
        r"\boxed{\pm 4}",
        "4/0",
        "It is less than 4.",
        "The answer is more than **4**",
        "The answer is > 4",
        "4^{9^{9^{9}}}",
        r"\boxed{4!}",
    ],
)
def test_a_hedge_or_a_larger_formula_is_not_the_number_in_it(reply):
    assert score_reply(reply, ["4"], "number") == 0


def test_formulas_are_compared_outside_the_main_thread_too():
    with ThreadPoolExecutor(1) as pool:
        scores = pool.map(score_reply, [r"3\sqrt{7}", "2(y+3)"], [[r"\sqrt{63}"], ["2y+6"]], ["number"] * 2)
    assert list(scores) == [1, 1]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("Answer: D, since option A is closed.", "D"),
        ("Answer: A because B is closed.", "A"),
        ("The answer is C given that B is closed.", "C"),
        ("Answer: B, C is closed.", "B"),
        ("answer: b", "B"),
        (r"A is close, but \boxed{\text{C}}", "C"),
        ("Answer: A. Rome\n\nB. Oslo is too far north.", "A"),
        ("The answer is (A). No, the answer is (C).", "C"),
        ("B. Vitamin C", "B"),
        ("B) Oslo. Option C is wrong.", "B"),
        ("A. Rome is far.\nB. Oslo is near.\nSo option B is correct.", "B"),
        ("Not A, but B.", "B"),
        ("A. Rome is far.\nB. Oslo is near.\nC. Bern is far.", None),
        ("(A) Rome, (B) Oslo, (C) Bern", None),
        ("Answer:\nA. Rome is far.\nB. Oslo is near.", None),
        ("A: too far. That leaves C.", None),
        ("A) Rome is wrong.", None),
        ("Answer: (B) or (C)", None),
        ("Answer: B, C", None),
        ("The answer is not B.", None),
        ("Answer: I do not know.", None),
    ],
)
def test_an_option_counts_only_if_the_reply_settles_on_it(reply, letter):
    assert chosen_option(reply) == letter


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("Oslo", 1),
        ("The capital of Norway is **Oslo**. It lies on a fjord.", 1),
        ("Oslo is the capital.", 1),
        ("It's Oslo, not Bergen.", 1),
        ("Bergen is wetter.\nAnswer: Oslo, since the king lives there.", 1),
        ("Either Bergen or Oslo. I'd say Oslo.", 1),
        ("Either Bergen or Oslo. I'd say Bergen.", 0),
        ("It is Oslo or Bergen.", 0),
        ("It is Oslo (or Bergen).", 0),
        ("Bergen, Oslo, Trondheim", 0),
        ("Oslo\nBergen\nTrondheim", 0),
        ("Oslo is not the capital.", 0),
        ("It is Oslo. Actually, it is Bergen.", 0),
        ("It is Bergen. Another city is Oslo.", 0),
    ],
)
def test_the_default_for_text_does_not_reward_naming_more(reply, score):
    assert score_reply(reply, ["Oslo"], suitable_metric(["Oslo", "Rome"])) == score


@pytest.mark.parametrize(
    ("rights", "metric"),
    [(["A", "(b)"], "choice"), (["1,200", "2 1/2"], "number"), (["3", r"2\pi"], "number"), (["1990-95"], "stated")],
)
def test_the_default_metric_follows_the_right_answers(rights, metric):
    assert suitable_metric(rights) == metric


@pytest.mark.parametrize(
    ("metric", "reply", "right"), [("stated", "Many would name Oslo here.", "Oslo"), ("choice", "A. No.\nB. Yes.", "B")]
)
def test_a_tenth_of_replies_that_only_mention_the_right_answer_is_reported(metric, reply, right):
    assert "10%" in misread([(reply, [right])] + [(right, [right])] * 9, metric)
    assert misread([(right, [right])] * 10, metric) is None


@pytest.mark.parametrize("metric", METRICS)
def test_a_table_and_a_collected_reply_score_alike(metric):
    replies = ["Answer: B, since C is shut.", "Rome?\nAnswer: Oslo", "<think>Answer: 4</think>5", "Answer: 4\nOf 9."]
    rights = ["B", "Oslo", "4", "4"]
    in_table = score_answers(pd.Series(replies, name="said"), pd.Series(rights), metric, Notes())
    collected = ByMetric(metric).score([Asked("", [right], {}) for right in rights], replies)
    assert in_table.tolist() == [each.score for each in collected]


@pytest.mark.parametrize(
    ("rubric", "reply", "grade"),
    [
        ("From 0 to 1.", "Score: 3/10", 0.3),
        ("From 0 to 1.", "**Score:** 3 out of 4", 0.75),
        ("From 0 to 1.", "Score: 85%", 0.85),
        ("From 0 to 1.", "Score: .5", 0.5),
        ("From 0 to 1.", "Score: 85", None),
        ("From 0 to 1.", "Score: 0,8", None),
        ("Is it right?", "1/2", 0.5),
        ("Is it right?", "Score: 7", None),
        ("Rate it 1-5.", "Score: 4/5", 4),
        ("Rate it 1-5.", "Score: 4/10", None),
        ("Rate it 1-5.", "Score: 3-4", None),
        ("Rate it 1-5.", "Score: 0", 0),
        ("Rate it 1-5.", "Score: 2\nA perfect score is 5.", 2),
        ("Mark it out of 10.", '{"score": 7}', 7),
        ("0-3 is poor, and 4-10 is good.", "Score: 8", 8),
        ("Give 0-1 for each of three facts.", "Score: 3", 3),
        ("Give 2 if right, 1 if close.", "Score: 1/2", 1),
        ("Give 2 if right, 1 if close.", "Score: 4/10", None),
    ],
)
def test_a_grade_is_read_on_its_rubrics_scale(rubric, reply, grade):
    assert read_grade(reply, rubric) == grade


def _letters(keys):
    frame = pd.DataFrame({"q": "Which?", "options": "oak|elm|ash", "key": keys})
    settings = {"id_column": None, "others": (), "encoding": None, "notes": Notes()}
    questions = read_questions(frame, text="q", reference="key", choices=["options"], **settings)
    return "".join(each.references[0] for each in questions.asked)


@pytest.mark.parametrize("keys", [["B", "1", "3"], ["B", "0", "2"], ["B", "oak", "ash"]])
def test_keys_may_mix_letters_with_numbers_or_texts(keys):
    assert _letters(keys) == "BAC"


@pytest.mark.parametrize(("odd", "problem"), [("2", "from 0 or from 1"), ("fir", "none of"), ("9", "not the number")])
def test_a_key_that_is_unclear_is_refused_by_name(odd, problem):
    with pytest.raises(InputError, match=f"'{odd}'.*{problem}"):
        _letters(["A", "B", odd, "C"])


@pytest.mark.parametrize(
    ("metric", "reply", "right"),
    [
        *(("number", reply, "24") for reply in ("20 + 4 = **24**", "It's 24", "So, 24", "Rs. 24", "`24`", "**24**")),
        ("choice", "Answer: D. cannot be known", "D"),
        ("choice", "The answer is B) does not move", "B"),
        ("choice", "C) Both A and B", "C"),
        ("choice", "A. Not wrong, Wrong", "A"),
    ],
)
def test_markup_short_words_and_an_options_own_text_leave_a_reply_right(metric, reply, right):
    assert METRICS[metric](reply, right) == 1


def test_a_marked_sentence_with_two_numbers_is_unread_and_reported():
    rows = pd.DataFrame({"small": ["24", "25"] * 40, "large": "Answer: After 6 days, there are 24.", "gold": "24"})
    assert snrfloor.audit(rows, base="small", costly="large", reference="gold", metric="number").verdict.in_doubt


def test_real_replies_score_as_in_lm_eval_but_for_one_that_changes_its_answer(real_data):
    """The harness takes the first letter after "the answer is". That reply goes on to settle on the right one."""
    samples = [
        (json.loads(line), "number" if path.parent.name == "gsm8k" else "choice")
        for path in real_data.glob("lm-eval/*/samples_*")
        for line in path.read_text(encoding="utf-8").splitlines()
    ]
    differing = [
        (each["filtered_resps"], each["target"], each["resps"][0][0][-18:])
        for each, metric in samples
        if score_reply(each["resps"][0][0], [each["target"]], metric) != each["exact_match"]
    ]
    assert (len(samples), differing) == (24, [(["D"], "K", "The answer is (K).")])
