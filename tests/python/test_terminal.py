"""What needs a terminal or a signal: the prompt, aligned columns and Ctrl-C."""

import os
import pty
import select
import signal
import subprocess
from pathlib import Path


def read_until(terminal: int, text: str) -> str:
    seen = b""
    while text.encode() not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 1)
    return seen.decode()


def test_the_prompt_edits_lines_recalls_them_and_survives_unknown_words(binary: str, tmp_path: Path) -> None:
    (tmp_path / "model").write_text("man 4 0 0\nwoman 0 4 0\nking 4 0 3\nqueen 0 4 3\n")
    terminal, inside = pty.openpty()
    command = [binary, "similar", str(tmp_path / "model"), "-k", "2"]
    environment = {**os.environ, "TERM": "xterm"}
    process = subprocess.Popen(
        command, stdin=inside, stdout=inside, stderr=inside, env=environment, start_new_session=True
    )
    home, up = "\x01", "\x1b[A"
    try:
        for keys, answer in [
            (f"ing{home}k\r", "man    0.800000\r\nqueen  0.360000"),
            (f"{up} - man + woman\r", "queen  0.9"),
            ("kong\r", 'did you mean "king"?'),
        ]:
            read_until(terminal, "> ")
            os.write(terminal, keys.encode())
            read_until(terminal, answer)
        read_until(terminal, "> ")
        os.write(terminal, b"\x04")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(terminal)
        os.close(inside)


def test_ctrl_c_exits_with_130_and_writes_nothing(binary: str, tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "model")
    process = subprocess.Popen([binary, "export", "model", "-o", "out.w2v"], cwd=tmp_path)
    # This waits until w2v opens the other end, by which time it handles signals.
    with (tmp_path / "model").open("w"):
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert os.listdir(tmp_path) == ["model"]


def test_no_control_character_reaches_a_terminal(binary: str, tmp_path: Path) -> None:
    word = "a\x1b[2J\x9b\u202eb"
    (tmp_path / "model").write_text(f"{word} 1 0\nc 1 1\n")
    for arguments in [
        "similar model c",
        "similar model c --json",
        "similar model c --csv",
        "tokenize model --tokenizer whitespace",
        "phrases model --tokenizer whitespace -o -",
        "export model --format glove -o -",
    ]:
        terminal, inside = pty.openpty()
        subprocess.run([binary, *arguments.split()], cwd=tmp_path, stdout=inside, check=True)
        os.write(inside, b"END")
        assert r"a\u001b[2J\u009b\u202eb" in read_until(terminal, "END"), arguments
        os.close(terminal)
        os.close(inside)
