"""The compiled fast path of the GAN's step: the shipped discriminators with their loss, and Adam."""
