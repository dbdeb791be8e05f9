"""Download the published data if that takes only seconds. Never fail: most lessons need none."""

import os
import queue
import threading

import equate as eq

PATIENCE = 8  # seconds


def fetch(outcome):
    try:
        eq.datasets.fetch()
        outcome.put(None)
    except eq.EquateError as error:
        outcome.put(str(error))


def try_download(patience=PATIENCE):
    if os.environ.get("OFFLINE", "") not in ("", "0"):
        print("OFFLINE is set, so nothing is downloaded.")
        return
    print("Downloading any published data that are missing (72 kB). OFFLINE=1 skips this.")
    outcome = queue.SimpleQueue()
    # No socket's timeout covers the look-up of a name, so wait on a thread that can be left behind.
    threading.Thread(target=fetch, args=(outcome,), daemon=True).start()
    try:
        failure = outcome.get(timeout=patience)
    except queue.Empty:
        failure = f"The download took more than {patience} seconds."
    if failure:
        print(f"{failure}\nGoing on without the missing data. `make data` tries again.")
    else:
        print(f"The data are in {eq.datasets.cache_folder()}.")


if __name__ == "__main__":
    try_download()
