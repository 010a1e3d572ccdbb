from .errors import InputError as InputError
from .errors import JobError as JobError
from .launch.start import open_run as open_run
from .launch.start import resume as resume
from .launch.start import run as run
from .maxcut.settings import MaxCut as MaxCut
from .qugan.settings import QuGAN as QuGAN
from .swav.settings import SwAV as SwAV

__version__: str
