"""Our learners against Stable-Baselines3, and two recipes for one task: python -m benchmarks.learning"""

import itertools
import tempfile
import time
from pathlib import Path

import gymnasium
import torch
from stable_baselines3 import PPO, TD3
from stable_baselines3.common.vec_env import DummyVecEnv

import pycosim
from benchmarks.harness import apart, heading, row
from benchmarks.plain import PlainEnv
from pycosim.envs.quarter_car import Scenario
from pycosim.learning.ppo.learner import Ppo
from pycosim.learning.ppo.settings import PpoSettings
from pycosim.learning.td3.learner import Td3
from pycosim.learning.td3.settings import Td3Settings
from pycosim.vehicles.vehicle import Vehicle

HIDDEN, EPOCHS, ROLLOUT, MINIBATCH, TD3_BATCH = [64, 64], 4, 16_384, 2048, 128
SECONDS = 4.0


def rate(work, amount):
    """Units a second, after a first call that is not timed."""
    work()
    calls, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < SECONDS:
        work()
        calls += 1
    return calls * amount / elapsed


def our_ppo():
    torch.set_num_threads(1)
    settings = PpoSettings(
        steps=10**9,
        hidden=HIDDEN,
        shortcuts=False,
        epochs=EPOCHS,
        envs=256,
        horizon=ROLLOUT // 256,
        minibatch=MINIBATCH,
    )
    learner = Ppo(Scenario().episodes(settings.envs), settings, torch.device("cpu"), threads=2)
    learner.start(0)
    learner.iterate()
    return rate(learner.iterate, ROLLOUT)


def their_ppo(plain, count, threads):
    torch.set_num_threads(threads)
    if plain:
        envs = DummyVecEnv([lambda: PlainEnv(Vehicle.load("sedan").fmu)] * count)
    else:
        envs = pycosim.Sb3VecEnv(gymnasium.make_vec("pycosim/QuarterCar-v0", num_envs=count))
    options = {"n_steps": ROLLOUT // count, "batch_size": MINIBATCH, "n_epochs": EPOCHS, "device": "cpu"}
    model = PPO("MlpPolicy", envs, policy_kwargs={"net_arch": HIDDEN}, **options)
    return rate(lambda: model.learn(ROLLOUT, reset_num_timesteps=False), ROLLOUT)


def our_td3():
    torch.set_num_threads(1)
    plain = {"lstm": False, "residual_connections": False, "quadratic_critic": False, "window": 1}
    settings = Td3Settings(hidden=HIDDEN, minibatch=TD3_BATCH, **plain)
    learner = Td3(Scenario().episodes(settings.envs), settings, torch.device("cpu"))
    learner.start(0)
    learner.iterate()
    return rate(learner.update, 1)


def their_td3(threads):
    torch.set_num_threads(threads)
    env = gymnasium.make("pycosim/QuarterCar-v0")
    model = TD3("MlpPolicy", env, learning_starts=2000, policy_kwargs={"net_arch": HIDDEN}, device="cpu").learn(2000)
    return rate(lambda: model.train(100, TD3_BATCH), 100)


def trained(recipe, seed):
    with tempfile.TemporaryDirectory() as folder:
        return pycosim.train(recipe, Path(folder, "run"), seed)


def main():
    """Both have the same networks. The peer gets the best of 64 and 256 envs, and of one and two torch threads."""
    pycosim.inspect("sedan")
    heading("Learner", "pycosim, a second", "Stable-Baselines3", "Ratio")
    ours = apart(our_ppo)
    for plain, label in ((True, "plain FMPy"), (False, "our env")):
        theirs = max(apart(their_ppo, plain, count, threads) for count in (64, 256) for threads in (1, 2))
        row(f"PPO steps, the peer on {label}", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}x")
    ours, theirs = apart(our_td3), max(apart(their_td3, threads) for threads in (1, 2))
    row("TD3 updates", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}x")

    heading("Recipe, seed", "Seconds", "Passive", "Skyhook", "LQR", "Policy", "Gap closed")
    for recipe, seed in itertools.product(("quickstart", "apg"), range(3)):
        run = apart(trained, recipe, seed)
        row(
            f"`{recipe}`, {seed}",
            f"{run.seconds:.0f}",
            *(f"{cost:.3f}" for cost in run.costs.values()),
            f"{run.gap_closed:.0%}",
        )


if __name__ == "__main__":
    main()
