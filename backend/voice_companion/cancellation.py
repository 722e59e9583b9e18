"""Tells whether a task is really being stopped, whatever the code that it called has raised."""

import asyncio
from collections.abc import Callable


def is_own_cancellation(error: BaseException) -> bool:
    """An app's code that awaits a cancelled task of its own has failed. It has not stopped ours."""
    task = asyncio.current_task()
    return isinstance(error, asyncio.CancelledError) and bool(task and task.cancelling())


def stop_signal() -> Callable[[], bool]:
    """Says whether the task that made it is being cancelled, for the loops in its task group.

    A group cancels them only once, and a library may swallow that or raise an error in its place.
    """
    owner = asyncio.current_task()
    return lambda: bool(owner and owner.cancelling())
