"""Package `models/strict.c`, an FMU that fails every illegal call, in each of the parts that an FMU can play."""

import functools
import subprocess
import tempfile
import zipfile
from pathlib import Path

import fmpy

SOURCE = Path(__file__).with_name("models") / "strict.c"
FORMS = [(version, interface) for version in (2, 3) for interface in ("ModelExchange", "CoSimulation")]

# Value references by name.
_ROLES = {
    "lag": ({"u": 16, "on": 23}, {"y": 4, "direct": 13, "events": 24}),
    "law": ({"bodyVelocity": 16}, {"force": 13}),
    "spring": ({"compression": 16, "compressionVelocity": 14}, {"force": 13}),
    "car": (
        {"force": 14, "road": 15},
        {"bodyPosition": 0, "wheelPosition": 1, "bodyVelocity": 2, "wheelVelocity": 3}
        | {"bodyAcceleration": 10, "travel": 11, "tireDeflection": 12},
    ),
}
_PARAMETERS = {"gain": 1, "failAt": 1e9, "failure": 3, "endAt": 1e9, "quantum": 0, "sharedClock": 0}


def strict(folder, version, interface, role="lag", *, variable=True, prefixed=False, root="", step=None):
    """`prefixed` gives only sources, whose functions carry the model's name. `root` starts each name in the archive."""
    definitions = {"VERSION": version, "VARIABLE": int(variable), "PREFIX": "strict_" * prefixed}
    source = "".join(f"#define {name} {value}\n" for name, value in definitions.items()) + SOURCE.read_text()
    flags = {
        "CoSimulation": f'canHandleVariableCommunicationStepSize="{str(variable).lower()}"',
        "ModelExchange": 'needsCompletedIntegratorStep="true"' * (version == 3),
    }[interface]
    sources = '<SourceFiles><File name="strict.c"/></SourceFiles>' * (version == 2)
    experiment = f'<DefaultExperiment stepSize="{step}"/>' if step else ""
    identity = {2: 'guid="1" numberOfEventIndicators="1"', 3: 'instantiationToken="1"'}[version]
    files = {
        "modelDescription.xml": f'<fmiModelDescription fmiVersion="{version}.0" modelName="Strict" {identity}>'
        f'<{interface} modelIdentifier="strict" {flags}>{sources}</{interface}>{experiment}'
        f"{_variables(version, role)}</fmiModelDescription>",
        "sources/strict.c": source,
    }
    if not prefixed:
        platform = fmpy.platform if version == 2 else fmpy.platform_tuple
        files[f"binaries/{platform}/strict{fmpy.sharedLibraryExtension}"] = _compiled(source)
    path = Path(folder, f"{role}.fmu")
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(root + name), content)
    return path


@functools.cache
def _compiled(source):
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-O1", "-shared", "-fPIC", "-xc", "-", "-o", f"{folder}/strict.so", "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        return Path(folder, "strict.so").read_bytes()


def _variables(version, role):
    inputs, outputs = _ROLES[role]
    if (version, role) == (3, "lag"):
        inputs = inputs | {"big": 25}
    rows = [(f"x{k}", k, "local", "") for k in range(5)]
    rows += [(f"der(x{k})", 5 + k, "local", f'derivative="{k + (version == 2)}"') for k in range(5)]
    rows += [(name, at, "output", "") for name, at in outputs.items()]
    rows += [(name, at, "input", f'start="{int(name == "on")}"') for name, at in inputs.items()]
    rows += [(name, 17 + k, "parameter", f'start="{x}"') for k, (name, x) in enumerate(_PARAMETERS.items())]
    rows += [("bigSquared", 26, "local", "")] * ("big" in inputs)
    variables = ""
    for name, at, causality, more in rows:
        variability = "fixed" if causality == "parameter" else "continuous" if at < 23 else "discrete"
        common = f'name="{name}" valueReference="{at}" causality="{causality}" variability="{variability}"'
        if version == 2:
            variables += f"<ScalarVariable {common}><{'Real' if at < 23 else 'Integer'} {more}/></ScalarVariable>"
        else:
            variables += f"<{'Float64' if at < 23 else 'Int32' if at < 25 else 'Int64'} {common} {more}/>"
    if version == 2:
        structure = "<Derivatives>" + "".join(f'<Unknown index="{6 + k}"/>' for k in range(5)) + "</Derivatives>"
    else:
        structure = "".join(f'<ContinuousStateDerivative valueReference="{5 + k}"/>' for k in range(5))
        structure += '<EventIndicator valueReference="4"/>'
    return f"<ModelVariables>{variables}</ModelVariables><ModelStructure>{structure}</ModelStructure>"
