"""The scripts that Braket runs. Their functions take no parameters, since Braket converts arguments wrongly."""
