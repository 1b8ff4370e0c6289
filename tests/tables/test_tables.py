from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from pycosim import InputError
from pycosim.roads.measured import from_opencrg
from pycosim.storage.formats import parse_toml
from pycosim.tables.reader import TIME, VALVE, Role, read
from pycosim.tables.units import quantity
from pycosim.tables.writer import write_csv

ROLES = (TIME, Role("force", "N", ("force", "load")))
FORMS = {
    "plain": "time,force\n0,1500\n0.5,-250.5\n1,0\n",
    "no header, tabs, CRLF": "0\t1500\r\n0.5\t-250.5\r\n1\t0\r\n",
    "spaces": "# t [s]   load [kN]\n  0.0   1.5\n  0.5  -0.2505\n  1.0   0\n",
    "European": "Zeit (s);Kraft (kN)\n0;1,5\n0,5;-0,2505\n1;0\n",
    "thousands": "time;force\n0;1.500,0\n0,5;-250,5\n1;0\n",
    "quoted thousands": 'time,force\n0,"1,500"\n0.5,-250.5\n1,0\n',
    "units in names": "FORCE_KN,TIME_MS\n1.5,0\n-0.2505,500\n0,1000\n",
    "title, empty rows, trailing separators": 'Run 7, rear\n\n"Time","Force",\n\n0,1500,\n,,\n0.5,-250.5,\n1,0,\n\n',
    "dyno": (
        "Time,Force (V),Force (N)\n"
        "31/12/2026 23:59:59.5,3,1500\n01/01/2027 00:00:00.0,1,-250.5\n01/01/2027 00:00:00.5,0,0\n"
    ),
    "month names": "time,force\n4 Mar 2026 10:00:00,1500\n4 Mar 2026 10:00:00.5,−250.5\n4 Mar 2026 10:00:01,0\n",
    "footer": "time,force\n0,1500\n0.5,-250.5\n1,0\nMean,416.5\n",
    "MTS": (
        "MTS793|MPT|ENU|1|2|.|/|:|1|0|0|A\t\t\nOperator\tnone\t\n\n"
        "Data Acquisition\t\t\tTime:\t0.2\ts\nRunning Time\tAxial Displacement\tAxial Force\ns\tmm\tkN\n"
        "0\t3\t1.5\t\n0.5\t2\t-0.2505\t\n\n"
        "Data Acquisition\t\t\tTime:\t0.9\ts\nRunning Time\tAxial Displacement\tAxial Force\ns\tmm\tkN\n1\t1\t0\t\n"
    ),
    "MTS with an operator's numbers, in German": (
        "MTS793|MPT|DEU|1|2|,|.|:|49|1|1|A\t\t\nOperator Information\t\t\tTime:\t12,5\ts\nAmplitude\t10\t25\t3\n\n"
        "Running Time\tAxial Count\tSegment\tAxial Force\nSec\tcycles\tsegments\tkN\n0\t1\t1\t1,5\n0,5\t1\t2\t-0,2505\n"
        "Data Acquisition\t\t\tTime:\t0,9\ts\nRunning Time\tAxial Count\tSegment\tAxial Force\n"
        "Sec\tcycles\tsegments\tkN\n1\t2\t3\t0\n"
    ),
    "aligned names with spaces": "Running Time (s)   Axial Force (kN)\n0  1.5\n0.5  -0.2505\n1  0\n",
    "milliseconds after a colon": "Time [hh:mm:ss],Force\n10:00:00:000,1500\n10:00:00:500,-250.5\n10:00:01:000,0\n",
    "a clock over noon": "Time [ms],Force\n11:59:59.5 AM,1500\n12:00:00 PM,-250.5\n12:00:00.50 PM,0\n",
    "a row that starts with a word": "n,time,force\n1,0,1500\nsecond,0.5,-250.5\n3,1,0\n",
    "volts beside newtons": "time,Force (V),Load (N)\n0,3,1500\n0.5,1,-250.5\n1,0,0\n",
    "old Mac line ends": "time,force\r0,1500\r0.5,-250.5\r1,0",
}


def check(path):
    table = read(path, ROLES)
    assert table["time"] == pytest.approx([0, 0.5, 1])
    assert table["force"] == pytest.approx([1500, -250.5, 0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form, encoding):
    Path("log.csv").write_bytes(FORMS[form].encode(encoding))
    check("log.csv")


@pytest.mark.parametrize(
    "header",
    [
        "ms,kN\ntime,force",
        "time,force\nms,kN\nCh1,Ch2",
        "time,force (kN)\nms,-",
        "time_ms_1,Force [kN] (Ch 2)",
        "ms time,force kN filtered",
        "time {ms},force <kN>",
        "time-ms,force.kN",
        "time..ms.,Force_kN_",
        "TimeMs,force: kN",
        "time in milliseconds,force in kilonewtons",
        '"time\n[ms]","force\n[kN]"',
    ],
)
def test_a_unit_counts_wherever_the_header_has_it(header):
    Path("log.csv").write_text(f"{header}\n0,1.5\n500,-0.2505\n1000,0\n")
    check("log.csv")


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_fault_far_into_a_long_log_is_found(separator):
    rows = [f"{k / 8}{separator}{k % 7}.5" for k in range(300_000)]
    text = "\n".join([f"time{separator}force", *rows[:1000], f"time{separator}force", *rows[1000:], ""])
    text = text.replace(".", ",") if separator == ";" else text
    Path("log.csv").write_text(text)
    assert (read("log.csv", ROLES)["force"] == np.arange(300_000) % 7 + 0.5).all()
    Path("log.csv").write_text(f"{text}40000{separator}overload\n")
    with pytest.raises(InputError, match="line 300003, column 2, is 'overload'"):
        read("log.csv", ROLES)


def test_a_whole_matlab_workspace():
    time, others = [0, 0.5, 1], {"load11": [1, 2, 3], "gain": [4, 5, 6], "Gain": [7, 8, 9]}
    savemat("log.mat", {"Tout": time, "tout": time, "load": [1500, -250.5, 0], **others})
    check("log.mat")
    assert read("log.mat", ROLES, {"force": "Gain"})["force"].tolist() == [7, 8, 9]


def test_a_loggers_structs():
    channels = [
        {"Name": "force", "Unit": "kN", "Data": [1.5, -0.2505, 0]},
        {"Name": "x", "Unit": "V", "Data": [1, 2, 3]},
    ]
    savemat("log.mat", {"run": {"X": {"Name": "time", "Data": [0, 0.5, 1]}, "Y": channels}})
    check("log.mat")
    savemat("log.mat", {"a": {"time": [0, 1], "force": [1, 2]}, "b": {"time": [0, 2], "force": [1, 3]}})
    with pytest.raises(InputError, match=r"'a\.time' or 'b\.time'"):
        read("log.mat", ROLES)


@pytest.mark.parametrize("name", ["log.mat", "log.xlsx"])
def test_a_damaged_binary_file_is_refused(name):
    savemat("log.mat", {"time": np.arange(99.0), "force": np.arange(99.0)}, do_compression=True)
    pd.DataFrame({"time": range(99), "force": range(99)}).to_excel("log.xlsx")
    whole = Path(name).read_bytes()
    for damaged in (whole[:50], whole[:-30], whole[:170] + bytes(len(whole) - 230) + whole[-60:]):
        Path(name).write_bytes(damaged)
        with pytest.raises(InputError, match="not a readable"):
            read(name, ROLES)


def test_a_text_opencrg_file_is_read_whole_or_refused():
    settings = {"START_U": 0, "END_U": 5, "INCREMENT": 1}
    lines = [
        *("$CT", "A ramp", "$", "$ROAD_CRG", *(f"REFERENCE_LINE_{key} = {value}" for key, value in settings.items())),
        *("LONG_SECTION_V_RIGHT = -1", "LONG_SECTION_V_LEFT = 1", "LONG_SECTION_V_INCREMENT = 1", "$"),
        *("$KD_Definition", "#:LRFI", "U:reference line u,m,0,1", *(f"D:long section {k},m" for k in (1, 2, 3)), "$"),
        "$" * 72,
        *(f"{k / 100:10.7f}" * 3 for k in range(6)),
    ]
    Path("ramp.crg").write_text("\n".join(lines))
    assert np.diff(from_opencrg(Path("ramp.crg")).heights) == pytest.approx([0.01] * 5, abs=1e-6)
    Path("ramp.crg").write_text("\n".join(lines[:-1]))
    with pytest.raises(InputError, match="ends at 4 m, but its header says 5 m"):
        from_opencrg(Path("ramp.crg"))


def test_settings_as_powershell_saves_them():
    Path("a.toml").write_bytes("[env]\r\nspeed = '80km/h'  # café\r\n".encode("utf-16"))
    assert parse_toml(Path("a.toml"), 1, ["env"]) == {"env": {"speed": "80km/h"}}


def test_a_windows_code_page():
    Path("log.csv").write_bytes("Zeit [µs];Kraft [N]\n0;1500\n500000;-250,5\n1000000;0\n".encode("cp1252"))
    check("log.csv")


def test_workbooks_and_matlab_files():
    pd.DataFrame({"Time [s]": [0, 0.5, 1], "Force\n[kN]": [1.5, -0.2505, 0]}).to_excel(
        "log.xlsx", index=False, startrow=2
    )
    savemat("log.mat", {"t": [0, 0.5, 1], "force": [1500, -250.5, 0], "gain": 3})
    check("log.xlsx")
    check("log.mat")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,force\n0,1\n1,oops\n2,3\n3,4\n", "line 3, column 2, is 'oops'"),
        ("time,force\n0,\n1,2\n2,3\n3,4\n", "line 2, column 2, is empty"),
        ("time,force\n#DIV/0!,1\n1,2\n2,3\n", "line 2, column 1"),
        ("time,force\n0,1\n1,2\n2,3\nx3,4\n", "line 5"),
        ("time,force\n0,1\n1,2,5\n2,3\n", "line 3 has more numbers"),
        ("time,force\n0,0,1,5\n0,5,2,5\n", "decimal commas"),
        ("time\tforce\n1\t1,500\n2\t2,250\n", "decimals or thousands"),
        ("time,force (V)\n0,1\n1,2\n", "--unit force=UNIT"),
        ("time,left force,right force\n0,1,2\n1,2,3\n", "--column force=NAME"),
        ("time,force\ns,N\n0,1\n1,2\ntime,force\ns,kN\n2,3\n", "header changes on line 6"),
        ("", "no table"),
        ("time,force (kN)\ns,N\n0,1\n1,2\n", "disagree"),
        ("Forces in kN\ntime,force\n0,1\n1,2\n", "line 1 mentions kN.*--unit force=kN"),
        ("time,force [x1000 N]\n0,1\n1,2\n", "--unit force=UNIT"),
        ("time,Force_N_sensor (V)\n0,1\n1,2\n", "--unit force=UNIT"),
        ("time,force\n1772618400000,1\n1772618400010,2\n", "--unit time=ms"),
        ("time,force\n46085.41666,1\n46085.41667,2\n", "--unit time=day"),
    ],
)
def test_a_faulty_or_ambiguous_file_names_the_cause(text, message):
    Path("log.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read("log.csv", ROLES)


def test_words_stand_for_a_valve_s_state():
    Path("log.csv").write_text("time,force,Valve\n0,1,Open\n1,2,shut\n2,3,CLOSED\n3,4,0.5\n")
    assert read("log.csv", (*ROLES, VALVE))["valve"].tolist() == [1, 0, 0, 0.5]
    Path("log.csv").write_text("time,force,Valve\n0,1,open\n1,2,ajar\n")
    with pytest.raises(
        InputError, match=r"line 3, column 3, is 'ajar', which is not a number or open or shut.*valve=none"
    ):
        read("log.csv", (*ROLES, VALVE))
    assert list(read("log.csv", (*ROLES, VALVE), {"valve": "none"}).values) == ["time", "force"]


SHEET = (
    Role("file", None, ("file", "filename"), text=True),
    Role("pressure", "Pa", ("pressure",), required=False, blanks=True),
    replace(VALVE, blanks=True),
)


@pytest.mark.parametrize(
    "text",
    [
        "file,pressure,valve\n007,650000,open\nsine 1 Hz 5 mm.csv,,shut\n",
        "File list for the valve tests\n\nFile name;Pressure (bar);Valve\n007;6,5;1\n# spare\nsine 1 Hz 5 mm.csv;;0\n",
        "Valve\tFile\tPressure\tNotes\n\t\tMPa\nOpen\t007\t0.65\tfirst, cold\n\t\t\t\nShut\tsine 1 Hz 5 mm.csv\n",
    ],
)
def test_a_table_with_text_and_blanks(text):
    Path("sheet.csv").write_text(text)
    table = read("sheet.csv", SHEET)
    assert table.texts == {"file": ["007", "sine 1 Hz 5 mm.csv"]}
    assert table["pressure"] == pytest.approx([650_000, np.nan], nan_ok=True)
    assert table["valve"].tolist() == [1, 0]


def test_a_workbook_with_no_numbers():
    pd.DataFrame({"File": ["a.csv", "b.csv"], "Valve": ["open", "shut"]}).to_excel("sheet.xlsx", index=False)
    assert read("sheet.xlsx", SHEET)["valve"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,pressure\na.csv,1\nb.csv,high\n", "line 3, column 2, is 'high'"),
        ("file,pressure\na.csv,1\n,2\n", "file in line 3, column 1, is empty"),
        ("file,pressure\na.csv,6,5\n", "line 2 has more numbers"),
        ("a.csv,1\nb.csv,2\n", "Add a header"),
    ],
)
def test_a_faulty_table_with_text_names_the_cause(text, message):
    Path("sheet.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read("sheet.csv", SHEET)


def test_options_settle_column_and_unit():
    Path("log.txt").write_text("0 7 1.5\n1 8 2.5\n")
    assert read("log.txt", ROLES, {"time": "1", "force": "3"}, {"force": "kN"})["force"].tolist() == [1500, 2500]


@pytest.mark.parametrize(
    ("text", "si", "value"),
    [
        ("72km/h", "m/s", 20),
        ("72 KPH", "m/s", 20),
        ("10ms", "s", 0.01),
        ("5 Mm", "m", 0.005),
        ("2g", "m/s2", 19.6133),
        ("3 m/s²", "m/s2", 3),
        ("24 N/mm", "N/m", 24e3),
        ("1.2 kN.s/m", "N.s/m", 1200),
        ("0.3MPa", "Pa", 3e5),
        ("20degC", "K", 293.15),
        ("2 l", "m3", 2e-3),
        ("500g", "kg", 0.5),
        ("20 C", "K", 293.15),
        ("6 barg", "Pa", 6e5),
        ("6 bar(a)", "Pa", 6e5),
        ("10 lbs", "N", 44.482216),
        ("1Hz", "rad/s", 2 * np.pi),
        ("2 kHz", "rad.s-1", 4000 * np.pi),
        ("60rpm", "Hz", 1),
        ("60 RPM", "rad/s", 2 * np.pi),
        ("60 1/min", "rad/s", 2 * np.pi),
        ("60 1/min", "Hz", 1),
        ("1Hz", "rev/min", 60),
        ("6.2831853 rad/s", "Hz", 1),
        ("360 deg/s", "Hz", 1),
        ("3Hz", "1/s", 3),
        ("3 1/s", "rad/s", 3),
        ("3 1/m", "cycles/m", 3),
        ("3 cycles/m", "1/m", 3),
        ("6.2831853 rad/m", "cycles/m", 1),
        ("180°", "rad", np.pi),
        ("1 Nm/deg", "N.m/rad", 180 / np.pi),
        ("2 Ns/mm", "N.s/m", 2000),
        ("5mPa.s", "Pa.s", 0.005),
        ("5 MPA.S", "Pa.s", 0.005),
        ("5MPa.s", "Pa.s", 5e6),
        ("5mPa", "Pa", 0.005),
        ("5 mpa", "Pa", 5e6),
        ("5mH", "H", 0.005),
        ("5mS", "S", 0.005),
        ("2kOhm", "Ohm", 2000),
    ],
)
def test_quantities(text, si, value):
    assert quantity("x", text, si) == pytest.approx(value)


@pytest.mark.parametrize("text", ["fast", "3kg", "1,5", "", "2 m**9**9**9/s", "4 m/("])
def test_a_wrong_quantity_is_refused(text):
    with pytest.raises(InputError, match="speed is"):
        quantity("speed", text, "m/s")


@pytest.mark.parametrize(("text", "si"), [("60rpm", "1/s"), ("1h", "H"), ("1ms", "S"), ("1ton", "kg"), ("3dB", "1")])
def test_a_unit_that_could_be_misread_is_refused(text, si):
    with pytest.raises(InputError, match="x is"):
        quantity("x", text, si)


ELEMENTS = [TIME, *(Role(f"u[{k}]", "m", required=False) for k in (1, 2, 3))]


@pytest.mark.parametrize(
    "table",
    [
        "time,u\n0,1 200 300\n1,4 5.5 -6\n",
        'Run 7\r\n"time","u"\r\n0,"1 200 300"\r\n1,"4 5.5 -6"\r\n',
        "U (km);time\n0,001 0,2 0,3;0\n0,004 0,0055 -0,006;1\n",
        "time\tu\ns\tcm\n0\t100 2e4 3e4\n1\t400  550 -600\n",
        "time,u[1],u[2],u[3]\n0,1,200,300\n1,4,5.5,-6\n",
        {"time": [0, 1], "u": [[1, 200, 300], [4, 5.5, -6]]},
        pd.DataFrame({"time": [0, 1], "u": [[1, 200, 300], [4, 5.5, -6]]}),
    ],
)
def test_a_cell_may_hold_an_array(table):
    if isinstance(table, str):
        Path("in.csv").write_bytes(table.encode())
    values = read("in.csv" if isinstance(table, str) else table, ELEMENTS).values
    np.testing.assert_allclose([values[role.name] for role in ELEMENTS], [[0, 1], [1, 4], [200, 5.5], [300, -6]])


def test_an_array_cell_of_the_wrong_size_is_refused():
    Path("in.csv").write_text("time,u\n0,1 2 3\n1,4 500\n")
    with pytest.raises(InputError, match="u in line 3 has 2 values, and needs 3"):
        read("in.csv", ELEMENTS)


@given(st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=30))
def test_what_is_written_reads_back(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("table") / "out.csv"
    write_csv(path, {"time": np.arange(len(values), dtype=float), "force": np.array(values)})
    assert read(path, ROLES)["force"] == pytest.approx(values, rel=1e-12, abs=1e-300)
