import pytest

from cuda_recorder import build, recording


@pytest.fixture(scope="session")
def record(tmp_path_factory, folders):
    """Records a program in the folder of the small models. Keywords describe the `Machine`."""
    if obstacle := build.obstacle():
        pytest.skip(obstacle)
    libraries = build.build(tmp_path_factory.mktemp("stand-ins"))

    def run(code, options="", **machine):
        log = tmp_path_factory.mktemp("recording") / "cuda.log"
        machine = recording.Machine(**machine)
        return recording.record(code, libraries, folders, log, machine, options)

    return run
