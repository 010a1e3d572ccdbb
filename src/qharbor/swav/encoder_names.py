"""The encoders that have a name of their own. Settings read these, so this imports nothing."""

DEFAULT_ENCODER = "resnet18.a1_in1k"
SMALL_ENCODER = "small"
