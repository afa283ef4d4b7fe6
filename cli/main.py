"""The snrfloor command. It imports next to nothing until Ctrl-C is looked after."""

import sys

from .interrupts import KEPT, interruptible


def main(arguments: list[str] | None = None) -> None:
    """Run a command. After one message, bad input exits with 2, a fault of the machine with 1 and Ctrl-C with 130.

    Without `arguments`, it takes those of the process, which is then expected to end with the command.
    """
    with interruptible(whole_process=arguments is None) as ctrl_c:
        from ..core.errors import InputError
        from ..core.progress import showing
        from .app import app
        from .options import tell
        from .standard_output import OutputError, checked_output
        from .startup import start_quickly

        start_quickly()
        try:
            with checked_output(), showing(), ctrl_c.prevailing():
                app(arguments, prog_name="snrfloor")
        except InputError as error:
            tell(f"Error: {error}")
            sys.exit(2)
        except OutputError as error:
            print(f"Error: standard output could not be written in full: {error}. {KEPT}", file=sys.stderr)
            sys.exit(1)
        except (OSError, MemoryError) as error:
            tell(f"Error: {str(error) or 'out of memory'}. {KEPT} Free some space or memory, and run it again.")
            sys.exit(1)
