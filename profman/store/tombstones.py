"""Plan tombstones: files in `profiles/.deleted` that stop Hermes 1.0 from recreating a directory."""

from profman.store import files
from profman.store.plan import MoveStep, Step, WriteStep
from profman.store.root import Root

_CONTENT = b"deleted\n"


def add_tombstone_steps(root: Root, steps: list[Step]) -> list[Step]:
    """Return `steps`, with the tombstone edits of all moves just before the first move."""
    moves = [step for step in steps if isinstance(step, MoveStep)]
    if not moves:
        return steps
    index = steps.index(moves[0])
    edits = [edit for move in moves for edit in _plan_edits(root, move)]
    return [*steps[:index], *edits, *steps[index:]]


def is_tombstone_step(root: Root, step: Step) -> bool:
    return step.path == root.get_tombstone_path(step.path.name)


def _plan_edits(root: Root, move: MoveStep) -> list[WriteStep]:
    edits = []
    # Hermes 0.19 never clears a tombstone, so one is written only for a known later version.
    is_supported = not root.rules.is_legacy and not root.rules.is_assumed
    if is_supported and move.source.parent == root.profiles:
        path = root.get_tombstone_path(move.source.name)
        edits.append(WriteStep(path, files.read_bytes(path), _CONTENT))
    if move.path.parent == root.profiles:
        path = root.get_tombstone_path(move.path.name)
        edits.append(WriteStep(path, files.read_bytes(path), None))
    return edits
