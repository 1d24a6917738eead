from client.conftest import cli, files_in, write  # noqa: F401
