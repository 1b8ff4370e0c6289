"""Draw the manual's pictures from real runs. `make pictures` runs this, and it needs Chromium."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
from playwright.sync_api import Page, sync_playwright
from plotly.offline import get_plotlyjs

import pycosim
from pycosim.report.charts import COLOURS

DOCS = Path(__file__).resolve().parent


def lines(curves: dict[str, tuple], title: str, x_label: str, width: int = 700) -> go.Figure:
    traces = [
        go.Scatter(x=list(x), y=list(y), name=name, mode="lines", line={"color": colour})
        for (name, (x, y)), colour in zip(curves.items(), COLOURS, strict=False)
    ]
    figure = go.Figure(traces).update_layout(template="simple_white", width=width, height=270)
    figure.update_layout(title={"text": title, "font_size": 14, "x": 0.02}, xaxis_title=x_label)
    legend = {"x": 1, "xanchor": "right", "y": 1, "bgcolor": "rgba(0,0,0,0)"}
    return figure.update_layout(font_family="sans-serif", legend=legend, margin={"l": 45, "r": 15, "t": 36, "b": 45})


def result() -> go.Figure:
    pycosim.train("apg", "policy")
    labels = {"passive": "passive", "skyhook": "active, skyhook", "policy": "active, learned"}
    rides = pycosim.ride("sedan", "bump:height=50mm,length=3,start=2", "40km/h", list(labels), duration=3)
    frames = {label: rides[name].to_frame()[::10] for name, label in labels.items()}
    curves = {name: (frame["time"], 1000 * frame["bodyPosition"]) for name, frame in frames.items()}
    return lines(curves, "Body height [mm] over a 50 mm bump, simulated", "Time [s]", width=430)


def tutorial_response() -> go.Figure:
    (table,) = re.findall(r"(?s)```csv curves.csv\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"))
    Path("curves.csv").write_text(table)
    settings = {"soft": "passive:damperCommand=0", "firm": "passive:damperCommand=1"}
    found = pycosim.response("air-sedan", list(settings.values()), "2mm", damper="curves.csv")
    curves = {name: (found.frequencies, found.gain("bodyAcceleration", c) / 1000) for name, c in settings.items()}
    figure = lines(curves, "Body acceleration for each mm of road [m/s²]", "Frequency [Hz]")
    figure.update_layout(legend={"x": 0.02, "xanchor": "left"})
    return figure.update_xaxes(type="log", tickvals=[0.5, 1, 2, 5, 10, 20])


def air_spring_loops() -> go.Figure:
    run = '[[run]]\nname = "{0}"\nvalve = "{0}"\nmotion = "sine:amplitude=20mm,frequency=0.4"\nkeep = 2.5\n'
    Path("loops.toml").write_text(run.format("open") + run.format("shut"))
    logs = {path.stem: pd.read_csv(path) for path in pycosim.rig("rig", conditions="loops.toml", rate=50)}
    curves = {f"valve {name}": (1000 * log["compression [m]"], log["force [N]"]) for name, log in logs.items()}
    figure = lines(curves, "Force [N] on a sine of 20 mm at 0.4 Hz", "Compression [mm]")
    return figure.update_layout(legend={"x": 0.02, "xanchor": "left"})


def save(figure: go.Figure, name: str, page: Page) -> None:
    size = {"width": figure.layout.width, "height": figure.layout.height}
    draw = "([figure, size]) => Plotly.toImage(JSON.parse(figure), {format: 'svg', imageDataOnly: true, ...size})"
    (DOCS / f"{name}.svg").write_text(page.evaluate(draw, [figure.to_json(), size]) + "\n", "utf-8")


def save_report(page: Page) -> None:
    pycosim.ride("sedan", "iso:B", controllers=["passive", "skyhook", "lqr"], out="ride")
    page.goto(Path("ride/report.html").resolve().as_uri())
    page.wait_for_selector("body.drawn")
    page.screenshot(path=DOCS / "report.png")


def main() -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        program = shutil.which("chromium") or shutil.which("chromium-headless-shell")
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1150, "height": 495})
        page.add_script_tag(content=get_plotlyjs())
        for plot in (result, tutorial_response, air_spring_loops):
            save(plot(), plot.__name__.replace("_", "-"), page)
        save_report(page)


if __name__ == "__main__":
    main()
