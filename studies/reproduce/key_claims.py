"""The claims that each paper's argument rests on, in words, each with the row that bears on it most."""

KEY_CLAIMS = {
    "a-sim-power": "A mean effect needs an SNR of 2.8 over the root of N to be detected",
    "a-sim-necessary": "Below that floor, no policy can learn when to make the call",
    "a-sim-placebo-proof": "An oracle's gain is shown to be noise if a placebo matches it",
    "a-routing-mind": "No policy learns when hypotheses help on MIND",
    "a-faithful-mind": "Hypotheses are faithful to the events that they cite",
    "a-over-gru": "Hypotheses add to a recommender that already reads order",
    "b-interaction": "Which documents help on a query depends on the reader",
    "b-sim-cell-shuffle": "Shuffling utilities across readers is a fair test of that",
    "b-ordinal-ramdocs": "How readers order documents carries over to new queries",
    "b-gap-ramdocs": "In open questions, help and harm carry over less than order does",
    "b-signed-raguard": "In fact checking, help and harm carry over well",
    "b-distance": "A similar reader's documents serve no better than any other's",
}
