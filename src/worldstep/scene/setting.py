"""The objects of one episode: the part of a world that steps leave alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from msgspec.structs import replace

from worldstep.limits import Limits
from worldstep.scene.description import Scene, SceneObject
from worldstep.scene.library import Shape, load_shape
from worldstep.scene.rendering.stage import Stage, build_stage


@dataclass(frozen=True, eq=False)
class Setting:
    scene: Scene
    limits: Limits
    objects: tuple[SceneObject, ...] = ()
    shapes: tuple[Shape, ...] = ()

    def adding(self, *additions: SceneObject) -> Self:
        objects, shapes = list(self.objects), list(self.shapes)
        triangles = sum(len(shape.mesh.corners) for shape in shapes)
        for thing in additions:
            shape = load_shape(thing.name, thing.scale, self.scene.data_path, self.limits)
            triangles += len(shape.mesh.corners)
            if triangles > self.limits.triangles:
                raise self.limits.refusal("triangles", f"`{thing.name}` brings the scene to {triangles:,} triangles")
            objects.append(replace(thing, semantic_id=shape.semantic_id) if thing.semantic_id is None else thing)
            shapes.append(shape)
        return type(self)(self.scene, self.limits, tuple(objects), tuple(shapes))

    @cached_property
    def stage(self) -> Stage:
        """Built at the first step, so that adding objects one by one builds it once."""
        return build_stage(self.scene, self.objects, self.shapes)
