"""`gate-fuzzing trajectory`: picks a subcommand and imports only that one."""

import gc
import importlib
import os
import sys
from contextlib import suppress
from typing import Any, NoReturn

import click

from ...suites.errors import UserError

_SUBCOMMANDS = ("lab", "detect", "hook", "verify", "fuzz")


class _Trajectory(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SUBCOMMANDS:
            return None
        found: click.Command = importlib.import_module(f".trajectory_{cmd_name}", __package__).command
        return found

    def main(self, args: Any = None, *rest: Any, **options: Any) -> Any:
        """Claude Code runs the call after any exit code but 2, so the hook may fail in no other way."""
        named = next((word for word in args or () if word in _SUBCOMMANDS), None)
        if named != "hook" or "--self-test" in args:
            return super().main(args, *rest, **options)
        gc.disable()  # the process lasts a tenth of a second, and the agent waits for it
        try:
            return super().main(args, *rest, **options)
        except click.ClickException as error:
            block(f"{error.format_message()} See `gate-fuzzing trajectory hook --help`.")
        except (UserError, OSError) as error:
            block(str(error))
        except BaseException as error:
            block(f"the hook failed: {error!r}")


def block(reason: str) -> NoReturn:
    """Leaves at once: a failure to flush a stream on the way out would change the exit code."""
    with suppress(BaseException):
        from ..safetext import for_terminal

        os.write(sys.stderr.fileno(), for_terminal(f"gate-fuzzing blocked this call. {reason}\n").encode())
    os._exit(2)


command = _Trajectory(help="Stop a chain of allowed steps before it reaches a forbidden state.")
