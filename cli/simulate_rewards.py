"""snrfloor simulate rewards"""

from .simulate import command_for

rewards = command_for("rewards")
