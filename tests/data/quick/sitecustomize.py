"""Has each process that a test starts collect garbage as seldom as the command line does."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
