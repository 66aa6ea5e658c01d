"""The entry point of the `profman` program."""

import gc

lazy from profman.cli.main import run_process

_GC_THRESHOLD = 500_000


def main() -> None:
    # A run is short and creates almost no reference cycles. Garbage collection at the default
    # threshold and at exit would take a quarter of the run time.
    gc.set_threshold(_GC_THRESHOLD)
    try:
        run_process()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
