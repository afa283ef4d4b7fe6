"""How a call ended. Replies, tools' logs and users' tables all use these names."""

#: Only such a reply is a whole answer.
OK = "ok"
REFUSED = "refused"
CUT_OFF = "cut_off"
TOO_LONG = "too_long"
FAILED = "failed"
#: What a failed call is called in an evaluation tool's log.
ERRORED = "errored"
#: A whole reply that its scorer or judge gave no score.
UNSCORED = "unscored"
CANCELLED = "cancelled"
NOT_RUN = "not run"
INVALID = "invalid"
#: A call that was left unmade at random, so that the others can stand for it.
SKIPPED = "skipped"

#: The ways in which a model's reply can end.
STATUSES = (OK, REFUSED, CUT_OFF, TOO_LONG, FAILED)
#: Such requests will recur in production, so they get the lowest score.
UNANSWERED = (REFUSED, TOO_LONG)
#: Such a call gave no whole answer, whatever text it left.
FAILURES = (CUT_OFF, FAILED, ERRORED, "error", "timeout")
#: These are no fault of the system's. A firm verdict has to survive giving any other unscored call the lowest score.
BLAMELESS = (UNSCORED, CANCELLED, NOT_RUN, INVALID, SKIPPED)
