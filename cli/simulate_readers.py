"""snrfloor simulate readers"""

from .simulate import command_for

readers = command_for("readers")
