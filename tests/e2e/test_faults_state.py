"""Tests trouble with the state folder under a running worker."""

import resource
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from support.drill import open_drill
from support.worker import eventually


@pytest.fixture
def fill_disk(tmp_path):
    """Gives a context that fills the disk of the worker whose state is under `tmp_path / "disk"`.

    Without root, which mounting needs, it limits the size of the worker's files.
    """
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], capture_output=True).returncode:
        yield files_limited
        return
    yield lambda _: kept_full(disk)
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def kept_full(disk):
    """Keeps the disk full, also taking the space that the worker frees when a write fails."""
    ballast, done = disk / "ballast", threading.Event()

    def fill():
        while not done.wait(0.01):
            with suppress(OSError), ballast.open("ab", buffering=0) as file:
                file.write(bytes(shutil.disk_usage(disk).free))

    (filler := threading.Thread(target=fill)).start()
    try:
        yield
    finally:
        done.set()
        filler.join()
        ballast.unlink()


@contextmanager
def files_limited(worker):
    _, hard = before = resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (16384, hard))
    yield
    resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, before)


def scores_more(worker):
    scored = worker.metric("sentally_predictions_total")
    return eventually(lambda: worker.metric("sentally_predictions_total") > scored + 100, what="it scores")


@pytest.mark.skipif(sys.platform != "linux", reason="needs tmpfs or prlimit")
def test_on_a_full_disk_scoring_goes_on_and_another_replica_learns(bootstrap, tmp_path, fill_disk):
    with open_drill(bootstrap, tmp_path) as drill:
        full_disk_worker = drill.system.worker(state={"dir": tmp_path / "disk" / "state"})
        drill.replicas.append(full_disk_worker)
        drill.begin()
        drill.scale(2)
        drill.recovered()
        assert drill.system.learner() is full_disk_worker

        with fill_disk(full_disk_worker):
            eventually(lambda: full_disk_worker.metric("sentally_model_stale"), what="the model is marked stale")
            eventually(lambda: drill.replicas[1].metric("sentally_learner"), what="the other takes over")
            stuck_at = full_disk_worker.status()["model_version"]
            drill.wait_until_caught_up()
            assert scores_more(full_disk_worker)
            assert full_disk_worker.status()["model_version"] == stuck_at < drill.replicas[1].status()["model_version"]
            assert full_disk_worker.metric("sentally_model_stale")
            assert "stale" in full_disk_worker.status()["problem"]

        assert drill.check() == 0
        assert not full_disk_worker.metric("sentally_model_stale")


def test_a_state_folder_removed_under_a_running_worker_is_rebuilt(bootstrap, tmp_path):
    with open_drill(bootstrap, tmp_path) as drill:
        drill.begin()
        (worker,) = drill.replicas
        shutil.rmtree(worker.state_dir.rename(tmp_path / "removed"))
        eventually(lambda: worker.log().count("caught up") == 2, what="the follower starts over")
        assert drill.check() == 0
