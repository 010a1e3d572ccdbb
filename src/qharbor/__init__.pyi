from . import bench as bench
from . import maxcut as maxcut
from . import qugan as qugan
from . import report as report
from . import routes as routes
from . import swav as swav
from .bench.settings import Bench as Bench
from .devices.layer import circuit_layer as circuit_layer
from .errors import InputError as InputError
from .errors import JobError as JobError
from .launch.request import dry_run as dry_run
from .launch.start import estimate as estimate
from .launch.start import open_run as open_run
from .launch.start import resume as resume
from .launch.start import run as run
from .launch.sweeps import study as study
from .launch.sweeps import sweep as sweep
from .maxcut.settings import MaxCut as MaxCut
from .qugan.settings import QuGAN as QuGAN
from .swav.settings import SwAV as SwAV

__version__: str
