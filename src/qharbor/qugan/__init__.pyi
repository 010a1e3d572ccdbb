from .declaration import generator_circuit as generator_circuit
from .discriminators import DenseDiscriminator as DenseDiscriminator
from .discriminators import TriangleDiscriminator as TriangleDiscriminator
from .generation import generate as generate
from .losses import CrossEntropyLoss as CrossEntropyLoss
from .scoring import score as score
from .torch_generator import generator as generator
from .torch_training import train as train
