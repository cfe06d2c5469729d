"""The crate's public items, from rustdoc's JSON, and its Cargo features."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from listing import HERE, check, released, requires
from rust_types import Speller, rename_lifetimes

UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}


class Crate:
    def __init__(self, document: Any) -> None:
        self.items = {int(id): item for id, item in document["index"].items()}
        self.exports = dict(self.walk(document["root"], "w2v"))
        paths = {int(id): short_name(entry["path"]) for id, entry in document["paths"].items()}
        # An item with several public paths is spelled with a released one, so a new re-export changes no line.
        known = {line.split()[1] for line in released("rust.txt")}
        paths |= {self.exports[path]: path for path in sorted(self.exports, key=lambda path: path in known)}
        self.speller = Speller(paths)

    def walk(self, module: int, prefix: str) -> Iterator[tuple[str, int]]:
        for id in self.items[module]["inner"]["module"]["items"]:
            use = self.items[id]["inner"].get("use")
            name, target = (use["name"], use["id"]) if use else (self.items[id]["name"], id)
            path = prefix if use and use["is_glob"] else f"{prefix}::{name}"
            if target in self.items and "module" in self.items[target]["inner"]:
                yield from self.walk(target, path)
            elif target in self.items:
                yield path, target

    def lines(self) -> Iterator[str]:
        for path, id in self.exports.items():
            yield from self.describe(id, path, self.speller)
        for item in self.items.values():
            block = item["inner"].get("impl")
            if block and item["crate_id"] == 0 and not block["blanket_impl"] and not block["is_negative"]:
                yield from self.describe_impl(block)

    def describe_impl(self, block: Any) -> Iterator[str]:
        speller = self.speller.within(block)
        owner, trait = speller.spell(block["for"]), speller.spell(block["trait"])
        speller = replace(speller, owner=owner)
        if "private::" in owner + trait or trait in UNSTABLE_TRAITS:
            return
        if trait:
            yield f"impl {trait} for {owner}{speller.where()}"
            owner = f"<{owner} as {trait}>"
        for id in block["items"]:
            # The trait fixes the signatures of its methods.
            if not trait or "assoc_type" in self.items[id]["inner"]:
                yield from self.describe(id, f"{owner}::{self.items[id]['name']}", speller)

    def describe(self, id: int, path: str, speller: Speller) -> Iterator[str]:
        ((kind, inner),) = self.items[id]["inner"].items()
        inner = {} if kind == "macro" else inner
        speller = speller.within(inner) if "generics" in inner else speller
        members: list[int] = []
        match kind:
            case "function":
                inputs, output = inner["sig"]["inputs"], speller.spell(inner["sig"]["output"])
                arguments = ", ".join("self: " * (name == "self") + speller.spell(of) for name, of in inputs)
                head = "".join(f"{word} " for word in ("async", "unsafe") if inner["header"][f"is_{word}"])
                yield f"{head}fn {path}({arguments}){output and ' -> '}{output}{speller.where()}"
                yield from [f"const fn {path}"] * inner["header"]["is_const"]
            case "struct_field":
                yield f"field {path}: {speller.spell(inner)}"
            case "struct" | "enum" | "variant":
                lifetimes = sum("lifetime" in each["kind"] for each in speller.declared())
                yield f"{kind} {path}{f' with {lifetimes} lifetime' * bool(lifetimes)}{speller.where()}"
                shape, members, is_complete = members_of(inner)
                if is_complete and "non_exhaustive" not in self.items[id]["attrs"]:
                    names = sorted(self.items[member]["name"] for member in members)
                    yield " ".join([f"exhaustive {path} is {shape}", *names])
            case "trait":
                members, bounds = inner["items"], speller.bounds(inner["bounds"])
                yield f"trait {path} {'unsafe ' * inner['is_unsafe']}extends ({bounds}){speller.where()}"
                yield from [f"dyn {path}"] * inner["is_dyn_compatible"]
                needed = [self.items[member] for member in members if is_required(self.items[member])]
                yield requires(f"trait {path}", [item["name"] for item in needed])
            case _:
                yield f"{kind} {path}: {speller.spell(inner.get('type'))}{speller.where()}"
        for member in members:
            yield from self.describe(member, f"{path}::{self.items[member]['name']}", speller)


def short_name(path: list[str]) -> str:
    """Leaves out the modules, since other crates move items between their private modules too."""
    if path[0] in ("std", "core", "alloc"):
        return f"{path[1]}::{path[-1]}" if path[1:2] in (["io"], ["fmt"]) else path[-1]
    return f"{'private' if path[0] == 'w2v' else path[0].removesuffix('_core')}::{path[-1]}"


def members_of(inner: Any) -> tuple[str, list[int], bool]:
    """The shape of a struct, an enum or a variant, its public members, and whether it has no others."""
    match inner.get("kind"):
        case None:
            return "one of", inner["variants"], not inner["has_stripped_variants"]
        case {"tuple": fields}:
            return "a tuple of", [id for id in fields if id is not None], None not in fields
        case {"plain": named} | {"struct": named}:
            return "a record of", named["fields"], not named["has_stripped_fields"]
    return "a unit", [], True


def is_required(member: Any) -> bool:
    ((kind, inner),) = member["inner"].items()
    return not inner[{"function": "has_body", "assoc_type": "type", "assoc_const": "value"}[kind]]


def test_the_crate_keeps_its_items_and_features(pytestconfig: pytest.Config) -> None:
    extra = shlex.split(pytestconfig.getoption("cargo"))
    command = ["cargo", "rustdoc", "--lib", *extra, "--", "-Zunstable-options", "--output-format=json"]
    subprocess.run(command, env=os.environ | {"RUSTDOC": str(HERE / "rustdoc.sh")}, check=True)
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"]))
    crate = Crate(json.loads(Path(metadata["target_directory"], "doc/w2v.json").read_bytes()))
    (features,) = (package["features"] for package in metadata["packages"] if package["name"] == "w2v")
    lines = {f"feature {name}" for name in features} | {
        f"feature {name} is on" for name in features["default"]
    }
    check("rust.txt", lines | set(map(rename_lifetimes, crate.lines())), pytestconfig)
