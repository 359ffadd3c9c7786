"""Order and names for the nodes of a file, which may come in any order and under any name."""

from collections.abc import Iterable, Sequence

from engine_plugin.assets.errors import ModelError

HELPER_SUFFIX = ".unscaled"  # after a joint's name: its child that undoes its scale for the joints below


def parents_first(parents: Sequence[int], names: Sequence[str]) -> list[int]:
    """The nodes in their own order, except that a parent moves ahead of its children. -1 is no parent."""
    order: list[int] = []
    placed = {-1}
    for node in range(len(parents)):
        chain: dict[int, None] = {}
        while node not in placed:
            if node in chain:
                raise ModelError(f"the hierarchy has a cycle: node {names[node]!r} is its own ancestor")
            chain[node] = None
            node = parents[node]
        order += reversed(chain)
        placed.update(chain)
    return order


def with_ancestors(nodes: Iterable[int], parents: Sequence[int]) -> set[int]:
    found: set[int] = set()
    for node in nodes:
        while node >= 0 and node not in found:
            found.add(node)
            node = parents[node]
    return found


def unique_names(names: Sequence[str], skinned: set[int], bones: set[int]) -> list[str]:
    """Of nodes with one name, a skin's joint keeps it, else a bone, else the first. Others get `.1`, `.2`."""
    unique = [""] * len(names)
    taken = set(names)
    serials: dict[str, int] = {}
    for node in sorted(range(len(names)), key=lambda node: (node not in skinned, node not in bones)):
        name = plain = names[node] or f"node_{node}"
        if plain in serials or (not names[node] and plain in taken):
            while name in taken:
                serials[plain] = serials.get(plain, 0) + 1
                name = f"{plain}.{serials[plain]}"
        else:
            serials[plain] = 0
        taken.add(name)
        unique[node] = name
    return unique
