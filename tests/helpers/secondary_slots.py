"""Set up a profile for tests of fallbacks and auxiliary tasks."""

import pytest

from profman.api import ProfmanError
from profman.simulator import SimulatedModel

MAIN_KEY = "sk-main-0123456789abcdef"


def start_main_server(home, serve):
    main_server = serve(SimulatedModel("m", num_ctx=65536), SimulatedModel("small"))
    home.create_local_profile(
        "p", main_server.url, "m", env=f"MAIN={MAIN_KEY}\n", api_key="${MAIN}"
    )
    return main_server


def get_error_code(change, *args, **options):
    with pytest.raises(ProfmanError) as caught:
        change(*args, **options)
    return caught.value.code
