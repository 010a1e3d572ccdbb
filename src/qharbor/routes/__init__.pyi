from .datasets import sample as sample
from .edges import matrices as matrices
from .graph_files import to_networkx as to_networkx
