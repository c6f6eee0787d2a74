"""locks.py lock|gil FLAG: eight threads that, while FLAG exists, queue for a Lock or the GIL."""

import os
import sys
import threading
import time

lock = threading.Lock()


def hold_lock() -> None:
    with lock:
        time.sleep(0.005)


def hold_gil() -> None:
    for _ in range(500_000):
        pass


def work() -> None:
    while True:
        if os.path.exists(sys.argv[2]):
            (hold_lock if sys.argv[1] == "lock" else hold_gil)()
        else:
            time.sleep(0.02)


for _ in range(8):
    threading.Thread(target=work).start()
print("ready", flush=True)
