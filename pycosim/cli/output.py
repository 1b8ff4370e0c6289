"""Results on the terminal."""

import shutil
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pycosim.report.columns import Rows, blocks
from pycosim.storage.formats import to_json


def print_json(result: Any) -> None:
    """An object's attributes, or a dict, with what made it if the result does not say that itself."""
    from pycosim.report.provenance import call_provenance

    fields = result if isinstance(result, Mapping) else vars(result)
    print(to_json({**fields, "provenance": fields.get("provenance") or call_provenance()}))


def print_lines(*lines: str) -> None:
    """On a terminal, they wrap between words."""
    width = shutil.get_terminal_size().columns
    for line in lines:
        print(textwrap.fill(line, width, break_on_hyphens=False, break_long_words=False))


def print_table(rows: Rows, text_columns: Sequence[int] = (0,)) -> None:
    """The first row is the header. Cells are never markup. Columns that do not fit go on in a further table."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    for count, block in enumerate(blocks(rows, console.width, text_columns)):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        for heading, width, is_text in zip(block.rows[0], block.widths, block.is_text, strict=True):
            table.add_column(Text(heading), justify="left" if is_text else "right", overflow="fold", width=width)
        for row in block.rows[1:]:
            table.add_row(*map(Text, row))
        console.print(*[""] * bool(count), table)


def print_figures(result: Any, labels: dict[str, str]) -> None:
    """The named fields of a result, one a row."""
    values = vars(result)
    shown = {
        key: f"{value:.4g}" if isinstance(value, float) else str(value or "unknown") for key, value in values.items()
    }
    print_table([["Figure", "Value"], *([label, shown[key]] for key, label in labels.items())])


@contextmanager
def progress_bar() -> Iterator[Callable[[float, float], None]]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    progress = Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=Console(stderr=True))
    bar = progress.add_task("Training", total=1)

    def show(done: float, cost: float) -> None:
        progress.update(bar, completed=done, description=f"Training, cost {cost:.4g}")
        progress.start()

    try:
        yield show
    finally:
        if progress.live.is_started:
            progress.stop()
