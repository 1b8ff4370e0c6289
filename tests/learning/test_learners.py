import math

import numpy as np
import pytest
import torch

import pycosim
from pycosim.envs.quarter_car import Scenario
from pycosim.learning.adam import Adam
from pycosim.learning.methods import learner_class
from pycosim.learning.perceptron import Perceptron
from pycosim.learning.ppo.learner import Ppo, advantages
from pycosim.learning.ppo.quadratic import QuadraticForm
from pycosim.learning.ppo.settings import PpoSettings
from pycosim.learning.recipe import Recipe
from pycosim.learning.td3.learner import Td3
from pycosim.learning.td3.networks import Critics
from pycosim.learning.td3.settings import Td3Settings
from pycosim.vehicles.on_road import TEST


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def trained(kind, episodes, settings, threads=1):
    learner = kind(episodes, settings, torch.device("cpu"), threads)
    learner.start(0)
    while learner.share_done < 1:
        learner.iterate()
    return learner


def from_recipe(name, **changes):
    plan = Recipe.load(name, changes)
    episodes = Scenario(**plan.env).episodes(plan.learner.envs)
    return trained(learner_class(plan.method), episodes, plan.learner)


def test_advantages_bootstrap_through_a_time_limit_and_not_through_a_failure():
    over, terminated = np.array([[0, 0], [1, 1], [0, 0]], bool), np.array([[0, 0], [0, 1], [0, 0]], bool)
    gains = advantages(np.ones((3, 2)), np.zeros((3, 2)), np.full((3, 2), 10.0), terminated, over, 0.5, 1.0)
    assert gains.tolist() == [[6 + 3, 6 + 0.5], [6, 1], [6, 6]]


def test_adam_steps_as_torchs_does_with_a_clipped_gradient():
    ours, theirs, inputs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2), torch.randn(20, 8, 3)
    theirs.load_state_dict(ours.state_dict())
    adam, reference = Adam(ours.parameters(), 0.5), torch.optim.Adam(theirs.parameters(), 0.05)
    for batch in inputs:
        adam.descend(ours(batch).square().mean(), 0.05)
        reference.zero_grad()
        theirs(batch).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        reference.step()
    assert torch.allclose(ours.weight, theirs.weight, atol=1e-5)


def test_the_quick_perceptron_has_the_plain_ones_value_and_gradient():
    network, inputs = Perceptron([3, 8, 6, 2], gated=False), torch.randn(16, 3)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    losses = network.train()(inputs).square().sum(), network.eval()(inputs).square().sum()
    quick, plain = ([loss, *torch.autograd.grad(loss, list(network.parameters()))] for loss in losses)
    torch.testing.assert_close(quick, plain, atol=1e-4, rtol=1e-4)


def test_ppos_loss_has_the_gradient_of_the_clipped_objective():
    learner = Ppo(Scenario().episodes(2), PpoSettings(exploration=0.5), torch.device("cpu"))
    white, actions, gains = torch.randn(99, 4), torch.randn(99, 1), torch.randn(99)
    log_density = torch.distributions.Normal(learner.actor.mean(white), learner.log_std.exp()).log_prob(actions)[:, 0]
    old = log_density.detach() + 0.3 * torch.randn(99)
    ratio = (log_density - old).exp()
    textbook = -torch.minimum(ratio * gains, ratio.clamp(0.8, 1.2) * gains).mean()
    ours = learner._actor_loss(white, actions, old + np.log(2 * np.pi) / 2, gains)
    trained = [learner.log_std, learner.actor.shortcut.weight]
    torch.testing.assert_close(*(torch.autograd.grad(loss, trained) for loss in (ours, textbook)))


def test_the_form_finds_a_quadratic_under_noise_that_twins_share():
    random = np.random.default_rng(0)
    states, form = random.normal(size=(2000, 2)), QuadraticForm(2)
    values = 3 * states[:, 0] ** 2 - states[:, 0] * states[:, 1] + 2 * states[:, 1]
    form.correct(form.terms(states), values + random.normal(0, 5, 1000).repeat(2), np.ones(1000, bool))
    assert form.weights[:-1].tolist() == pytest.approx([3, -1, 0, 0, 2], abs=0.02)


def test_ppo_stays_bounded_on_the_smallest_rollouts():
    learner = trained(Ppo, Scenario(duration=0.3).episodes(2), PpoSettings(steps=400, envs=2, horizon=1, epochs=1))
    assert learner.form.weights.abs().max() < 1e3


def test_ppo_gives_the_same_on_one_thread_and_two():
    weights = []
    for threads in (1, 2):
        torch.manual_seed(0)
        learner = trained(Ppo, Scenario().episodes(8), PpoSettings(steps=3000, envs=8, minibatch=128), threads)
        weights.append(learner.actor_adam.weights)
    assert torch.equal(*weights)


def test_the_twin_critics_share_nothing():
    critics = Critics(3, 1, Td3Settings())
    adam, white, actions = Adam(critics.parameters(), 1), torch.randn(4, 5, 3), torch.randn(4, 5, 1)
    torch.nn.init.normal_(critics.weights[-1])
    before = critics(critics.context(white), actions).detach()
    for _ in range(3):
        adam.descend(critics(critics.context(white), actions)[0].square().mean(), 0.01)
    after = critics(critics.context(white), actions)
    assert torch.equal(after[1], before[1]) and not torch.allclose(after[0], before[0])


def test_targets_found_in_groups_give_the_same_policy(monkeypatch):
    weights = []
    for gcd in (math.gcd, lambda *numbers: 1):
        monkeypatch.setattr(math, "gcd", gcd)
        torch.manual_seed(0)
        settings = Td3Settings(steps=1000, envs=4, minibatch=32, target_delay=4, target_rate=0.5)
        weights.append(trained(Td3, Scenario().episodes(4), settings).critic_adam.weights)
    assert torch.allclose(*weights, atol=1e-5)


def test_a_window_never_crosses_an_episodes_end_and_a_time_limit_is_no_ending(case):
    # x counts the steps of an episode, whatever the action.
    options = {"observations": ["x"], "reward": {"x": 1}, "period": 1, "duration": 7}
    episodes = pycosim.FmuVectorEnv(case("Hard"), 4, actions={"u": (1, 1 + 1e-9)}, **options).episodes
    learner = trained(Td3, episodes, Td3Settings(steps=400, envs=4, window=5, minibatch=10))
    drawn = learner.replay.draw(200, np.random.default_rng(0))
    counted, x = drawn["counted"].bool(), drawn["observations"][..., 0].round()
    assert (x.diff()[counted] == 1).all() and x[:, 1:][counted].max() == 7 and not counted.all()
    assert drawn["discounts"][counted].unique().tolist() == pytest.approx([0.95])


ENDINGS = {
    "failure": {"parameters": {"limit": 3e-4}},
    "terminate": {"terminate": lambda s: s["x"] > 3e-4},
    "priced": {"terminate": lambda s: s["x"] > 3e-4, "terminal_reward": -100},
}
BRIEF = {
    Ppo: PpoSettings(steps=20_000, envs=32, horizon=16, minibatch=256, learning_rate=3e-3),
    Td3: Td3Settings(steps=4000, envs=16, discount=0.99, lstm=False, updates_per_step=0.05, minibatch=64),
}


@pytest.mark.parametrize(
    ("kind", "how"),
    [
        *((Td3, how) for how in ENDINGS),
        (Ppo, "failure"),
        *(pytest.param(Ppo, how, marks=pytest.mark.soak) for how in ("terminate", "priced")),
    ],
)
def test_a_learner_avoids_an_ending_that_would_cut_a_costly_future_short(case, kind, how):
    settings, ending = BRIEF[kind], ENDINGS[how]
    # The five steps of an episode at the failure's rate cost less than the future at the usual rate.
    # The period is short, because the model's quick wave would take many solver steps in a long one.
    options = {"observations": {"x": 0.01}, "reward": lambda s: 0 * s["x"] - 10, "period": 1e-3, "duration": 5e-3}
    envs = pycosim.FmuVectorEnv(case("Hard"), settings.envs, actions={"u": (-1, 1)}, **options, **ending)
    learner = trained(kind, envs.episodes, settings)
    assert learner.failures > 10 if "parameters" in ending else learner.failures == 0
    assert learner.policy().act(np.zeros((1, 1)), np.zeros((1, 0))).item() < -0.1


@pytest.mark.parametrize(
    "changes", [{}, {"biases": True, "symmetric": False}, {"residual_connections": False}, {"lstm": False}]
)
def test_the_saved_td3_actor_is_the_one_that_learned(changes):
    learner = from_recipe("residual-td3", steps=2000, learning_rate=0.01, **changes)
    policy, observations = learner.policy(), torch.randn(30, 3, 4)
    expected = learner.actor.run(learner.actor.whitening(observations), torch.zeros(3, policy.network_memory))[0]
    memory = np.zeros((3, policy.network_memory))
    for observed, actions in zip(observations.numpy(), expected.detach().numpy(), strict=True):
        found, memory = np.hsplit(policy.network(np.hstack([observed, memory])), [1])
        assert found == pytest.approx(actions, abs=1e-4)
    assert expected.std() > 0.01


@pytest.mark.parametrize("symmetric", [True, False])
def test_a_symmetric_actor_answers_the_opposite_ride_with_the_opposite_force_and_the_same_damper(symmetric):
    car = {"vehicle": "air-sedan", "actions": ["force", "damperCommand"], "prior": "passive"}
    learner = from_recipe("residual-td3", steps=2000, learning_rate=0.01, biases=True, symmetric=symmetric, **car)
    policy, memory, gaps = learner.policy(), np.zeros((2, learner.actor.memory_size)), []
    for observed in np.random.default_rng(0).normal(size=(10, learner.observed)):
        actions, memory = np.hsplit(policy.network(np.hstack([[observed, -observed], memory])), [2])
        gaps.append(abs(actions[0] - actions[1] * [-1, 1]))
    assert (np.max(gaps, 0) < 1e-5).tolist() == [symmetric] * 2 and abs(actions).min() > 1e-4


def test_the_saved_ppo_policy_remembers_what_its_actor_did():
    learner = from_recipe("air-ride-ppo", steps=2048, envs=8, horizon=16, duration=1, learning_rate=0.003)
    policy, scales = learner.policy(), np.array(list(learner.episodes.task.observations.values()))
    own = policy.network_memory
    learner.restart(np.ones(8, bool))
    played, memory = learner._collect(20), np.zeros((8, policy.memory_size))
    columns = [list(policy.observations).index(name) for name in policy.signals]
    means = played.actions - played.noise * learner.log_std.exp().detach().numpy()
    for state, mean in zip(played.states, means, strict=False):
        commands = policy.act((state[:, : len(scales)] * scales)[:, columns], memory)
        assert commands[:, 2] == pytest.approx((mean[:, 2].clip(-1, 1) + 1) / 2, abs=1e-3)
    # The policy has no copy of the Kalman filter: its memory is two earlier observations, and the prior's own.
    assert own == 2 * len(scales) and policy.memory_size == own + policy.prior.memory_size
    seen = played.states[-1, :, 3 * len(scales) :][:, : policy.prior.memory_size]
    assert np.abs(seen - memory[:, own:]).max() < 1e-4 * np.abs(seen).max()


def test_td3_improves_on_the_papers_lqr_on_unseen_roads():
    learner = from_recipe("residual-td3", steps=60_000, lstm=False, learning_rate=5e-4)
    scenario, seeds = Scenario(**Recipe.load("residual-td3").env), [(0, k, TEST) for k in range(64)]
    ours, papers = scenario.play([learner.policy(), scenario.task.prior], seeds)
    assert ours.cost < 0.75 * papers.cost


@pytest.mark.soak
def test_a_policy_learns_from_the_road_ahead():
    ahead = [f"roadAhead{10 * k}ms" for k in (1, 2, 3, 4, 6, 8)]
    observed = [*Recipe.load("quickstart").env["observations"], *ahead]
    learner = from_recipe("quickstart", steps=300_000, envs=64, observations=observed, learning_rate=3e-3)
    scenario, seeds = Scenario(**Recipe.load("quickstart").env), [(0, k, TEST) for k in range(64)]
    ours, lqr = scenario.play([learner.policy(), scenario.classical("lqr")], seeds)
    assert ours.cost < 0.9 * lqr.cost


@pytest.mark.parametrize(
    ("name", "rates", "depth"), [("ppo-paper", [5e-5, 1e-4], 8), ("residual-td3-paper", [1e-4, 5e-5], None)]
)
def test_a_papers_recipe_learns_at_the_papers_rates(name, rates, depth, monkeypatch):
    """Adam's first step moves a weight by its rate, whatever the gradient."""
    moves, descend = {}, Adam.descend

    def watched(adam, *arguments):
        before = adam.weights.clone()
        descend(adam, *arguments)
        moves.setdefault(adam, float((adam.weights - before).abs().max()))

    monkeypatch.setattr(Adam, "descend", watched)
    learner = from_recipe(name, steps=300, envs=2, duration=0.2, anneal=False, **({"horizon": 16} if depth else {}))
    assert [moves[learner.actor_adam], moves[learner.critic_adam]] == pytest.approx(rates, rel=0.02)
    assert not depth or sum(node[1] == "tanh" for node in learner.policy().network.nodes) == depth - 1
