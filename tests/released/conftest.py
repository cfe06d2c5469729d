import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--cargo", default="", help="more arguments for cargo rustdoc")
    parser.addoption("--rewrite", action="store_true", help="rewrite each listing that passes its check")
