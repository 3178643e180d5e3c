import pytest


def pytest_configure(config: pytest.Config) -> None:
    # The reader sets these filters when it is imported, and pytest drops them before each test.
    config.addinivalue_line("filterwarnings", r"ignore::UserWarning:PIL\..*")
    config.addinivalue_line("filterwarnings", "ignore:Dataset has no geotransform")
