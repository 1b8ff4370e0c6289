"""The learning curve, as CSV and for TensorBoard."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import RecordWriter

from pycosim.tables.writer import write_csv

COLUMNS = ("step", "training_cost", "validation_cost")
#: The columns, and then the time of day.
Row = tuple[float, float, float, float]
FILES = ("curve.csv", "events.out.tfevents.curve")


def write_curves(folder: Path, rows: Sequence[Row], events_folder: Path | None = None) -> None:
    """Both files are written anew, so after a resumption they hold nothing that the checkpoint does not."""
    write_csv(folder / FILES[0], dict(zip(COLUMNS, np.array(rows).T, strict=False)))
    events = [Event(wall_time=rows[0][-1], file_version="brain.Event:2")]
    for step, *costs, moment in rows:
        values = [{"tag": n, "simple_value": c} for n, c in zip(COLUMNS[1:], costs, strict=True) if math.isfinite(c)]
        events.append(Event(wall_time=moment, step=int(step), summary={"value": values}))
    # With an absolute path, no folder's name is taken for the address of a cloud store.
    writer = RecordWriter(str(((events_folder or folder) / FILES[1]).absolute()))
    for event in events:
        writer.write(event.SerializeToString())
    writer.close()
