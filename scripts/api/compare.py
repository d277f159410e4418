"""Compares two public APIs, in the JSON that one version of rustdoc wrote for both.

compare.py OLD.json NEW.json LABEL

All that the old API offers must still be offered, with the same signature. Nothing of the old API
may demand more: a required item of a trait, or a variant or field that users must then list.
"""

import json
import sys
from pathlib import Path
from typing import Any

Json = Any
# Users can neither name nor test these.
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "UnsafeUnpin", "TrivialClone"}


class Api:
    def __init__(self, file: str) -> None:
        self.crate = json.loads(Path(file).read_text())
        self.exports: dict[str, Json] = {}
        self.export_module(self.item(self.crate["root"]), "")
        self.names = {item["id"]: path.split("::")[-1] for path, item in self.exports.items()}
        self.offers: set[tuple[str, str]] = set()
        self.demands: set[tuple[str, str]] = set()
        for path, item in self.exports.items():
            self.describe(path, item)

    def item(self, number: int) -> Json:
        return self.crate["index"].get(str(number))

    def items(self, numbers: list[int | None]) -> list[Json]:
        return [item for number in numbers if number is not None and (item := self.item(number))]

    def export_module(self, module: Json, prefix: str) -> None:
        for item in self.items(module["inner"]["module"]["items"]):
            name, use = item["name"], item["inner"].get("use")
            if use:
                # An item of another crate has no entry, so its `use` stands for it.
                name, item = use["name"], self.item(use["id"]) or item
            is_module = "module" in item["inner"]
            if use and use["is_glob"] and is_module:
                self.export_module(item, prefix)
            elif is_module:
                self.export_module(item, f"{prefix}{name}::")
            else:
                self.exports[prefix + name + "!" * ("macro" in item["inner"])] = item

    def portable(self, part: Json) -> Json:
        """Without the numbers and private paths that differ from one build to the next."""
        if isinstance(part, list):
            return [self.portable(one) for one in part]
        if not isinstance(part, dict):
            return part
        if "id" in part and "path" in part:
            name = self.names.get(part["id"]) or part["path"].split("::")[-1]
            return [name, self.portable(part["args"])] if part["args"] else name
        return {key: self.portable(value) for key, value in part.items() if value not in (None, [])}

    def signature(self, *parts: Json) -> str:
        return json.dumps(self.portable(list(parts)), separators=(",", ":"))

    def describe(self, path: str, item: Json) -> None:
        ((kind, inner),) = item["inner"].items()
        match kind:
            case "function":
                sig, header = inner["sig"], inner["header"]
                inputs = [(name == "self", self.portable(type_)) for name, type_ in sig["inputs"]]
                shape = [inputs, sig["output"], inner["generics"]]
                shape += [header["is_unsafe"], header["is_async"]]
                if header["is_const"]:
                    self.offers.add((path, "const"))
            case "struct" | "enum" | "variant":
                shape = [inner.get("generics")]
                self.describe_members(path, item, inner)
                self.describe_impls(path, inner.get("impls", []))
            case "trait":
                shape = [inner["generics"], inner["bounds"], inner["is_unsafe"]]
                self.describe_trait(path, inner)
            case "constant" | "static" | "assoc_const":
                shape = [inner["type"]]
            case "assoc_type":
                shape = [inner["generics"], inner["bounds"]]
            case "macro" | "use":
                shape = []
            case _:
                shape = [inner]
        self.offers.add((path, f"{kind} {self.signature(*shape)}"))

    def describe_members(self, path: str, item: Json, inner: Json) -> None:
        form = inner.get("kind", inner)
        if isinstance(form, dict):
            form = form.get("plain") or form.get("struct") or form
        if isinstance(form, str):
            form = {}
        numbers = form.get("variants") or form.get("fields") or form.get("tuple") or []
        is_stripped = form.get("has_stripped_fields") or form.get("has_stripped_variants")
        is_open = is_stripped or None in numbers or "non_exhaustive" in item["attrs"]
        members = self.items(numbers)
        for member in members:
            self.describe(f"{path}::{member['name']}", member)
        if not is_open:
            names = ", ".join(sorted(member["name"] for member in members))
            self.offers.add((path, f"has no members but: {names}"))

    def describe_impls(self, path: str, numbers: list[int | None]) -> None:
        for block in (item["inner"]["impl"] for item in self.items(numbers)):
            if block["blanket_impl"] or block["is_negative"]:
                continue
            header = self.signature(block["trait"], block["for"], block["generics"])
            if block["trait"] is None:
                for member in self.items(block["items"]):
                    self.describe(f"{path}::{member['name']}", member)
                    self.offers.add((f"{path}::{member['name']}", f"in impl {header}"))
            elif block["trait"]["path"] not in UNSTABLE_TRAITS:
                self.offers.add((path, f"impl {header}"))

    def describe_trait(self, path: str, trait: Json) -> None:
        if trait["is_dyn_compatible"]:
            self.offers.add((path, "can be `dyn`"))
        self.describe_impls(path, trait["implementations"])
        for member in self.items(trait["items"]):
            self.describe(f"{path}::{member['name']}", member)
            ((kind, inner),) = member["inner"].items()
            default = {"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[kind]
            if not inner[default]:
                self.demands.add((path, member["name"]))


def main(old_file: str, new_file: str, label: str) -> None:
    old, new = Api(old_file), Api(new_file)
    breaks = [f"{path} is gone or changed; it was: {was}" for path, was in old.offers - new.offers]
    breaks += [
        f"{path} now requires `{name}`"
        for path, name in new.demands - old.demands
        if path in old.exports
    ]
    if breaks:
        sys.exit("\n".join([*sorted(breaks), f"semver: {len(breaks)} breaks against {label}"]))
    print(f"semver: {len(old.exports)} public items are unchanged since {label}")


if __name__ == "__main__":
    main(*sys.argv[1:])
