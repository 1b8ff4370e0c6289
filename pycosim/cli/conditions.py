"""The options that `ride`, `response` and `tune` share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from pycosim.cli.options import (
    Columns,
    ForceLimit,
    Period,
    Road,
    Speed,
    Texts,
    Units,
    Values,
    given,
    option,
    pairs,
    split,
)

Command = Callable[..., None]
CONTROLLERS = (
    "passive, best-passive, skyhook, pid, lqr, lqg, preview, mpc, gain:K1,K2,K3,K4, skyhook-onoff, skyhook-clipped, "
    "groundhook, add, sh-add, clipped-lqr, valve-switch, a run's folder, an FMU, or FILE.py:NAME"
)
Controllers = Annotated[Texts, option("--controller", "C", f"{CONTROLLERS}. Repeatable.")]


def _keywords(
    vehicle: Annotated[
        str | None,
        option("--vehicle", "V", "A preset, an FMU, a settings or system file, an SSP, or a training run's folder."),
    ] = None,
    road: Road = None,
    speed: Speed = None,
    spring: Annotated[
        str | None, option("--spring", "FOLDER_OR_FMU", "A surrogate or an FMU to use as the spring.")
    ] = None,
    damper: Annotated[
        str | None,
        option(
            "--damper",
            "TABLE_OR_FOLDER_OR_FMU",
            "Damper curves, a fit or an FMU to use as the damper. For some corners, write front=FILE,rear=FILE.",
        ),
    ] = None,
    values: Values = None,
    duration: Annotated[str | None, option("--duration", "T", "By default, a measured road's, or 10 s.")] = None,
    contact: Annotated[
        str | None, option("--contact", "point|cams", "With cams, the tires envelop short obstacles.  [default: point]")
    ] = None,
    seat: Annotated[
        str | None, option("--seat", "X,Y,Z", "Where comfort is judged: forward, left and up from the centre of mass.")
    ] = None,
    period: Period = None,
    force_limit: ForceLimit = None,
    delay: Annotated[
        Texts, option("--delay", "[SIGNAL=]T", "The age of all readings, or of each. Designs allow for it.")
    ] = None,
    noise: Annotated[Texts, option("--noise", "SIGNAL=RMS", "White noise on a reading. Repeatable.")] = None,
    bias: Annotated[Texts, option("--bias", "SIGNAL=VALUE", "An offset in a reading. Repeatable.")] = None,
    quantisation: Annotated[Texts, option("--quantisation", "SIGNAL=STEP", "Round a reading. Repeatable.")] = None,
    bandwidth: Annotated[Texts, option("--bandwidth", "SIGNAL=F", "Low-pass a reading. Repeatable.")] = None,
    observations: Annotated[Texts, option("--observe", "SIGNAL", "Allow only these readings. Repeatable.")] = None,
    columns: Columns = None,
    units: Units = None,
    engine: Annotated[str | None, option("--engine", "auto|fmu", "With fmu, always run the FMU's own binary.")] = None,
) -> dict[str, Any]:
    return given(
        vehicle=vehicle,
        road=road,
        speed=speed,
        spring=spring,
        damper=damper,
        parameters=pairs(values),
        duration=duration,
        contact=contact,
        seat=seat,
        period=period,
        force_limit=force_limit,
        delay=delay and (pairs(split(delay)) if "=" in "".join(delay) else delay[-1]),
        noise=pairs(split(noise)) or None,
        bias=pairs(split(bias)) or None,
        quantisation=pairs(split(quantisation)) or None,
        bandwidth=pairs(split(bandwidth)) or None,
        observations=split(observations),
        columns=pairs(columns),
        units=pairs(units),
        engine=engine,
    )


def with_conditions(*unused: str) -> Callable[[Command], Command]:
    """Give a command these options too. Its first argument gets them, as keywords of its function."""
    shared = {name: p for name, p in inspect.signature(_keywords).parameters.items() if name not in unused}

    def extend(command: Command) -> Command:
        @functools.wraps(command)
        def run(**options: Any) -> None:
            command(_keywords(**{name: options.pop(name) for name in shared}), **options)

        _, *own = inspect.signature(command).parameters.values()
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*shared.values(), *own)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return run

    return extend
