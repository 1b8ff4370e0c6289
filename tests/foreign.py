"""FMUs from other exporters: CasADi, PythonFMU3, and plain C. Each is made in a folder, and its path is given."""

import contextlib
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import fmpy

MODELS = Path(__file__).with_name("models")
HEADERS = Path(fmpy.__file__).with_name("c-code")
FAULTS = ("none", "segfault", "hang", "abort", "exit", "overflow", "refuse", "finish")

_LAG_2 = """<fmiModelDescription fmiVersion="2.0" modelName="Lag" guid="lag">
<CoSimulation modelIdentifier="lag" {flags}><SourceFiles><File name="lag.c"/></SourceFiles></CoSimulation>
{experiment}<ModelVariables>
<ScalarVariable name="u" valueReference="0" causality="input"><Real start="0"/></ScalarVariable>
<ScalarVariable name="y" valueReference="1" causality="output"><Real/></ScalarVariable>
<ScalarVariable name="tau" valueReference="2" {parameter}><Real start="0.05"/></ScalarVariable>
<ScalarVariable name="fault" valueReference="3" {parameter}><Real start="0"/></ScalarVariable>
<ScalarVariable name="grid" valueReference="4" {parameter}><Real start="0"/></ScalarVariable>
<ScalarVariable name="count" valueReference="5"><Real/></ScalarVariable>
</ModelVariables><ModelStructure><Outputs><Unknown index="2" dependencies=""/></Outputs>
<InitialUnknowns><Unknown index="2"/></InitialUnknowns></ModelStructure></fmiModelDescription>"""
_LAG_3 = """<fmiModelDescription fmiVersion="3.0" modelName="Lag" instantiationToken="lag">
<CoSimulation modelIdentifier="lag" {flags}/>{experiment}<ModelVariables>
<Float64 name="u" valueReference="0" causality="input" start="0"><Alias name="command"/></Float64>
<Float64 name="y" valueReference="1" causality="output"/>
<Float64 name="fault" valueReference="3" {parameter} start="0"/>
<Float32 name="single" valueReference="6" causality="input" start="0"/>
<Float32 name="singleOut" valueReference="7" causality="output"/>
<Int8 name="small" valueReference="8" causality="input" start="1 2 3"><Dimension start="3"/></Int8>
<Int8 name="smallOut" valueReference="9" causality="output"><Dimension start="3"/></Int8>
<UInt16 name="word" valueReference="10" causality="input" start="0"/>
<UInt16 name="wordOut" valueReference="11" causality="output"/>
</ModelVariables><ModelStructure/></fmiModelDescription>"""


def lag(folder, version=2, *, flags="", once=False, counts=False, variable=True, step=None, binary=True):
    """dy/dt = (u - y) / tau. `flags` are further attributes of its Co-Simulation interface."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    source = f"#define ONCE {once:d}\n#define COUNTS {counts:d}\n" + (MODELS / "lag.c").read_text()
    declared = re.findall(r"FMI\d_Export \w+TYPE\s+(\w+);", (HEADERS / f"fmi{version}Functions.h").read_text())
    written = {*re.findall(r"(fmi\d\w+)\(", source)}
    written |= {f"fmi3{verb}{kind}" for verb in ("Get", "Set") for kind in re.findall(r"\nECHO\((\w+)", source)}
    source += "".join(f"int {name}(void) {{ return 0; }}\n" for name in declared if name not in written)
    flags += f' canHandleVariableCommunicationStepSize="{str(variable).lower()}"'
    flags += f' canBeInstantiatedOnlyOncePerProcess="{str(once).lower()}"'
    with zipfile.ZipFile(folder / "lag.fmu", "w") as archive:
        description = {2: _LAG_2, 3: _LAG_3}[version].format(
            flags=flags,
            parameter='causality="parameter" variability="fixed"',
            experiment=f'<DefaultExperiment stepSize="{step}"/>' if step else "",
        )
        archive.writestr(zipfile.ZipInfo("modelDescription.xml"), description)
        archive.writestr(zipfile.ZipInfo("sources/lag.c"), source)
        if binary:
            command = ["cc", "-O1", "-shared", "-fPIC", "-xc", "-", "-o", folder / "lag.so", "-lm"]
            subprocess.run(command, input=source, text=True, check=True)
            platform = fmpy.platform if version == 2 else fmpy.platform_tuple
            place = zipfile.ZipInfo(f"binaries/{platform}/lag{fmpy.sharedLibraryExtension}")
            archive.writestr(place, (folder / "lag.so").read_bytes())
    return folder / "lag.fmu"


def python_fmu(folder, name, *resources, models=MODELS):
    command = [sys.executable, "-m", "pythonfmu3", "build", "-f", models / f"{name.lower()}.py", "-d", folder]
    subprocess.run([*command, *resources], check=True)
    return Path(folder) / f"{name}.fmu"


def casadi_fmu(folder, model, binary=True):
    """`model` fills a DaeBuilder, which takes its name."""
    import casadi

    builder = casadi.DaeBuilder(model.__name__)
    model(builder)
    with contextlib.chdir(folder):
        files = builder.export_fmu({"no_warning": True})
        builder.pack_fmu(builder.compile_fmu(files, {"include_dirs": [str(HEADERS)]}) if binary else files)
    return Path(folder) / f"{model.__name__}.fmu"


def edited(fmu, target, *replacements):
    """A copy with patterns replaced in its description."""
    with zipfile.ZipFile(fmu) as source, zipfile.ZipFile(target, "w") as copy:
        for entry in source.infolist():
            content = source.read(entry)
            for pattern, new in replacements if entry.filename == "modelDescription.xml" else ():
                content, count = re.subn(pattern.encode(), new.encode(), content, flags=re.DOTALL)
                assert count, pattern
            copy.writestr(entry, content, zipfile.ZIP_STORED)
    return Path(target)


def cosimulation_only(fmu, target):
    """An FMU of OpenModelica's as another tool's, so that its own solver is the only way to run it."""
    return edited(fmu, target, ("(<ModelExchange.*</ModelExchange>)?", ""), ("OpenModelica Compiler", "Other"))
