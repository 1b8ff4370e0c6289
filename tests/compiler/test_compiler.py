import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

import masters
import numpy as np
import pytest
import truth
from fmpy.validation import validate_fmu

import pycosim
from pycosim.compiler import LIBRARY, Model, build, cached_fmu, current, omc, toolchain
from pycosim.compiler.native import simulate_natively
from pycosim.compiler.paths import PathRemover

SHIPPED = (LIBRARY / "FMUs" / "package.order").read_text().split()
DECAY = "model Decay output Real x(start=1, fixed=true); equation der(x) = -1*x; end Decay;"


def use_compiler(monkeypatch, cache, finish=lambda fmu: None):
    """Stand in for omc, with an empty cache and a model to build. Give a list of what it compiles."""
    compiled = []

    def run(model, calls, folder):
        if "platforms=" in calls[-1]:
            return ["cc"]
        compiled.append(model)
        (folder / "flat.mo").write_text(Path("Decay.mo").read_text())
        with zipfile.ZipFile(folder / "Decay.fmu", "w") as archive:
            archive.writestr("sources/Decay.c", "")
            archive.writestr("binaries/linux64/Decay.so", "code" * 100)
        return finish(folder / "Decay.fmu")

    Path("Decay.mo").write_text(DECAY)
    monkeypatch.setenv("OPENMODELICAHOME", str(toolchain.find_omc().parents[1]))
    monkeypatch.setenv("PYCOSIM_CACHE", str(cache))
    monkeypatch.setattr(omc, "run", run)
    return compiled


def flat_text(fmu):
    with zipfile.ZipFile(fmu) as archive:
        return archive.read(build.FLAT_MODEL).decode()


def test_an_edit_rebuilds_the_fmu_that_follows_and_no_other():
    # The runtime has a string "fmi" too, which the linker would share with the end of this folder's path.
    source = Path("Zoë's $models (2)", "fmi", "Decay.mo")
    source.parent.mkdir(parents=True)
    source.write_text(DECAY)
    (following,) = pycosim.build("Decay", [source])
    (snapshot,) = pycosim.build("Decay", [source.parent], "first.fmu")
    assert following.read_bytes() == snapshot.read_bytes()
    source.write_text(source.read_text().replace("-1*", "-2*"))
    assert pycosim.simulate(following, 1, 1)["x"][-1] == pytest.approx(np.exp(-2))
    assert pycosim.simulate(snapshot, 1, 1)["x"][-1] == pytest.approx(np.exp(-1))


def test_two_builds_at_once_compile_once(monkeypatch, tmp_path):
    compiled = use_compiler(monkeypatch, tmp_path, lambda fmu: sleep(0.3))
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: flat_text(pycosim.build("Decay", ["Decay.mo"])[0]), range(2)))
    assert (results, len(compiled)) == ([DECAY, DECAY], 1)


def test_a_truncated_fmu_in_the_cache_is_built_again(monkeypatch, tmp_path):
    compiled = use_compiler(monkeypatch, tmp_path)
    os.truncate(cached_fmu(Model.of("Decay", ["Decay.mo"])), 100)
    built = pycosim.build("Decay", "Decay.mo")
    assert (flat_text(built[0]), len(compiled)) == (DECAY, 2)
    assert (repr(built), built.to_frame()["fmu"].tolist()) == ("Built(fmus/Decay.fmu)", ["fmus/Decay.fmu"])


@pytest.mark.parametrize("out", [None, "Supplier.fmu"])
def test_a_build_replaces_its_own_fmu_and_no_other_unasked(monkeypatch, tmp_path, out):
    compiled = use_compiler(monkeypatch, tmp_path)
    pycosim.build("Decay", ["Decay.mo"], out)
    (path,) = pycosim.build("Decay", ["Decay.mo"], out)
    path.write_text("a supplier's only copy")
    Path("Decay.mo").write_text(f"{DECAY} // edited")
    with pytest.raises(pycosim.InputError, match="--overwrite"):
        pycosim.build("Decay", ["Decay.mo"], out)
    assert (current(path).read_text(), len(compiled)) == ("a supplier's only copy", 1)
    assert flat_text(pycosim.build("Decay", ["Decay.mo"], out, overwrite=True)[0]).endswith("edited")


@pytest.fixture
def linked_package(tmp_path):
    """It has a subpackage behind a symbolic link, a link back to itself, a data file, and a log that C code keeps."""
    package, linked = tmp_path / "Zoë's work" / "Lab", tmp_path / "private" / "Parts"
    files = {
        package / "package.mo": "package Lab end Lab;",
        package / "Resources" / "gain.txt": "2.5",
        package / "Top.mo": r"""within Lab; model Top
          extends Parts.Base;
          function load input String file; output Real y; external "C" annotation(Include="#include <stdio.h>
            double load(const char *name) { double y = -1; FILE *f = fopen(name, \"r\");
            if (f) { fscanf(f, \"%lf\", &y); fclose(f); } return y; }"); end load;
          parameter String file = OpenModelica.Scripting.uriToFilename("modelica://Lab/Resources/gain.txt");
          output Real gain = load(file);
          Log log = Log();
        equation assert(time < 5, "too late"); end Top;""",
        package / "Log.mo": r"""within Lab; class Log extends ExternalObject;
          function constructor output Log log; external "C" log = begin() annotation(Include="#include <stdio.h>
            void *begin(void) { FILE *f = fopen(\"log.txt\", \"a\"); fputs(\"x\", f); return f; }"); end constructor;
          function destructor input Log log; external "C" finish(log) annotation(Include="#include <stdio.h>
            void finish(void *f) { fclose(f); }"); end destructor; end Log;""",
        linked / "package.mo": "within Lab; package Parts end Parts;",
        linked / "Base.mo": """within Lab.Parts; model Base output Real x(start=1, fixed=true); parameter Real k = 1;
        equation der(x) = -k*x; assert(x > 0.1, "too low"); end Base;""",
    }
    for file, text in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    (package / "Parts").symlink_to(linked)
    (package / "Resources" / "loop").symlink_to(package / "Resources")
    return package


def test_a_string_that_ends_a_path_in_a_binary_is_left_whole():
    with zipfile.ZipFile("M.fmu", "w") as archive:
        archive.writestr("sources/M.c", '#define _OMC_LIT_RESOURCE_0_dir_data "/home/zoe/fmi"')
    clean = PathRemover(Path("M.fmu"), []).clean
    assert clean(b"\0/home/zoe/fmi\0/home/zoe/fmi/M.mo\0") == b"\0//////////fmi\0//////////////M.mo\0"
    assert clean(b'"/home/zoe/fmi" "/home/zoe/fmi/table.txt"') == b'"/////////////" "/home/zoe/fmi/table.txt"'


def test_an_edit_behind_a_symbolic_link_is_noticed(linked_package):
    model = Model.of("Lab.Top", [linked_package])
    before, base = model.digest(), linked_package / "Parts" / "Base.mo"
    base.write_text(base.read_text().replace("-k*", "-2*k*"))
    assert model.digest() != before


def test_an_fmu_holds_no_path_of_its_builder_needs_none_and_flushes_its_files(linked_package, tmp_path, monkeypatch):
    scripts, run = [], omc.run
    monkeypatch.setattr(omc, "run", lambda *given: scripts.append(given) or run(*given))
    (path,) = pycosim.build("Lab.Top", [linked_package], "Top.fmu")
    assert len(scripts) <= 1, "our own build failed, and OpenModelica's own took over"
    shutil.rmtree(linked_package.parent)
    with zipfile.ZipFile(path) as archive:
        content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    for private in (tmp_path.parent, "'s work", "private/", toolchain.find_omc().parents[1], "/pycosim-"):
        assert os.fsencode(private) not in content
    assert "function Lab.Top.load" in flat_text(path)
    assert pycosim.simulate(path, 1, 1)["gain"][-1] == 2.5
    for k, message in [(1, r"too low.*\(Base\.mo:2\)"), (0, r"too late.*\(Lab/Top\.mo:9\)")]:
        with pytest.raises(pycosim.SimulationError, match=message):
            pycosim.simulate(path, 6, 1, parameters={"k": k})
    assert Path("log.txt").read_text() == "xxx"


@pytest.mark.soak
def test_after_a_killed_build_two_at_once_compile_once_and_both_succeed(tmp_path):
    Path("Decay.mo").write_text(DECAY)
    scratch = tmp_path / "Zoë Smith"
    scratch.mkdir()
    variables = os.environ | {"PYCOSIM_CACHE": str(tmp_path / "cache"), "TMPDIR": str(scratch)}
    variables["OPENMODELICAHOME"] = str(toolchain.find_omc().parents[1])

    def start():
        command = [Path(sys.executable).with_name("pycosim"), "build", "Decay", "--source", "Decay.mo"]
        return subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True, start_new_session=True)

    with start() as doomed:
        while doomed.poll() is None and not list(scratch.glob("*/*.fmutmp")):
            sleep(0.05)
        os.killpg(doomed.pid, signal.SIGKILL)
    assert not list(tmp_path.glob("**/*.fmu"))
    rivals = [start(), start()]
    assert sorted(rival.communicate()[1] for rival in rivals) == ["", "Compiling Decay\n"]
    assert pycosim.simulate("fmus/Decay.fmu", 1, 1)["x"][-1] == pytest.approx(np.exp(-1))


@pytest.mark.parametrize(("fault", "message"), [("full disk", "no whole FMU"), ("saved meanwhile", "changed while")])
def test_a_spoilt_build_stays_out_of_the_cache(monkeypatch, tmp_path, fault, message):
    def spoil(fmu):
        return os.truncate(fmu, 200) if fault == "full disk" else Path("Decay.mo").write_text(f"{DECAY} // edited")

    use_compiler(monkeypatch, tmp_path, spoil)
    with pytest.raises(pycosim.SimulationError, match=message):
        pycosim.build("Decay", ["Decay.mo"])
    assert not list(tmp_path.glob("**/*.fmu"))


def test_an_fmu_whose_renewal_was_interrupted_still_follows(monkeypatch, tmp_path):
    use_compiler(monkeypatch, tmp_path)
    (path,), replace = pycosim.build("Decay", ["Decay.mo"]), Path.replace
    Path("Decay.mo").write_text(f"{DECAY} // edited")
    with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
        stop = functools.partial(signal.raise_signal, signal.SIGINT)
        patch.setattr(Path, "replace", lambda old, new: stop() if new.suffix == ".fmu" else replace(old, new))
        current(path)
    assert flat_text(path) == DECAY
    assert flat_text(current(path)).endswith("edited")


@pytest.fixture
def heavy_library():
    corner = pycosim.library("Zoë's models") / "Interfaces" / "Body.mo"
    corner.write_text(corner.read_text().replace("bodyMass = 365", "bodyMass = 500"))
    return "Zoë's models"


def test_a_copy_of_the_library_takes_its_place_and_is_never_overwritten(heavy_library, monkeypatch):
    name = "Suspension.FMUs.QuarterCar"
    original, edited = Model.of(name), Model.of(name, [heavy_library])
    with pytest.raises(pycosim.InputError, match="may hold your edits"):
        pycosim.library(heavy_library)
    monkeypatch.setenv("PYCOSIM_LIBRARY", heavy_library)
    assert Model.of(name).digest() == edited.digest() != original.digest()
    assert Model.of(name, [pycosim.library("fresh")]).digest() == original.digest()
    monkeypatch.setenv("PYCOSIM_LIBRARY", "elsewhere")
    with pytest.raises(pycosim.InputError, match="holds no copy"):
        pycosim.build()


@pytest.mark.soak
def test_presets_use_the_edited_library_and_an_fmu_keeps_to_it(heavy_library, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PYCOSIM_LIBRARY", heavy_library)
        (path,) = pycosim.build("Suspension.FMUs.QuarterCar")
        assert pycosim.simulate("sedan", 1, 1)["tireLoad"][-1] == pytest.approx(543 * 9.80665)
    assert pycosim.simulate(path, 1, 1)["tireLoad"][-1] == pytest.approx(543 * 9.80665)
    assert pycosim.simulate("sedan", 1, 1)["tireLoad"][-1] == pytest.approx(408 * 9.80665)


def test_an_installed_library_is_not_what_the_editor_opens(monkeypatch):
    editor = Path("editor").absolute()
    editor.write_text('#!/bin/sh\nprintf %s "$1" > opened\n')
    editor.chmod(0o755)
    monkeypatch.setattr("pycosim.workflows.edit.find_program", lambda name: editor)
    monkeypatch.setattr("pycosim.workflows.edit.IS_INSTALLED", True)
    pycosim.edit()
    opened = Path(Path("opened").read_text())
    assert not opened.is_relative_to(LIBRARY)
    assert (opened.read_bytes(), opened.stat().st_mode & 0o222) == ((LIBRARY / "package.mo").read_bytes(), 0)
    copy = pycosim.library("mine")
    pycosim.edit(["mine"])
    assert Path("opened").read_text() == str(copy.resolve() / "package.mo")


def test_the_cache_key_follows_content_and_not_place():
    copy = Path(shutil.copytree(LIBRARY, "Suspension"))
    name = "Suspension.FMUs.QuarterCar"
    assert cached_fmu(Model.of(name, [copy])) == cached_fmu(Model.of(name))
    spring = copy / "Components" / "Spring.mo"
    spring.write_text(spring.read_text().replace("= stiffness*", "= 2*stiffness*"))
    assert Model.of(name, [copy]).digest() != Model.of(name).digest()


@pytest.mark.parametrize(("line", "message"), [("der(x) = -y;", "y not found"), ("der(x) = = 1;", "Error")])
def test_a_modelica_error_shows_file_and_line(cli, line, message):
    Path("Bad.mo").write_text(f"model Bad\n  Real x;\nequation\n  {line}\nend Bad;\n")
    done = cli("build", "Bad", "--source", "Bad.mo")
    assert done.returncode == 1
    assert re.search(rf"Bad\.mo:4:\d+.*{message}", done.stderr)
    assert "Traceback" not in done.stderr
    assert not Path("fmus").exists()


@pytest.mark.soak
def test_an_error_in_a_models_c_code_is_shown():
    Path("Bad.mo").write_text(
        """model Bad function f input Real x; output Real y; external "C" annotation(Include="#error no gears");
        end f; output Real y = f(time); end Bad;"""
    )
    with pytest.raises(pycosim.InputError, match="no gears"):
        pycosim.build("Bad", ["Bad.mo"])


@pytest.mark.soak
def test_a_model_with_its_own_library_and_a_late_start_verifies_and_takes_that_library_along(caplog):
    folder = Path("Lab", "Resources", "Library")
    folder.mkdir(parents=True)
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-Wl,-soname,libtwice.so", "-o", folder / "libtwice.so"]
    subprocess.run(command, input="double twice(double x) { return 2 * x; }", text=True, check=True)
    Path("Lab", "package.mo").write_text(
        """package Lab model M function twice input Real x; output Real y; external "C" annotation(Library="twice");
        end twice; input Real u; output Real x(start=0, fixed=true);
        equation der(x) = twice(u + time); when x > 1 then reinit(x, 0); end when;
        annotation(experiment(StartTime=2, StopTime=3)); end M; end Lab;"""
    )
    assert pycosim.verify("Lab.M", ["Lab"]).passed
    with zipfile.ZipFile(pycosim.build("Lab.M", ["Lab"])[0]) as archive:
        assert "binaries/linux64/libtwice.so" in archive.namelist()
    assert "as OpenModelica exports it" not in caplog.text


@pytest.mark.parametrize(
    ("name", "message"),
    [("Suspension.Nope", "no class"), ("end", "not a class name"), ('A); system("x"', "not a class name")],
)
def test_a_wrong_class_name_is_refused(name, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.build(name)


def test_with_no_openmodelica_and_no_installer_it_says_how_to_get_either(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PYCOSIM_CACHE", str(tmp_path))
    monkeypatch.delenv("OPENMODELICAHOME", raising=False)
    with pytest.raises(pycosim.SimulationError, match=r"openmodelica\.org.*micromamba"):
        toolchain.find_omc()
    monkeypatch.setenv("PYCOSIM_CACHE", str(tmp_path / "my cache"))
    with pytest.raises(pycosim.SimulationError, match="path with a space"):
        toolchain.find_omc()


def program(path, script):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{script}\n")
    Path(path).chmod(0o755)
    return Path(path).absolute()


@pytest.mark.parametrize(
    ("versions", "can_install", "chosen"),
    [
        (["OpenModelica 1.22.3", "v1.25.0", "v1.28.0-dev-7 (64-bit)"], True, "2"),
        (["v1.27.1-cmake", "v1.28.0"], True, "0"),
        (["OpenModelica 1.23.1", "v1.25.0"], True, "openmodelica-1.27.1"),
        (["OpenModelica 1.23.1", "v1.25.0", "crashed"], False, "1"),
        (["OpenModelica 1.23.1"], False, None),
    ],
)
def test_an_openmodelica_that_works_is_chosen(monkeypatch, tmp_path, caplog, versions, can_install, chosen):
    found = [program(f"{k}/bin/omc", f"echo '{version}'") for k, version in enumerate(versions)]
    if can_install:
        program("0/bin/micromamba", '/bin/mkdir "$5" "$5/bin" && : > "$5/bin/omc"')
    monkeypatch.setenv("OPENMODELICAHOME", str(tmp_path / "0"))
    monkeypatch.setenv("PATH", os.pathsep.join(str(omc.parent) for omc in found))
    monkeypatch.setenv("PYCOSIM_CACHE", str(tmp_path))
    if chosen is None:
        with pytest.raises(pycosim.SimulationError, match=r"version 1\.23\.1, which is too old.*micromamba"):
            toolchain.find_omc()
    else:
        assert toolchain.find_omc().parents[1].name == chosen
        assert ("OPENMODELICAHOME" in toolchain.environment()) == (chosen == "0")
        assert ("leak memory" in caplog.text) != can_install


def test_verify_agrees_on_the_linear_car():
    result = pycosim.verify("Suspension.FMUs.QuarterCar", parameters={"tireDamping": 300})
    assert result.passed
    assert 0 < max(result.errors.values()) < 1e-5


def test_verify_agrees_through_a_bump_stop_hit_and_lift_off():
    time = np.linspace(0, 2, 401)
    inputs = {"time": time, "road": 0.08 * (1 - np.cos(2 * np.pi * np.clip((time - 0.2) / 0.15, 0, 1)))}
    ride = pycosim.simulate("air-sedan", 2, 0.001, inputs)
    assert ride["stopForce"].max() > 1000
    assert ride["tireLoad"].min() == 0
    assert pycosim.verify("Suspension.FMUs.AirCar", stop=2, input=inputs).passed


def test_verify_notices_a_wrong_fmu(monkeypatch):
    def heavier(model, stop, step, curves, values, outputs, start):
        return simulate_natively(model, stop, step, curves, {"bodyMass": "370"}, outputs, start)

    monkeypatch.setattr("pycosim.workflows.verify.simulate_natively", heavier)
    assert not pycosim.verify("Suspension.FMUs.QuarterCar").passed


def test_our_fmus_are_valid_and_described():
    for path in pycosim.build():
        assert validate_fmu(path) == []
        found = pycosim.inspect(path)
        assert all(port.unit and port.description for port in (*found.inputs, *found.outputs))


def check_in(master, name, platform=None):
    """At 10 ms: the linear car against the matrix exponential, and the rest against our own solver."""
    (path,) = pycosim.build(f"Suspension.FMUs.{name}", platform=platform)
    time = masters.STEP * np.arange(200)
    inputs, outputs = {"force": np.random.default_rng(0).normal(0, 500, 200)}, ["bodyAcceleration", "travel"]
    if name == "QuarterCar":
        expected = truth.exact(inputs["force"], np.zeros(201), masters.STEP)
    else:
        inputs |= {"road": 0.05 * np.sin(9 * time), "roadVelocity": 0 * time}
        if name == "AirSpring":
            inputs = {"compression": 0.02 * np.sin(9 * time), "compressionVelocity": 0.18 * np.cos(9 * time)}
            outputs = ["force", "pressure"]
        inputs["valve"] = np.where(time < 1, 1.0, 0)
        if name.endswith(("HalfCar", "FullCar")):
            known = {port.name for port in pycosim.inspect(path).inputs}
            inputs = {f"{key}[1]": values for key, values in inputs.items() if f"{key}[1]" in known}
            outputs = ["travel[1]", "travel[2]"]
        expected = masters.in_pycosim(path, inputs)
    # PyFMI's solver steps across the jumps, since it cannot be told of them.
    share = 1e-2 if master is masters.in_pyfmi_model_exchange else 2e-3
    for output, values in zip(outputs, master(path, inputs, outputs).T, strict=True):
        assert np.abs(values - expected[output]).max() < share * np.abs(expected[output] - expected[output][0]).max()


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("master", masters.ON_LINUX)
def test_our_fmus_are_right_in_other_tools(master, name):
    check_in(master, name)


@pytest.mark.soak
@masters.needs_wine
@pytest.mark.parametrize("name", ["QuarterCar", "AirCar", "AirSpring"])
def test_our_windows_binaries_are_right_under_wine(name):
    check_in(masters.in_wine, name, "win64")
