"""What can be wrong with a scene."""

from worldstep.errors import WorldstepError


class SceneError(WorldstepError):
    """A scene, or a file that it names, cannot be used."""


class NoDataPathError(SceneError):
    """An object is not a primitive, and the scene does not say where its files are."""


class UnknownObjectError(SceneError):
    """No primitive, folder or mesh file has the object's name."""


class MissingTextureError(SceneError):
    """An object's folder lacks its texture."""


class MissingModelError(SceneError):
    """An object's folder lacks its mesh."""


class MetadataError(SceneError):
    """An object's `metadata.json` cannot be used."""


class PositioningError(WorldstepError):
    """The agent could not get a good view of the target."""
