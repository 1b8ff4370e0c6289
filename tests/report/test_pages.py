"""The reports in a real browser: Chromium on PATH, or the one that PYCOSIM_BROWSER names."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import pycosim
from pycosim.report.simulation import write_simulation_report

MARKUP = "<b>$x$ %{y} &amp; </script><img src=x>"
LONG = "laws.py:adaptive_skyhook_with_gain_scheduling:c=3000,soft=0.2,hard=0.9,variant="

# Text that is cut off or leaves the page, large figures that break, labels that overlap, and legends that scroll.
FAULTS = """() => {
  const faults = [], box = (element) => element.getBoundingClientRect();
  const overlap = (a, b) =>
    a.left + 1 < b.right && b.left + 1 < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
  const page = box(document.body);
  for (const element of document.querySelectorAll("h1, p, td, th, .card"))
    if (element.scrollWidth > element.clientWidth + 1 || box(element).right > page.right)
      faults.push(element.innerText);
  for (const value of document.querySelectorAll(".card strong:not(.long)"))
    if (box(value).height > 1.5 * parseFloat(getComputedStyle(value).lineHeight)) faults.push(value.innerText);
  for (const chart of document.querySelectorAll(".chart")) {
    const outer = box(chart), texts = [...chart.querySelectorAll("svg text")].filter((text) => text.textContent);
    const boxes = texts.map(box);
    boxes.forEach((own, k) => {
      const isOut =
        own.left < outer.left || own.right > outer.right || own.top < outer.top || own.bottom > outer.bottom;
      if (isOut || boxes.slice(0, k).some((other) => overlap(own, other))) faults.push(texts[k].textContent);
    });
    if (Number(chart.querySelector(".scrollbar")?.getAttribute("height"))) faults.push("a legend that scrolls");
    if (!chart.querySelector(".scatterlayer path")) faults.push("an empty chart");
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def opened():
    """Opens a report, and checks it. No page may raise an error or ask for anything, then or later."""
    names = (os.environ.get("PYCOSIM_BROWSER"), "chromium-headless-shell", "chromium", "google-chrome")
    if not (browser := next(filter(None, map(shutil.which, filter(None, names))), None)):
        pytest.skip("there is no Chromium on PATH, and PYCOSIM_BROWSER names none")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(viewport={"width": 1300, "height": 900})
        expect.set_options(timeout=60_000)  # The default of 5 s is too short for a busy machine.
        complaints = []
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))

        def visit(report):
            assert Path(report).stat().st_size < 10e6
            page.goto(Path(report).resolve().as_uri())
            page.wait_for_selector("body.drawn", timeout=120_000)
            assert (page.evaluate(FAULTS), complaints) == ([], [])
            assert not page.locator("b, img").count()
            assert pycosim.__version__ in page.inner_text("#what-made-this")
            return page

        yield visit
        assert not complaints


def ten_controllers():
    def skyhook(name, gain):
        def law(signals):
            return {"force": -gain * signals["bodyVelocity"]}

        law.__name__ = name
        return law

    return ["passive", skyhook(MARKUP, 4000), *(skyhook(f"{LONG}{k}", 200 * k) for k in range(1, 9))]


def test_ten_controllers_with_long_names_can_be_read_hidden_zoomed_and_printed(opened):
    road = Path("<b>$x$ & y.csv")
    pycosim.road("iso:B", length=125, out=road)
    ride = pycosim.ride(road=road, controllers=ten_controllers(), out="ride")
    page = opened("ride/report.html")
    assert road.name in page.inner_text("h1 + p")
    assert page.inner_text("#result td").endswith(MARKUP) and ride.ranking()[1][0].endswith(MARKUP)

    chart = page.locator("#over-time .chart")
    assert chart.locator(".legendtext").all_text_contents() == list(ride)
    lines = chart.locator(".subplot.xy .scatterlayer .trace")
    expect(lines).to_have_count(2)
    chart.locator(".legendtoggle").first.click()
    expect(lines).to_have_count(1)

    # What is left is the controller with the markup. The pointer goes to its largest acceleration in view.
    def shown_times():
        return chart.evaluate("chart => chart.layout.xaxis.range")

    (start, end), frame = shown_times(), ride[MARKUP].to_frame()
    low, high = chart.evaluate("chart => chart.layout.yaxis.range")
    time, value = (
        frame[frame["time"].between(start, end)].nlargest(1, "bodyAcceleration").iloc[0][["time", "bodyAcceleration"]]
    )
    area = chart.locator(".nsewdrag").first.bounding_box()
    x, y = (
        area["x"] + area["width"] * (time - start) / (end - start),
        area["y"] + area["height"] * (high - value) / (high - low),
    )
    page.mouse.move(x, y)
    label = chart.locator(".hovertext")
    expect(label).to_contain_text(MARKUP)
    assert float(re.search(r"²\]: ([\d.]+)", label.text_content())[1]) == pytest.approx(value, rel=0.05)

    page.mouse.move(area["x"] + area["width"] / 4, y)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] / 2, y, steps=2)
    page.mouse.up()
    page.wait_for_function("([chart, end]) => chart.layout.xaxis.range[1] < end", arg=[chart.element_handle(), end])
    assert shown_times() == pytest.approx(start + (end - start) * np.array([0.25, 0.5]), abs=0.02)

    page.emulate_media(media="print")
    widths = [one.bounding_box()["x"] + one.bounding_box()["width"] for one in page.locator(".chart, table").all()]
    page.emulate_media(media="screen")
    assert max(widths) <= 186 / 25.4 * 96  # A4, less the margins.


@pytest.mark.soak
def test_hundreds_of_signals_zoom_together(opened):
    time = np.linspace(0, 1, 20_001)
    signals = {f"{part}{k}.x": np.sin(k * time) for part in ("mass", MARKUP) for k in range(1, 400)}
    write_simulation_report(Path("many.html"), MARKUP, {"time": time, **signals}, {}, {"version": pycosim.__version__})
    page = opened("many.html")
    assert "600 of the 798 signals" in page.inner_text("#over-time p") and page.locator("#signals tr").count() == 799
    page.evaluate("Plotly.relayout(document.querySelector('.chart'), {'xaxis.range': [0.2, 0.3]})")
    assert page.locator(".chart").last.evaluate("chart => chart.layout.xaxis.range") == [0.2, 0.3]


@pytest.mark.soak
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(make, id=name)
        for name, make in {
            "full car": lambda: pycosim.ride(
                "full-car", controllers=["passive", *(f"skyhook:{c}00" for c in range(1, 10))], out="out"
            ),
            "one-sided bump": lambda: pycosim.ride(
                "full-car", "bump:side=left", controllers=["passive", "skyhook:3000"], duration=2, out="out"
            ),
            "half car": lambda: pycosim.ride("half-car", "bump", out="out"),
            "response": lambda: pycosim.response(controllers=ten_controllers(), frequencies=[0.5, 1, 5, 20], out="out"),
            "four posts": lambda: pycosim.response("full-car", ["passive", "skyhook:2000"], "1mm", out="out"),
            "tune": lambda: pycosim.tune(
                vary={"damping": (500, 5000)}, limits={"rms.tireDeflection": "3mm"}, front=True, effort=0.05, out="out"
            ),
            "train": lambda: pycosim.train("quickstart", "out", settings={"steps": 64, "envs": 2, "roads": 1}),
            "sweep": lambda: sweep(),
            "rig": lambda: pycosim.rig("out"),
            "fit": lambda: pycosim.fit(pycosim.rig("logs")[::9], "linear", "out"),
            "simulate": lambda: pycosim.simulate(
                "air-sedan", 1, input={"time": [0, 0.1], "road": [0, 0.02]}, report="out/report.html"
            ),
            "study": lambda: pycosim.study("ppo", "out", quick=True),
        }.items()
    ],
)
def test_every_report_is_whole(opened, make):
    make()
    opened("out/report.html")


def sweep():
    Path("sweep.toml").write_text("[ride]\nduration = 1\n[grid]\nspeed = [10, 20]\nroad = ['bump', 'iso:B']")
    pycosim.sweep("sweep.toml", "out", workers=1)
