"""Run folders: repeating, resuming, and refusing."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import stockade
from stockade import InputError
from stockade.experiments.runs import open_run
from stockade.experiments.statistics import bootstrap, interquartile_mean
from tests.networks import CLINIC
from tests.probes import Corridor

NASIM = "stockade/NASim-v0"
TINY = {"env": NASIM, "env_args": {"scenario": "tiny"}}


def policy_bytes(folder, seed=0):
    return (Path(folder) / f"seed-{seed}" / "policy.safetensors").read_bytes()


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def tiny_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    stockade.train(**TINY, out=folder, steps=20_000, seeds=2, tensorboard=True)
    return folder


@pytest.mark.parametrize(
    "options",
    [
        TINY | {"settings": {"memory": 8, "shaping": 1, "envs": 16}},
        TINY | {"algo": "dqn", "settings": {"capacity": 3000}},
        TINY | {"algo": "double-q", "settings": {"trace_decay": 0.5, "horizon": 1000}},
        {"env": "stockade/Attack-v0", "env_args": {"network": "enterprise-8-16", "pool": 8}},
        {"env": "CartPole-v1"},
        {"env": "FrozenLake-v1", "algo": "sarsa"},
        {"env": "Pendulum-v1", "algo": "ddpg", "settings": {"updates": 2}},
    ],
    ids=str,
)
def test_stopping_and_resuming_changes_nothing(tmp_path, options):
    stockade.train(**options, out=tmp_path / "whole", steps=12_000)
    stockade.train(**options, out=tmp_path / "parts", steps=5_000)
    assert policy_bytes(tmp_path / "parts") != policy_bytes(tmp_path / "whole")
    stockade.train(out=tmp_path / "parts", resume=True, steps=12_000)
    assert policy_bytes(tmp_path / "parts") == policy_bytes(tmp_path / "whole")


def test_a_run_killed_while_saving_resumes_to_the_same_result(tmp_path):
    # Every process of the run is killed as the second checkpoint is about to replace the first.
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def kill(event, arguments):\n"
        "    if event == 'os.rename' and 'checkpoint' in str(arguments[1]) and os.path.exists(arguments[1]):\n"
        "        os.killpg(0, 9)\n"
        "sys.addaudithook(kill)\n"
    )
    command = [
        sys.executable,
        "-m",
        "stockade",
        "train",
        NASIM,
        "--env-arg",
        "scenario=medium",
        "--out",
        tmp_path / "killed",
    ]
    killed = subprocess.run(
        [*command, "--minutes", "2"], env=os.environ | {"PYTHONPATH": str(tmp_path)}, start_new_session=True
    )
    assert killed.returncode == -signal.SIGKILL and list((tmp_path / "killed" / "seed-0").glob(".*.part"))
    steps = open_run(tmp_path / "killed").metrics(0)[-1].steps + 50_000
    stockade.train(out=tmp_path / "killed", resume=True, steps=steps)
    stockade.train(NASIM, tmp_path / "whole", env_args={"scenario": "medium"}, steps=steps)
    assert policy_bytes(tmp_path / "killed") == policy_bytes(tmp_path / "whole")
    assert not list((tmp_path / "killed" / "seed-0").glob(".*.part"))


def test_workers_end_with_a_killed_parent(tmp_path):
    command = [sys.executable, "-m", "stockade", "train", NASIM, "--algo", "sarsa", "--minutes", "5", "--out", tmp_path]
    with subprocess.Popen(command) as parent:
        wait_until((tmp_path / "seed-0" / "policy.safetensors").exists)
        workers = psutil.Process(parent.pid).children()
        parent.kill()
    wait_until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers))


def test_a_seed_gives_the_same_policy_alone_or_on_one_core(tiny_run, tmp_path):
    stockade.train(**TINY, out=tmp_path / "alone", steps=20_000, seed=1)
    assert policy_bytes(tiny_run, 0) != policy_bytes(tiny_run, 1) == policy_bytes(tmp_path / "alone", 1)
    if shutil.which("taskset"):
        command = [
            "train",
            NASIM,
            "--env-arg",
            "scenario=tiny",
            "--steps",
            "20000",
            "--seeds",
            "2",
            "--out",
            tmp_path / "one",
        ]
        subprocess.run(["taskset", "-c", str(min(os.sched_getaffinity(0))), sys.executable, "-m", "stockade", *command])
        assert policy_bytes(tmp_path / "one", 1) == policy_bytes(tiny_run, 1)


def test_the_steps_of_a_timed_run_repeat_it(tmp_path):
    timed = stockade.train(**TINY, out=tmp_path / "timed", minutes=0.02)
    stockade.train(**TINY, out=tmp_path / "counted", steps=timed.steps)
    assert policy_bytes(tmp_path / "timed") == policy_bytes(tmp_path / "counted")


def test_losing_a_dask_worker_loses_no_run(tmp_path):
    with LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster:
        command = [
            "train",
            NASIM,
            "--env-arg",
            "scenario=tiny",
            "--algo",
            "q-learning",
            "--seeds",
            "2",
            "--minutes",
            "0.15",
        ]
        with subprocess.Popen(
            [
                sys.executable,
                "-m",
                "stockade",
                *command,
                "--out",
                tmp_path / "lost",
                "--cluster",
                cluster.scheduler_address,
            ]
        ) as run:
            wait_until(lambda: len(list(tmp_path.glob("lost/*/metrics.csv"))) == 2)
            before = [open_run(tmp_path / "lost").metrics(seed)[-1].steps for seed in (0, 1)]
            os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
        assert run.returncode == 0
    for seed in (0, 1):
        steps = open_run(tmp_path / "lost").metrics(seed)[-1].steps
        stockade.train(**TINY, algo="q-learning", out=tmp_path / str(seed), seed=seed, steps=steps)
        assert steps > before[seed] and policy_bytes(tmp_path / "lost", seed) == policy_bytes(
            tmp_path / str(seed), seed
        )


def test_the_folder_holds_the_whole_run(tiny_run):
    config = json.loads((tiny_run / "run.json").read_text())
    assert (config["version"], config["seeds"], config["settings"]["view"]) == (1, [0, 1], "facts") and config[
        "versions"
    ]["jax"]
    assert "Return in training" in (tiny_run / "curves.svg").read_text()
    logged = EventAccumulator(str(tiny_run / "seed-0" / "tensorboard")).Reload().Tensors("loss")
    assert [event.step for event in logged] == [row.steps for row in open_run(tiny_run).metrics(0)]


def test_a_run_outlives_its_network_file_and_its_place(run):
    Path("net.yaml").write_text(CLINIC)
    assert (
        run(
            "train",
            "stockade/Attack-v0",
            "--env-arg",
            "network=net.yaml",
            "--algo",
            "sarsa",
            "--steps",
            1,
            "--out",
            "a",
        )[0]
        == 0
    )
    Path("net.yaml").unlink()
    Path("a").rename("b")
    assert json.loads(run("evaluate", "b", "--episodes", 10, "--json")[1])["optimal"]["cost"] == pytest.approx(
        20.444, abs=1e-3
    )


def test_a_sweep_makes_a_run_for_each_combination(run):
    arguments = (
        "train",
        NASIM,
        "--algo",
        "sarsa",
        "--vary",
        "rate=0.1,5e-1",
        "--vary",
        "double=true,false",
        "--steps",
        1,
    )
    status, out, _ = run(*arguments, "--out", "grid", "--json")
    found = {(each["settings"]["rate"], each["settings"]["double"]) for each in json.loads(out).values()}
    assert status == 0 and found == {(0.1, True), (0.1, False), (0.5, True), (0.5, False)}
    assert run(*arguments, "--out", "grid")[0] == 2 and run(*arguments, "--out", "grid", "--resume")[0] == 0


def test_an_environment_registered_by_the_user_reaches_the_workers(tmp_path, monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Corridor-v0", gymnasium.envs.registration.EnvSpec("Corridor-v0", Corridor))
    stockade.train("Corridor-v0", tmp_path, algo="q-learning", steps=20_000)
    assert stockade.evaluate(tmp_path).policies["learned"].iqm.value == 1


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["train", NASIM, "--out", "RUN"], "exists and is not empty"),
        (["train", NASIM, "--out", "RUN", "--resume", "--set", "rate=0.5"], "differs in: settings"),
        (["train", "--out", "RUN", "--resume", "--env-arg", "scenario=small"], "differs in: environment arguments"),
        (["train", "--out", "new", "--resume"], "not a run folder"),
        (["train", "stockade/NASIM-v0", "--out", "new"], "Did you mean 'stockade/NASim-v0'?"),
        (["train", NASIM, "--out", "new", "--env-arg", "senario=tiny"], "senario"),
        (["train", NASIM, "--out", "new", "--env-arg", "tiny"], "KEY=VALUE"),
        (["train", NASIM, "--out", "new", "--algo", "pp0"], "Choose from: ppo"),
        (["train", NASIM, "--out", "new", "--algo", "ddpg"], "discrete"),
        (["train", "Pendulum-v1", "--out", "new"], "use ddpg"),
        (["train", NASIM, "--out", "new", "--set", "discount=2"], "discount cannot be '2'"),
        (["train", NASIM, "--out", "new", "--set", "epoch=2"], "Did you mean 'epochs'?"),
        (["train", NASIM, "--out", "new", "--steps", "0"], "at least 1"),
        (["evaluate", "RUN", "--env-arg", "scenario=small"], "other hosts, moves or observations"),
        (["evaluate", "RUN", "--env", "CartPole-v1"], "other observations or actions"),
        (["evaluate", "nowhere"], "no such policy"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(run, tiny_run, arguments, says):
    before = contents(tiny_run)
    status, _, err = run(*(tiny_run if each == "RUN" else each for each in arguments))
    assert status == 2 and says in err
    assert contents(tiny_run) == before and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("seed-0/policy.safetensors", lambda data: data[:-9]),
        ("seed-0/policy.safetensors", lambda data: data[:-9] + b"x" + data[-8:]),
        ("seed-0/policy.safetensors", lambda data: b""),
        ("seed-0/checkpoint.safetensors", lambda data: data[:-9] + b"x" + data[-8:]),
        ("run.json", lambda data: data[:-9] + b"}"),
        ("run.json", lambda data: b""),
    ],
)
def test_a_damaged_file_is_named(tiny_run, tmp_path, name, damage):
    folder = shutil.copytree(tiny_run, tmp_path / "run")
    (folder / name).write_bytes(damaged := damage((folder / name).read_bytes()))
    with pytest.raises(InputError, match=f"{name}.*damaged"):
        stockade.train(out=folder, resume=True) if "checkpoint" in name else stockade.load_policy(folder)
    assert (folder / name).read_bytes() == damaged


def test_a_policy_refuses_another_environment_s_observation(tiny_run):
    other = gymnasium.make(NASIM, scenario="small")
    with pytest.raises(InputError, match="observations of shape"):
        stockade.load_policy(tiny_run).act(other.reset()[0])
    with pytest.raises(InputError, match="other hosts"):
        stockade.load_policy(tiny_run, env=other)


def test_intervals_cover_the_truth_and_widen_with_disagreeing_seeds():
    assert interquartile_mean(np.array([-99.0, 0, 1, 2, 3, 4, 5, 999])) == 2.5
    chance = np.random.default_rng(0)
    estimates = [bootstrap(chance.normal(size=(1, 60)), interquartile_mean, 0, 300) for _ in range(100)]
    assert 88 <= sum(each.low < 0 < each.high for each in estimates) < 100
    spread = bootstrap(np.arange(5)[:, None] + np.zeros(60), np.mean, 0)
    assert spread.low < 1.1 and spread.high > 2.9


@pytest.mark.parametrize("algo", ["ppo", "dqn", "q-learning"])
def test_runs_stored_in_format_1_still_play_and_resume(tmp_path, algo):
    folder = shutil.copytree(Path(__file__).parent / "format-1" / algo, tmp_path / algo)
    assert stockade.evaluate(folder).policies["learned"].mean.value > 192
    steps = open_run(folder).metrics(0)[-1].steps
    assert stockade.train(out=folder, resume=True, steps=steps + 1).steps > steps
    assert stockade.evaluate(folder).policies["learned"].mean.value > 192
