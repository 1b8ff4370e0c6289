"""Results on the terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pycosim.storage.formats import to_json


def print_json(result: Any) -> None:
    print(to_json(result))


def print_table(rows: Sequence[Sequence[str]], text_columns: Sequence[int] = (0,)) -> None:
    """The first row is the header. Cells are shown as they are, never as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for k, heading in enumerate(rows[0]):
        table.add_column(Text(heading), justify="left" if k in text_columns else "right", overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(Text, row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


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
