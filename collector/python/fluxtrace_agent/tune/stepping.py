"""Step mode."""

import builtins
from _thread import get_ident
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from _pydevd_bundle import (
    pydevd_comm,
    pydevd_frame_utils,
)

from ..link import Link
from .debugger import NOTHING, STEP_OUT, SUSPEND
from .tracing import TracingDebugger

globals()["__builtins__"] = dict(vars(builtins))  # see link.py

_BREAK = 111


def _top_frame_only(frame: FrameType) -> Any:
    """Go asks for no more, and a stop would otherwise cost in proportion to the stack's depth."""
    frames = pydevd_frame_utils.FramesList()
    frames.append(frame)
    return frames


class SteppingDebugger(TracingDebugger):
    """Runs on pydevd's trace function in every Python version: each event is a stop that Go serves."""

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._snapshot: Callable[[], object] = NOTHING
        self.db._do_wait_suspend = self._wait
        self.db.in_project_scope = NOTHING  # It reads the file system.
        pydevd_frame_utils.create_frames_list_from_frame = _top_frame_only
        self.stop = lambda frame, snapshot: self._converse(partial(self._stop, frame, snapshot))
        pydevd_comm.snapshot = self._take  # An evaluate request without a frame sees this module's names.

    def _stop(self, frame: FrameType, snapshot: Callable[[], object]) -> None:
        db, thread = self.db, self.current_thread()
        self._stopped, self._snapshot = get_ident(), snapshot
        try:
            db.set_suspend(thread, _BREAK if frame not in self.snapshots.running else STEP_OUT)
            type(db).do_wait_suspend(db, thread, frame, "line", None)
        finally:
            self._stopped, self._snapshot = 0, NOTHING

    def _wait(self, thread: Any, *args: object) -> bool:
        """Serve Go until it steps. Stock pydevd would then tie the step to one frame, and lose coroutines."""
        while thread.additional_info.pydev_state == SUSPEND:
            self._serve()
        return False

    def _take(self) -> None:
        self._snapshot()
        self.link.flush()
