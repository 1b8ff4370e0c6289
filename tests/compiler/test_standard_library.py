"""Models that use the Modelica Standard Library. OpenModelica runs with no network throughout."""

import itertools
import json
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import masters
import numpy as np
import pytest
from conftest import CASES

import pycosim
from pycosim.compiler import Model, cached_fmu, current, linux, omc, toolchain

CARS = CASES.with_name("StandardCars.mo")
# Nothing here uses these, and they are most of the time that loading takes.
UNUSED = (
    "Clocked ComplexBlocks Fluid Magnetic Media StateGraph UsersGuide MultiBody Batteries Digital Machines Polyphase"
)
UNUSED += " PowerConverters QuasiStatic Spice3 FluidHeatFlow"
NOT_FOR_CARS = "Electrical Rotational Examples"


def unpack(data, folder, left_out):
    with tarfile.open(data / "modelica" / "ModelicaStandardLibrary-4.1.0.tar.xz") as archive:
        wanted = (member for member in archive if not left_out & set(member.name.removesuffix(".mo").split("/")))
        archive.extractall(folder, wanted, filter="data")
    for order in folder.rglob("package.order"):
        kept = [name for name in order.read_text().split() if name not in left_out]
        order.write_text("\n".join(kept))
    return folder


@pytest.fixture(scope="module")
def library(data, tmp_path_factory):
    return unpack(data, tmp_path_factory.mktemp("libraries"), {*UNUSED.split(), *NOT_FOR_CARS.split()})


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """A user with no libraries. Gives the scripts that OpenModelica has run."""
    compiler, run, scripts = toolchain.find_omc(), subprocess.run, []
    if not shutil.which("unshare") or run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("OpenModelica cannot be cut off from the network here")

    def cut_off(command, **options):
        if Path(command[0]) == compiler:
            scripts.append(command[-1])
            command = ["unshare", "-rn", *command]
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", cut_off)
    monkeypatch.setenv("OPENMODELICAHOME", str(compiler.parents[1]))
    monkeypatch.setenv("PYCOSIM_CACHE", str(toolchain.cache_folder("tools").parent))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("MODELICAPATH", "OPENMODELICALIBRARY"):
        monkeypatch.delenv(name, raising=False)
    return scripts


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("PYCOSIM_CACHE", str(tmp_path / "cache"))


def write_curve(path, rate):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#1\ndouble curve(2,2)\n-1 {-rate}\n1 {rate}\n")


@pytest.fixture
def cars(library, monkeypatch):
    """The tables add up to the plain car's damper."""
    monkeypatch.setenv("MODELICAPATH", str(library))
    for path, rate in {
        "work/own/curves/second.txt": 400,
        "work/own/curves/third.txt": 600,
        "work/fourth.txt": 800,
    }.items():
        write_curve(path, rate)
    return Path(shutil.copy(CARS, "work/own"))


def comfort(vehicle, **values):
    ride = pycosim.ride(vehicle, controllers=["passive"], road="iso:B", duration=2, parameters=values)
    return ride.summaries["passive"].comfort.aw


def sedan_comfort(damping=2100):
    return comfort(
        "sedan",
        bodyMass=365,
        wheelMass=43,
        stiffness=24000,
        damping=damping,
        tireStiffness=350000,
        tireDamping=0,
        tireLiftOff=False,
    )


def test_a_plain_car_rides_like_our_own_on_the_equation_engine(cars):
    (path,) = pycosim.build("StandardCars.Plain", [cars])
    assert "compiles its equations" in str(pycosim.inspect(path).summary)
    assert comfort(path) == pytest.approx(sedan_comfort(), rel=2e-3)


def test_a_car_with_tables_carries_their_files_and_no_path(cars, tmp_path, caplog):
    (path,) = pycosim.build("StandardCars.Tabled", [cars], "Tabled.fmu")
    assert pycosim.verify("StandardCars.Tabled", [cars]).passed
    shutil.rmtree("work")
    assert comfort(path) == pytest.approx(sedan_comfort(), rel=2e-3)
    with zipfile.ZipFile(path) as archive:
        content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    assert os.fsencode(tmp_path.parent) not in content
    assert not [
        record
        for record in caplog.get_records("call")
        if record.name.startswith("pycosim.compiler") and record.levelname == "WARNING"
    ]


@pytest.mark.parametrize("is_gone", [False, True])
def test_a_following_fmu_remembers_its_library_and_does_without_it(cars, library, monkeypatch, offline, is_gone):
    (path,) = pycosim.build("StandardCars.Plain", [cars])
    monkeypatch.delenv("MODELICAPATH")
    monkeypatch.setenv("PYCOSIM_CACHE", str(Path("cache").absolute()))
    offline.clear()
    moved = library.rename(library.with_suffix(".gone" * is_gone))
    try:
        assert (current(path), offline) == (path, [])
        cars.write_text(cars.read_text().replace("d=2100", "d=oops"))
        with pytest.raises(pycosim.InputError, match="MODELICAPATH" if is_gone else "oops"):
            current(path)
    finally:
        moved.rename(library)


@pytest.mark.parametrize("table", ["work/own/curves/second.txt", "work/own/curves/third.txt", "work/fourth.txt"])
def test_an_edited_table_is_noticed(cars, table):
    model = Model.of("StandardCars.Tabled", [cars])
    before = model.digest()
    write_curve(table, 1)
    assert model.digest() != before


@pytest.mark.soak
def test_an_fmu_follows_its_table(cars):
    (path,) = pycosim.build("StandardCars.Tabled", [cars])
    write_curve("work/fourth.txt", 1800)
    assert comfort(path) == pytest.approx(sedan_comfort(3100), rel=2e-3)


@pytest.mark.soak
@masters.needs_wine
def test_tables_work_on_windows(cars, monkeypatch, tmp_path):
    path = cached_fmu(Model.of("StandardCars.Tabled", [cars]), "win64")
    monkeypatch.undo()  # Wine has its set-up in the real home folder.
    monkeypatch.chdir(tmp_path)
    run = masters._run  # Each table prints a line as it is read.
    monkeypatch.setattr(masters, "_run", lambda *given, **options: re.sub("LOG_STDOUT.*", "", run(*given, **options)))
    inputs = {"force": np.full(50, 1000.0)}
    expected = masters.in_pycosim(path, inputs)["travel"]
    assert masters.in_wine(path, inputs, ["travel"])[:, 0] == pytest.approx(expected, abs=1e-5)


def stand_in(folder, version, replaces=None):
    """The three packages, empty, as the package manager lays them out."""
    conversion = f', conversion(noneFromVersion="{replaces}")' if replaces else ""
    for name in ("Complex", "ModelicaServices", "Modelica"):
        file = Path(folder, f"{name} {version}+maint.om", "package.mo").absolute()
        file.parent.mkdir(parents=True)
        file.write_text(
            f'package {name} annotation(uses(X(version="9.9.9")), version="{version}"{conversion}); end {name};'
        )
    return file


def user_of(version):
    uses = f'annotation(uses(Other(version="1.0"), Modelica(version="{version}")));' if version else ""
    Path("User.mo").write_text(f"model User Modelica.Units.SI.Time t = time; {uses} end User;")
    return Model.of("User", ["User.mo"])


@pytest.mark.parametrize(
    ("used", "chosen"), [("3.2.3", "3.2.3"), ("4.0", "4.0.0"), ("4.1.0", "4.2.0"), (None, "4.2.0")]
)
def test_the_users_installation_gives_the_version_that_is_asked_for(empty_cache, offline, used, chosen):
    for version, replaces in {"3.2.3": None, "4.0.0": None, "4.2.0": "4.1.0"}.items():
        stand_in("home/.openmodelica/libraries", version, replaces)
    folders = [file.parent.name for file in user_of(used).standard_files]
    assert (folders, offline) == (
        [f"{name} {chosen}+maint.om" for name in ("Complex", "ModelicaServices", "Modelica")],
        [],
    )


def test_a_mention_in_a_comment_or_a_description_needs_no_library(empty_cache):
    Path("M.mo").write_text(
        'model M "Like Modelica.Blocks" // Modelica.Math\n /* Modelica.X */ Real myModelica; end M;'
    )
    assert Model.of("M", ["M.mo"]).standard_files == []


def test_a_model_that_was_saved_whole_needs_no_library(empty_cache):
    Path("M.mo").write_text("package Modelica type T = Real; end Modelica; model M Modelica.T x; end M;")
    assert Model.of("M", ["M.mo"]).standard_files == []


@pytest.mark.parametrize("is_a_source", [False, True])
def test_the_library_is_read_again_only_after_an_edit(empty_cache, monkeypatch, is_a_source):
    part = stand_in("libraries", "4.0.0").with_name("Part.mo")
    part.write_text("model Part end Part;")
    monkeypatch.setenv("MODELICAPATH", "elsewhere" if is_a_source else "libraries")
    model = Model.of("User", [*user_of("4.0.0").sources, *["libraries"] * is_a_source])
    before, opened, open_file = model.digest(), [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *more, **options: opened.append(path) or open_file(path, *more, **options)
    )
    assert (model.digest(), part in opened) == (before, False)
    part.write_text("model Part Real x; end Part;")
    assert model.digest() != before


def test_offline_one_message_says_how_to_point_at_a_copy(empty_cache):
    stand_in("home/.openmodelica/libraries", "3.2.3")
    user_of("4.0.0")
    with pytest.raises(
        pycosim.InputError, match=r"Library 4\.0\.0.*another version.*3\.2\.3.*MODELICAPATH.*--source"
    ) as caught:
        pycosim.build("User", ["User.mo"])
    assert "\n" not in str(caught.value)


def test_a_missing_library_is_installed_once_from_the_package_index(library, empty_cache, offline):
    packed = Path("library.zip").absolute()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in library.rglob("*.*"):
            archive.write(file, "release" / file.relative_to(library))
    paths = {"Complex": "Complex.mo", "ModelicaServices": "ModelicaServices", "Modelica": "Modelica"}
    entry = {"version": "4.1.0", "zipfile": packed.as_uri(), "support": "fullSupport", "provides": ["4.0.0"]}
    versions = {name: {"4.1.0": entry | {"path": path}} for name, path in paths.items()}
    versions["Modelica"]["4.1.0"]["uses"] = {"Complex": "4.1.0", "ModelicaServices": "4.1.0"}
    versions["Modelica"]["5.0.0"] = entry | {"version": "5.0.0", "path": "missing", "provides": []}
    index = Path("home/.openmodelica/libraries/index.json")
    index.parent.mkdir(parents=True)
    index.write_text(json.dumps({"libs": {name: {"versions": listed} for name, listed in versions.items()}}))
    model = user_of("4.0.0")
    Path("User.mo").write_text(Path("User.mo").read_text().replace('Other(version="1.0"), ', ""))
    assert omc.run(model, ["getVersion(Modelica)", "checkModel(User)"], Path.cwd())[0] == "4.1.0"
    packed.unlink()
    assert user_of(None).standard_files == model.standard_files
    assert (offline.count("install.mos"), list(index.parent.iterdir())) == (1, [index])


# Why each of these does not pass is in docs/standard-library.md.
DO_NOT_PASS = ("Rotational.Examples.HeatLosses",)
# These are large electrical models, which take far longer to compile than the rest.
LEFT_OUT = ("pulseFFT", "ActuatorWithNoise")
NEED_THE_WHOLE_LIBRARY = ("EddyCurrentBrake", "TotalHarmonicDistortion", "SinCosEncoder")


@pytest.mark.soak
@pytest.mark.parametrize("package", ["Mechanics.Translational", "Mechanics.Rotational", "Blocks"])
def test_the_librarys_own_examples_build_and_verify(data, tmp_path, monkeypatch, package):
    most = unpack(data, tmp_path / "most", {*UNUSED.split(), "Electrical"})
    monkeypatch.setenv("MODELICAPATH", str(most))
    # These runs are short, so optimising would take longer than it saves.
    monkeypatch.setattr(linux, "_STEPPED_LEVEL", "-O0")
    listing = f"getClassNames(Modelica.{package}.Examples, recursive=true, qualified=true)"
    calls = [f"classes := {listing}", "{isExperiment(name) for name in classes}"]
    names = list(itertools.compress(*omc.run(Model(f"Modelica.{package}"), calls, tmp_path)))
    faults = {}
    for name in (name for name in names if not name.endswith(LEFT_OUT)):
        sources = (
            [unpack(data, tmp_path / "whole", {"Fluid", "Media"})] if name.endswith(NEED_THE_WHOLE_LIBRARY) else []
        )
        try:
            pycosim.build(name, sources)
            result = pycosim.verify(name, sources)
            if not result.passed:
                faults[name] = [max(side.values()) for side in (result.errors, result.cosimulation_errors)]
        except (pycosim.InputError, pycosim.SimulationError) as error:
            faults[name] = str(error)
        print(name, faults.get(name, "passes"), flush=True)
    assert len(names) >= 12
    assert list(faults) == [name for name in names if name.endswith(DO_NOT_PASS)], faults
