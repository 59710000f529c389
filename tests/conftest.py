import pytest

from symptomlab.datasets.public import fetch_all
from symptomlab.errors import DataUnavailableError


def pytest_addoption(parser):
    parser.addoption("--require-data", action="store_true", help="fail without the public data")


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: "book" in item.keywords)  # the slow ones last
    needing = [item for item in items if "real_data" in item.keywords]
    try:
        if needing:
            fetch_all()
    except DataUnavailableError as error:
        if config.getoption("--require-data"):
            raise pytest.UsageError(str(error)) from error
        for item in needing:
            item.add_marker(pytest.mark.skip(reason=f"{item.name} needs the public data"))
