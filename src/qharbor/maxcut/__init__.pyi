from .api import Cut as Cut
from .api import qaoa_energy as qaoa_energy
from .api import qaoa_gradient as qaoa_gradient
from .api import solve as solve
from .readers.graph_file import read_graph as read_graph
