"""MuJoCo's measure of a scene's size. It sets the clipping planes, the depth of a miss and the grain of shadows."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

import numpy as np

from worldstep.scene.description import Agent
from worldstep.scene.mesh import Floats, Mesh, face_normals
from worldstep.scene.rotations import ORIGIN, add, rotate

EMPTY_EXTENT = 2.0
NEAR, FAR = 0.005, 500.0  # times the extent
KEPT_BALLS = 64


class Range(NamedTuple):
    extent: float
    near: float
    far: float
    miss: float


def scene_range(balls: Sequence[tuple[Floats, float]], agents: Sequence[Agent], near: float | None) -> Range:
    """The extent is the longest side of the box round the objects' balls and the agents' starts.

    MuJoCo puts an agent's centre of mass as far from the agent as that is from the origin, and counts it too.
    """
    starts = [agent.position for agent in agents]
    masses = [add(agent.position, rotate(agent.rotation, agent.position)) for agent in agents]
    points = [*starts, *masses, *(centre + side * radius for centre, radius in balls for side in (-1, 1))]
    sides = np.ptp(np.array(points or [ORIGIN]), axis=0)
    extent = max(float(sides.max()), 1e-5) if balls or sides[0] else EMPTY_EXTENT
    extent = max(extent, sum(hypot(*start) for start in starts) / (len(starts) or 1))
    # A miss is the far plane, as MuJoCo gets it back from a projection matrix of 32-bit floats.
    z_near, z_far = np.float32(NEAR * extent), np.float32(FAR * extent)
    slope = (z_far + z_near) / (z_far - z_near) / 2 - np.float32(0.5)
    miss = float(z_far * z_near / (z_far - z_near)) / float(slope)
    return Range(extent, near or NEAR * extent, FAR * extent, max(miss, 1.0))


def bounding_ball(mesh: Mesh, linear: Floats) -> tuple[Floats, float]:
    """The ball about the centre of mass that holds the mesh's box along its axes of inertia."""
    key = linear.tobytes()
    if (ball := mesh.balls.get(key)) is None:
        if len(mesh.balls) >= KEPT_BALLS:
            mesh.balls.clear()
        ball = mesh.balls[key] = _ball(np.einsum("ij,tcj->tci", linear, mesh.corners))
    return ball


def _ball(corners: Floats) -> tuple[Floats, float]:
    normals, middles = face_normals(corners), corners.mean(axis=1)

    def volumes(apex: Floats) -> Floats:
        """Of the pyramids from `apex` to each face. MuJoCo counts each as positive."""
        return np.asarray(np.abs(np.einsum("ti,ti->t", middles - apex, normals)) / 6 + 1e-60)

    apex = np.average(middles, axis=0, weights=np.linalg.norm(normals, axis=1) + 1e-60)
    centre = np.average(middles, axis=0, weights=volumes(apex)) * 0.75 + apex * 0.25
    points = np.concatenate([corners - centre, 3 * (middles - centre)[:, None]], axis=1).reshape(-1, 3)
    moments = np.einsum("pi,pj->ij", points * np.repeat(volumes(centre) / 20, 4)[:, None], points)
    # MuJoCo does not turn the axes for so small a product of inertia, which matters to symmetric shapes.
    moments[(np.abs(moments) < 1e-12) & ~np.eye(3, dtype=bool)] = 0
    along_axes = np.einsum("ji,tcj->itc", np.linalg.eigh(moments).eigenvectors, corners - centre)
    return centre, float(np.linalg.norm(np.abs(along_axes).max(axis=(1, 2))))
