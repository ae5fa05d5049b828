"""The job that the harness sent, and the events that answer it."""

import json
import os
import time
from pathlib import Path
from typing import Any, NoReturn

_PAUSE = 0.3


class Channel:
    def __init__(self) -> None:
        # A test that starts Python or pytest itself must not start a second driver.
        self.folder = Path(os.environ.pop("GATE_FUZZING_DRIVER"))
        others = os.environ.pop("PYTEST_PLUGINS", "").partition(",")[2]
        os.environ.update({"PYTEST_PLUGINS": others} if others else {})
        self.job: dict[str, Any] = json.loads((self.folder / "job.json").read_bytes())
        self._pending: list[dict[str, Any]] = []
        self._sent, self._last = 0, 0.0
        (self.folder / "events").mkdir(exist_ok=True)

    def send(self, event: str, **fields: object) -> None:
        self._pending.append({"event": event, **fields})
        if fields.get("probe") or time.monotonic() > self._last + _PAUSE:
            self._flush()

    def finish(self) -> NoReturn:
        self._flush()
        os._exit(0)

    def give_up(self, reason: str) -> NoReturn:
        self.send("trouble", reason=reason)
        self.finish()

    def _flush(self) -> None:
        partial = self.folder / "events/partial"
        partial.write_text(json.dumps(self._pending))
        partial.rename(partial.with_name(f"{self._sent}.json"))
        self._pending, self._sent, self._last = [], self._sent + 1, time.monotonic()
