from .exporting import export as export
from .prediction import Prediction as Prediction
from .prediction import predict as predict
from .prediction import write_predictions as write_predictions
from .settings import SwAV as SwAV
from .synthetic import write_synthetic as write_synthetic
