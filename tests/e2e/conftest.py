import gc

import pytest

# Reading a trace makes millions of objects, and collecting as they come would double its time.
gc.set_threshold(1_000_000)
pytest.register_assert_rewrite("support")

from support.installations import public_folder  # noqa: E402


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def in_public_folder(in_empty_folder, monkeypatch):
    with public_folder() as folder:
        monkeypatch.chdir(folder)
        yield
