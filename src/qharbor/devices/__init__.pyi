from .circuit import Circuit as Circuit
from .circuit import Gate as Gate
from .device import Device as Device
from .opening import open_device as open_device
from .work import Batch as Batch
from .work import Work as Work
