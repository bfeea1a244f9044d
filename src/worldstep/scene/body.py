"""Where an agent is, and what each action does to that."""

from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from worldstep.scene import actions
from worldstep.scene.description import Agent
from worldstep.scene.rotations import (
    IDENTITY,
    Quaternion,
    Vector,
    about_x,
    about_y,
    add,
    from_euler,
    inverse,
    multiply,
    normalised,
    rotate,
    to_euler,
)


class Body(Struct, frozen=True):
    """An agent in the world, with a head that carries its sensors and pitches about its own X axis."""

    position: Vector
    rotation: Quaternion
    offsets: tuple[Vector, ...]  # of each sensor, in the head's frame
    pitch: float = 0.0
    neck: Quaternion = IDENTITY  # the head's rotation at zero pitch, which only `set_sensor_pose` turns

    @classmethod
    def at_start(cls, agent: Agent) -> Self:
        return cls(agent.position, agent.rotation, tuple(sensor.position for sensor in agent.sensors.values()))

    @property
    def head(self) -> Quaternion:
        return multiply(self.neck, about_x(self.pitch))

    def proprioception(self, agent: Agent) -> dict[str, Any]:
        head = self.head
        sensors = {
            name: {"position": rotate(head, offset), "rotation": head}
            for name, offset in zip(agent.sensors, self.offsets, strict=True)
        }
        return {"position": self.position, "rotation": self.rotation, "sensors": sensors}

    def after(self, action: actions.Action) -> Self:
        match action:
            case actions.MoveForward():
                return self._slide(0, 0, -action.distance)
            case actions.MoveTangentially():
                return replace(self, position=add(self.position, action.direction, action.distance))
            case actions.TurnLeft():
                return self._turn(about_y(action.rotation_degrees))
            case actions.TurnRight():
                return self._turn(about_y(-action.rotation_degrees))
            case actions.LookUp():
                return self._look(action.rotation_degrees, action.constraint_degrees)
            case actions.LookDown():
                return self._look(-action.rotation_degrees, action.constraint_degrees)
            case actions.OrientHorizontal():
                turned = self._slide(-action.left_distance, 0, 0)._turn(about_y(-action.rotation_degrees))
                return turned._slide(0, 0, -action.forward_distance)
            case actions.OrientVertical():
                turned = self._slide(0, -action.down_distance, 0)._turn(about_x(action.rotation_degrees))
                return turned._slide(0, 0, -action.forward_distance)
            case actions.SetAgentPose():
                return replace(self, position=action.location, rotation=action.rotation_quat)
            case actions.SetSensorRotation():
                return replace(self, pitch=to_euler(action.rotation_quat)[0], neck=IDENTITY)
            case actions.SetYaw():
                pitch, _, roll = to_euler(self.rotation)
                return replace(self, rotation=from_euler(pitch, action.rotation_degrees, roll))
            case actions.SetAgentPitch():
                _, yaw, roll = to_euler(self.rotation)
                return replace(self, rotation=from_euler(action.pitch_degrees, yaw, roll))
            case actions.SetSensorPitch():
                places = [rotate(self.head, offset) for offset in self.offsets]
                return replace(self, pitch=action.pitch_degrees)._with_sensors_at(places)
            case actions.SetSensorPose():
                pitch = to_euler(action.rotation_quat)[0]
                neck = multiply(normalised(action.rotation_quat), about_x(-pitch))
                return replace(self, pitch=pitch, neck=neck)._with_sensors_at([action.location] * len(self.offsets))
        raise NotImplementedError(action)

    def _slide(self, x: float, y: float, z: float) -> Self:
        return replace(self, position=add(self.position, rotate(self.rotation, (x, y, z))))

    def _turn(self, rotation: Quaternion) -> Self:
        return replace(self, rotation=multiply(normalised(self.rotation), rotation))

    def _look(self, angle: float, constraint: float | None) -> Self:
        pitch = self.pitch + angle
        if constraint is not None:
            pitch = constraint if pitch > constraint else max(pitch, -constraint)
        return replace(self, pitch=pitch)

    def _with_sensors_at(self, places: list[Vector]) -> Self:
        undo = inverse(self.head)
        return replace(self, offsets=tuple(rotate(undo, place) for place in places))
