"""snrfloor simulate systems"""

from .simulate import command_for

systems = command_for("systems")
