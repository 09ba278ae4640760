import os

from x2w_proto.service_manager import kept_from_journal


def test_secret_goes_to_a_private_file_only_when_output_is_the_journal(tmp_path, monkeypatch):
    path, output = tmp_path / "console.url", os.fstat(1)
    monkeypatch.setenv("JOURNAL_STREAM", "1:2")  # as a desktop's terminal inherits it
    assert kept_from_journal("token", path) == "token" and not path.exists()
    monkeypatch.setenv("JOURNAL_STREAM", f"{output.st_dev}:{output.st_ino}")
    assert kept_from_journal("token", path) == f"see {path}"
    assert path.read_text() == "token\n" and not path.stat().st_mode & 0o007
