import pytest

pytest.register_assert_rewrite("tests.differential", "tests.support")
