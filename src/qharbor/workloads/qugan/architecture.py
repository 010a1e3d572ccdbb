"""The generator that a run's settings ask for: an earlier run's, a user's circuit, or a preset's."""

from qharbor.errors import InputError
from qharbor.qugan.architectures import ARCHITECTURE_FILE, Architecture, read_architecture
from qharbor.qugan.preset_architectures import preset_architecture
from qharbor.workloads.qugan.settings import QuGAN


def architecture_for(settings: QuGAN) -> Architecture:
    """For prepared settings."""
    file = settings.init / ARCHITECTURE_FILE if settings.init else settings.circuit
    architecture = read_architecture(file) if file else preset_architecture(settings, settings.ports)
    if architecture.ports != settings.ports:
        raise InputError(
            f"The generator of `{'init' if settings.init else 'circuit'}` makes graphs of {architecture.ports} ports, "
            f"and this run's have {settings.ports}. Make them agree."
        )
    return architecture.model_copy(update={"relabel": settings.relabel})
