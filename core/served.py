"""The format of a served plan's log, with a line of JSON for each call. docs/reference/formats.md has its keys."""

FORMAT = "snrfloor-call"
SCHEMA_VERSION = 1
#: How every line starts, so that one which follows a torn line can still be found.
LINE_START = f'{{"format":"{FORMAT}"'.encode()

#: The model's name that runs the plan.
MODEL = "plan"

#: Why a call was made: as a step of the plan, in place of one, to explore, or off the request's path.
PLAN = "plan"
FALLBACK = "fallback"
EXPLORE = "explore"
SHADOW = "shadow"

#: What each reason for a `fallback` means.
REASONS = {
    "failed": "a call failed",
    "signal": "a reply lacked a signal that the plan reads",
    "unfamiliar": "the request was unlike any that the plan was fitted on",
    "error": "the plan could not read the request",
}
#: The keys of a request's features that name its segment and its user, for a router that has no such columns.
SEGMENT = "segment"
GROUP = "group"
#: The most requests that get shadow calls in a day, by default.
SHADOW_CAP = 1000
