"""The reports of a sweep, which is a validation that a config describes, and of its dry run."""

from dataclasses import replace

from ..studies.run.entry import SweepSize
from . import validate
from .document import Callout
from .register import Report

REPORT = replace(validate.REPORT, title="Sweep over simulated worlds")
SIZE_REPORT: Report[SweepSize] = Report(REPORT.title, lambda size, _: [Callout(f"Dry run. {size.summary}")])
