#!/usr/bin/env python3
"""Fails if the public interface breaks a promise of released.txt.

With --release it then adds today's interface to that file.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from listing import Interface
from rules import subjects, violations
from rustdoc import Json

HERE = Path(__file__).resolve().parent
RELEASED = HERE / "released.txt"
PACKAGES = [
    "warpcraft",
    *(
        f"warpcraft-{name}"
        for name in ("build", "candle", "cluster", "cuda-builder", "cudarc", "dlpack", "driver")
    ),
]


def cargo(*arguments: str) -> str:
    # The flags are not in the wrapper, since cargo must see them to tell this build from the HTML one.
    settings = {
        "RUSTDOC": str(HERE / "unstable-rustdoc"),
        "RUSTDOCFLAGS": "-Z unstable-options --output-format json --cap-lints allow",
    }
    command = ["cargo", *arguments]
    return subprocess.check_output(command, cwd=HERE, env=os.environ | settings, text=True)


def crate_name(package: Json) -> str:
    return next(
        str(target["name"]) for target in package["targets"] if target["kind"] in (["lib"], ["proc-macro"])
    )


def with_dependencies(name: str, workspace: dict[str, Json]) -> set[str]:
    """A package and those of the workspace that it could re-export."""
    direct = {d["name"] for d in workspace[name]["dependencies"] if d["kind"] is None} & workspace.keys()
    return {name}.union(*(with_dependencies(other, workspace) for other in direct))


def features(package: Json) -> set[str]:
    root, table = crate_name(package), package["features"]
    lines = {f"{root} has the feature {feature}" for feature in table}
    return lines | {f"{root} has the feature {feature} by default" for feature in table.get("default", [])}


def current_lines(released: set[str]) -> set[str]:
    metadata = json.loads(cargo("metadata", "--no-deps", "--format-version=1"))
    workspace = {package["name"]: package for package in metadata["packages"]}
    names = sorted({name for root in PACKAGES for name in with_dependencies(root, workspace)})
    cargo("doc", "--quiet", "--no-deps", "--all-features", *(f"--package={name}" for name in names))
    files = [
        Path(metadata["target_directory"], "doc", f"{crate_name(workspace[name])}.json") for name in names
    ]
    interface = Interface(files, (crate_name(workspace[name]) for name in PACKAGES), subjects(released))
    lines = interface.lines()
    if unlisted := sorted("::".join(key.path) for key in interface.unlisted):
        sys.exit(f"Public signatures show {', '.join(unlisted)}; add each to host/src/bounds.rs.")
    return lines.union(*(features(workspace[name]) for name in PACKAGES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", action="store_true", help="extend the listing")
    options = parser.parse_args()

    released = set(RELEASED.read_text().splitlines())
    current = current_lines(released)
    if found := list(violations(released, current)):
        sys.exit("\n".join([*found, "These break released programs; see Stability in docs/guarantees.md."]))
    print(f"All {len(released)} released facts hold, and {len(current - released)} are new.")
    if options.release:
        RELEASED.write_text("".join(f"{line}\n" for line in sorted(current)))


if __name__ == "__main__":
    main()
