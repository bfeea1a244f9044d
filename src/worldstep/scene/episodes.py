"""Which target each episode shows, and what the semantic ids stand for."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

from worldstep.scene.description import Episodes, SceneObject, Target
from worldstep.scene.rotations import Vector, from_euler, normalised, to_euler


class Choice(NamedTuple):
    target: SceneObject
    euler_rotation: Vector

    def report(self) -> dict[str, Any]:
        """Monty's `primary_target`."""
        target = self.target
        return {
            "object": target.name,
            "semantic_id": target.semantic_id,
            "position": target.position,
            "rotation": target.rotation,
            "scale": target.scale,
            "euler_rotation": self.euler_rotation,
            "quat_rotation": target.rotation,
        }


def targets(episodes: Episodes, others: Sequence[SceneObject]) -> tuple[SceneObject, ...]:
    """The targets, unturned. Their names are numbered from 1, as in Monty, passing over the ids of `others`."""
    listed = [Target(entry) if isinstance(entry, str) else entry for entry in episodes.objects]
    taken = {other.semantic_id for other in others}
    free = (number for number in count(1) if number not in taken)
    ids = dict(zip(dict.fromkeys(target.name for target in listed), free, strict=False))
    return tuple(
        SceneObject(name, position or episodes.position, scale=scale or episodes.scale, semantic_id=ids[name])
        for name, position, scale in ((target.name, target.position, target.scale) for target in listed)
    )


def choose(episodes: Episodes, listed: Sequence[SceneObject], episode: int) -> Choice:
    epoch, index = divmod(episode, len(listed))
    match episodes.rotations[epoch % len(episodes.rotations)]:
        case (x, y, z):
            euler, rotation = (x, y, z), from_euler(x, y, z)
        case (w, x, y, z):
            rotation = normalised((w, x, y, z))
            euler = to_euler(rotation)
    target = listed[index]
    return Choice(SceneObject(target.name, target.position, rotation, target.scale, target.semantic_id), euler)


def labels(objects: Iterable[SceneObject]) -> dict[int, str]:
    """An id that objects of several names share is labelled with them all. 0 is the background."""
    names: dict[int, dict[str, None]] = {}
    for thing in objects:
        if thing.semantic_id:
            names.setdefault(thing.semantic_id, {})[thing.name] = None
    return {number: " | ".join(names[number]) for number in sorted(names)}
