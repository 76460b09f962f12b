"""What loading the plugin adds to QGIS's start, as JSON."""

import json
import time

from support import session

from .memory import peak_megabytes

if __name__ == "__main__":
    session.start_qgis()
    before, start = peak_megabytes(), time.perf_counter()
    session.start()
    print(json.dumps({"seconds": time.perf_counter() - start, "megabytes": peak_megabytes() - before}))
    session.leave(0)
