from .locations import read_history as read_history
from .trends import latest_regressions as latest_regressions
from .trends import trend_rows as trend_rows
