from .write import report as report
from .write import report_history as report_history
