from .declaration import generator_circuit as generator_circuit
from .generation import generate as generate
from .modules import generator as generator
from .settings import QuGAN as QuGAN
