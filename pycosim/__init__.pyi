# The public names. Type checkers read this file, and so does __init__.py. --help lists the commands in this order.
# isort: skip_file

from pycosim.workflows.ride import ride as ride
from pycosim.workflows.response import response as response
from pycosim.workflows.tune import tune as tune
from pycosim.workflows.train import train as train
from pycosim.learning.recipe import recipe as recipe
from pycosim.workflows.export import export as export
from pycosim.workflows.edit import edit as edit
from pycosim.workflows.library import library as library
from pycosim.workflows.build import build as build
from pycosim.workflows.verify import verify as verify
from pycosim.workflows.inspect import inspect as inspect
from pycosim.workflows.simulate import simulate as simulate
from pycosim.workflows.rig import rig as rig
from pycosim.workflows.fit import fit as fit
from pycosim.workflows.predict import predict as predict
from pycosim.workflows.road import road as road
from pycosim.workflows.comfort import comfort as comfort
from pycosim.sweeps.sweep import sweep as sweep
from pycosim.papers.catalogue import study as study

# Envs, controllers and blocks
from pycosim.envs.any_fmu import FmuEnv as FmuEnv
from pycosim.envs.any_fmu import FmuVectorEnv as FmuVectorEnv
from pycosim.envs.sb3 import Sb3VecEnv as Sb3VecEnv
from pycosim.envs.snapshots import Snapshot as Snapshot
from pycosim.envs.quarter_car import Scenario as Scenario
from pycosim.envs.rollout import score as score
from pycosim.learning.torch_step import TorchStep as TorchStep
from pycosim.control.policy import Policy as Policy
from pycosim.systems.description import System as System
from pycosim.systems.description import Component as Component
from pycosim.systems.description import Connection as Connection
from pycosim.systems.function_block import FunctionBlock as FunctionBlock
from pycosim.systems.fmu_block import FmuBlock as FmuBlock
from pycosim.vehicles.parts.curves import DamperCurves as DamperCurves

# Results
from pycosim.report.ride_result import Ride as Ride
from pycosim.report.ride_result import ControllerRide as ControllerRide
from pycosim.report.response_result import FrequencyResponse as FrequencyResponse
from pycosim.report.tuning_result import Tuning as Tuning
from pycosim.control.design.margins import Margins as Margins
from pycosim.metrics.trace import Trace as Trace
from pycosim.envs.rollout import RideScore as RideScore
from pycosim.learning.result import Training as Training
from pycosim.workflows.export import Export as Export
from pycosim.workflows.build import Built as Built
from pycosim.workflows.verify import Verification as Verification
from pycosim.workflows.inspect import Inspection as Inspection
from pycosim.tables.results import TimeSeries as TimeSeries
from pycosim.workflows.rig import RigFiles as RigFiles
from pycosim.workflows.fit import Fit as Fit
from pycosim.workflows.road import Roughness as Roughness
from pycosim.metrics.comfort import Comfort as Comfort
from pycosim.sweeps.sweep import SweepResult as SweepResult
from pycosim.papers.catalogue import Study as Study

# Errors
from pycosim.errors import InputError as InputError
from pycosim.errors import SimulationError as SimulationError
from pycosim.control.design.proof import NoBenefitError as NoBenefitError

__version__: str
