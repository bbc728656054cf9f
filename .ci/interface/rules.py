"""What may and may not change between a release's listing and today's."""

from collections.abc import Iterator

# Programs import all of these, and of the modules in them, so a new name could clash with their own.
GLOB_MODULES = tuple(
    f"warpcraft::{name}::" for name in ("prelude", "kernel", "expr", "routines", "table", "transfer")
)

# Programs extend the array types and every trait with methods of their own, which a new one would shadow.
ARRAY_TYPES = {
    f"warpcraft::{name}"
    for name in (
        *("ArrayView", "DeviceArray", "DeviceSlice", "DeviceVec", "PinnedVec", "UnifiedVec", "Zip"),
        *("kernel::Atomics", "kernel::Out", "kernel::Scatter", "kernel::Table", "kernel::View"),
        *("kernel::Shared", "kernel::SharedArray", "expr::Expr", "expr::Filtered"),
    )
}


def subjects(lines: set[str], *kinds: str) -> set[str]:
    """The paths that the lines are about; with `kinds`, only those that are declared as one of them."""
    parts = (line.split(" ", 1) for line in lines)
    return {path for path, fact in parts if not kinds or fact.startswith(kinds)}


def violations(released: set[str], current: set[str]) -> Iterator[str]:
    released_paths = subjects(released)
    closed = subjects(released, "trait", "unsafe trait") | ARRAY_TYPES & released_paths
    types = subjects(released, "struct", "enum", "union")
    added = sorted(current - released)

    for line in sorted(released - current):
        path = line.split(" ", 1)[0]
        now = "".join(f"\n     new: {other}" for other in added if other.startswith(f"{path} "))
        yield f"removed or changed: {line}{now}"

    for line in added:
        path, fact = line.split(" ", 1)
        parent = path.rpartition("::")[0]
        if path in released_paths:
            if path in closed and " core::Deref for " in fact:
                yield f"new methods through Deref: {line}"
        elif parent in closed:
            yield f"new member of a released trait or array type: {line}"
        elif path.startswith(GLOB_MODULES) and parent in released_paths - types:
            yield f"new name in a module that programs import whole: {line}"
