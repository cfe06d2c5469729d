"""Runs every shell, Python and Rust example of the README and the manual, on the files of `inputs.py`.

    pip install . && pytest -rs tests/manual

A page's examples run in order, in one folder, and its Python examples share their variables. An example is skipped if
its first line is a comment such as `# Needs a GPU.`, or if it calls cargo, pip or a script of this repository.
W2V names the command, if not that on the path. W2V_LIBRARY names the crate's `.rlib`, which cargo builds otherwise.
"""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from inputs import write_inputs

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*).*\n((?s:.*?))^```$", re.MULTILINE)
NOT_PROGRAMS = {"text", "toml", "json"}


class Example(NamedTuple):
    page: str
    line: int
    language: str
    code: str

    @property
    def name(self):
        return re.sub(r"\W", "_", f"{self.page}_{self.line}").lower()

    @property
    def reason_to_skip(self):
        if needs := re.match(r"(?:#|//) (Needs .*)", self.code):
            return needs[1]
        if self.language == "sh" and re.search(r"^(cargo |pip |(python )?scripts/)", self.code, re.MULTILINE):
            return "It builds, checks or measures the repository."
        return None


def find_examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text()
        for block in BLOCK.finditer(text):
            if block[1] not in NOT_PROGRAMS:
                yield Example(page.stem, text.count("\n", 0, block.start()) + 1, block[1], block[2])


EXAMPLES = list(find_examples())


@pytest.fixture(scope="module", autouse=True)
def command_on_the_path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    (folder / "w2v").symlink_to(Path(os.environ.get("W2V") or shutil.which("w2v")).resolve())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def state_of(tmp_path_factory):
    """Gives a page's folder and its Python variables."""

    @functools.cache
    def state(page):
        folder = tmp_path_factory.mktemp(page)
        write_inputs(folder)
        return folder, {"__name__": "__main__"}

    return state


@pytest.fixture(scope="session")
def rust_program(tmp_path_factory):
    """One program with all the Rust examples, so that it links once. Its argument names the example to run."""
    library = os.environ.get("W2V_LIBRARY")
    if not library:
        build = ["cargo", "build", "--locked", "--lib", "--profile", "test", "--message-format", "json"]
        library = re.search(r'[^"]*/libw2v[^"/]*\.rlib', subprocess.check_output(build, cwd=ROOT, text=True))[
            0
        ]
    library = Path(library).resolve()
    functions = calls = ""
    for example in EXAMPLES:
        if example.language == "rust":
            body = "main()?;" if "fn main" in example.code else ""
            functions += f"fn {example.name}() -> Outcome {{\n{example.code}{body}\nOk(()) }}\n"
            calls += f'"{example.name}" => {example.name}(),\n'
    source = tmp_path_factory.mktemp("rust") / "examples.rs"
    source.write_text(
        f"type Outcome = Result<(), Box<dyn std::error::Error>>;\n{functions}"
        f"fn main() -> Outcome {{ match &*std::env::args().nth(1).unwrap() {{\n{calls}_ => unreachable!() }} }}"
    )
    folders = [f"-Ldependency={folder}" for folder in [library.parent, library.parent / "deps"]]
    compiler = ["rustc", "--edition=2024", "-Aunused_variables", f"--extern=w2v={library}", *folders]
    subprocess.run([*compiler, source, "--out-dir", source.parent], cwd=ROOT, check=True)
    return source.with_suffix("")


@pytest.mark.filterwarnings("ignore::w2v.W2vWarning")
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: f"{example.name}_{example.language}")
def test_the_example_runs(example, state_of, monkeypatch, request):
    if example.reason_to_skip:
        pytest.skip(f"{example.page}.md, line {example.line}: {example.reason_to_skip}")
    folder, variables = state_of(example.page)
    monkeypatch.chdir(folder)
    # The examples that write under `~` must not touch the user's files.
    environment = {**os.environ, "HOME": str(folder)}

    if example.language == "python":
        exec(compile(example.code, example.name, "exec"), variables)  # noqa: S102
    else:
        assert example.language in {"sh", "rust"}, "mark the block as sh, python, rust or text"
        command = ["bash", "-euo", "pipefail", "-c", example.code]
        if example.language == "rust":
            command = [request.getfixturevalue("rust_program"), example.name]
        # The input answers an example that prompts for a query.
        subprocess.run(command, env=environment, input=b"king\n", check=True, timeout=100)
