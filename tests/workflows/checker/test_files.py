import pytest

from orchestration.core.errors import Invalid
from tests.workflows.checker.writing import source
from workflows.lint.command import as_json, as_text, exit_code
from workflows.lint.files import check_files, read_source

SOUND = source("a: {block: Größe?, next: done}")
LOOPING = source("a: {if: input.x, then: done, else: a, unknown: a}")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "flows/sound.YML": SOUND,
        "flows/old/looping.yaml": LOOPING,
        "flows/notes.txt": "",
        "flows/.hidden/x.json": "",
        "garbled.yaml": "a: [",
        "empty/notes.txt": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tmp_path, encoding):
    (tmp_path / "f").write_bytes(SOUND.replace("\n", "\r\n").encode(encoding))
    assert read_source(tmp_path / "f") == SOUND


@pytest.mark.parametrize(
    ("content", "words"),
    [(SOUND.encode("latin-1"), "UTF-8"), (b"#" * 2_000_000, "1 MB")],
    ids=["encoding", "size"],
)
def test_a_refused_file_says_why(tmp_path, content, words):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(Invalid, match=words):
        read_source(tmp_path / "f")


@pytest.mark.parametrize(
    ("paths", "files", "code"),
    [
        (["flows/sound.YML"], 1, 0),
        (["flows", "flows/sound.YML"], 2, 1),
        (["absent.yaml", "flows"], 3, 2),
        (["garbled.yaml", "flows"], 3, 2),
        (["empty"], 1, 2),
    ],
)
def test_exit_code(folder, paths, files, code):
    reports = check_files(paths)
    assert (len(reports), exit_code(reports)) == (files, code)


def test_json(folder):
    looping, sound = as_json(check_files(["flows"]))
    (finding,) = looping["findings"]
    assert list(finding) == ["code", "severity", "step", "line", "message", "fix", "steps"]
    assert (looping["file"], looping["worst_case"]) == ("flows/old/looping.yaml", None)
    assert (sound["findings"], sound["worst_case"]["steps"]) == ([], 2)


def test_text(folder):
    finding, fix, sound, count = as_text(check_files(["flows"])).split("\n")
    assert finding.startswith("flows/old/looping.yaml:5: error unbounded-loop at a: ")
    assert fix.startswith("    Fix: Add `limit")
    assert sound.startswith("flows/sound.YML: sound. At worst a run enters 2 steps")
    assert count == "Checked 2 files: 1 error, 0 warnings."


def test_control_characters_do_not_reach_the_terminal(folder):
    (folder / "odd.yaml").write_text(source(r'a: {wait: 1m, next: "\e[2J"}'))
    assert r"`\x1b[2J`" in as_text(check_files(["odd.yaml"]))
