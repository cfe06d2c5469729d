"""Spells the types in rustdoc's JSON, so that two ways to write one signature give the same text."""

import re
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass
class Speller:
    paths: dict[int, str]
    """The name of each type and trait, by its id."""
    generics: list[Any] = field(default_factory=list)
    """Those in scope, outermost first. Their type parameters are renamed T0, T1 and so on."""
    owner: str = ""
    """The type that is spelled `Self`."""

    def within(self, item: Any) -> "Speller":
        return replace(self, generics=[*self.generics, item["generics"]])

    def declared(self) -> list[Any]:
        return [parameter for generics in self.generics for parameter in generics["params"]]

    def parameters(self) -> dict[str, Any]:
        types = {each["name"]: each["kind"]["type"] for each in self.declared() if "type" in each["kind"]}
        return {name: kind for name, kind in types.items() if not kind["is_synthetic"]}

    def where(self) -> str:
        """Every bound and default in scope, whether it was written inline or in a `where` clause."""
        found = []
        for name, kind in self.parameters().items():
            subject = self.spell({"generic": name})
            found += [f"{subject}: {self.spell(bound)}" for bound in kind["bounds"]] or [subject]
            found += [f"{subject} = {self.spell(kind['default'])}"] if kind["default"] else []
        for clause in (clause for generics in self.generics for clause in generics["where_predicates"]):
            match clause:
                case {"bound_predicate": {"type": bounded, "bounds": bounds}}:
                    found += [f"{self.spell(bounded)}: {self.spell(bound)}" for bound in bounds]
                case _:
                    found.append(self.spell(clause))
        found = [text for text in found if not any(other.startswith(f"{text}: ") for other in found)]
        return f" where {', '.join(sorted(set(found)))}" if found else ""

    def all(self, nodes: list[Any]) -> str:
        return ", ".join(map(self.spell, nodes))

    def bounds(self, nodes: list[Any]) -> str:
        return " + ".join(sorted(self.spell(node) for node in nodes))

    def spell(self, node: Any) -> str:
        match node:
            case None:
                return ""
            case {"id": id, "args": arguments}:
                text = self.paths[id] + self.spell(arguments)
                return "Self" if text == self.owner else text
            case {"generic": name}:
                return f"T{list(self.parameters()).index(name)}" if name in self.parameters() else name
            case {"borrowed_ref": {"lifetime": lifetime, "is_mutable": is_mutable, "type": target}}:
                return f"&{lifetime + ' ' if lifetime else ''}{'mut ' * is_mutable}{self.spell(target)}"
            case {"tuple": members}:
                return f"({self.all(members)}{',' * (len(members) == 1)})"
            case {"slice": member}:
                return f"[{self.spell(member)}]"
            case {"array": {"type": member, "len": length}}:
                return f"[{self.spell(member)}; {length}]"
            case {"impl_trait": bounds} | {"constraint": bounds}:
                return f"impl {self.bounds(bounds)}"
            case {"dyn_trait": {"traits": traits, "lifetime": lifetime}}:
                return f"dyn {self.bounds([*traits, *filter(None, [lifetime])])}"
            case {"function_pointer": {"sig": signature}}:
                return "fn" + self.spell(signature | {"inputs": [of for _, of in signature["inputs"]]})
            case {"qualified_path": {"self_type": subject, "name": name}}:
                return f"{self.spell(subject)}::{name}"
            case {"angle_bracketed": {"args": arguments, "constraints": constraints}}:
                return f"<{self.all(arguments + constraints)}>" if arguments or constraints else ""
            case {"name": name, "binding": binding}:
                return f"{name} = {self.spell(binding)}"
            case {"inputs": inputs, "output": output}:
                return f"({self.all(inputs)})" + (f" -> {self.spell(output)}" if output else "")
            case {"trait": trait}:
                return ("?" if node.get("modifier") == "maybe" else "") + self.spell(trait)
            case dict() if len(node) == 1:
                return self.spell(*node.values())
        # A name, or a rare form, whose JSON serves as its spelling.
        return str(node)


def rename_lifetimes(line: str) -> str:
    """A lifetime that occurs once needs no name, and the others are lettered in order."""
    pattern = r"'(?!static\b|_\b)\w+"
    found = re.findall(pattern, line)
    shared = [name for name in dict.fromkeys(found) if found.count(name) > 1]
    letters = {name: f"'{letter}" for name, letter in zip(shared, "abcdefgh", strict=False)}
    return re.sub(pattern, lambda match: letters.get(match[0], "'_"), line).replace("&'_ ", "&")
