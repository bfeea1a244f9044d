"""Quaternions (w, x, y, z) as plain tuples: at this size NumPy costs more than the arithmetic."""

from math import atan2, cos, degrees, hypot, radians, sin

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
Matrix = tuple[Vector, Vector, Vector]

ORIGIN: Vector = (0.0, 0.0, 0.0)
ONES: Vector = (1.0, 1.0, 1.0)
IDENTITY: Quaternion = (1.0, 0.0, 0.0, 0.0)


def about_x(angle: float) -> Quaternion:
    half = radians(angle) / 2
    return cos(half), sin(half), 0.0, 0.0


def about_y(angle: float) -> Quaternion:
    half = radians(angle) / 2
    return cos(half), 0.0, sin(half), 0.0


def about_z(angle: float) -> Quaternion:
    half = radians(angle) / 2
    return cos(half), 0.0, 0.0, sin(half)


def multiply(first: Quaternion, second: Quaternion) -> Quaternion:
    a, b, c, d = first
    w, x, y, z = second
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def inverse(rotation: Quaternion) -> Quaternion:
    w, x, y, z = rotation
    return w, -x, -y, -z


def normalised(rotation: Quaternion) -> Quaternion:
    w, x, y, z = rotation
    length = hypot(w, x, y, z)
    return w / length, x / length, y / length, z / length


def matrix(rotation: Quaternion) -> Matrix:
    """The rows of the rotation's matrix. The quaternion need not have unit length."""
    w, x, y, z = normalised(rotation)
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )


def rotate(rotation: Quaternion, vector: Vector) -> Vector:
    if vector == ORIGIN:
        return ORIGIN
    (a, b, c), (d, e, f), (g, h, i) = matrix(rotation)
    x, y, z = vector
    return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z


def add(point: Vector, direction: Vector, times: float = 1.0) -> Vector:
    return point[0] + times * direction[0], point[1] + times * direction[1], point[2] + times * direction[2]


def from_euler(x: float, y: float, z: float) -> Quaternion:
    """Turns about the fixed X, Y and Z axes in that order, in degrees."""
    return multiply(about_z(z), multiply(about_y(y), about_x(x)))


def to_euler(rotation: Quaternion) -> Vector:
    """The inverse of `from_euler`. At a quarter turn about Y, where X and Z coincide, Z is zero, as in SciPy."""
    rows = matrix(rotation)
    level = hypot(rows[0][0], rows[1][0])
    y = degrees(atan2(-rows[2][0], level))
    if level < 1e-7:
        return degrees(atan2(-rows[1][2], rows[1][1])), y, 0.0
    return degrees(atan2(rows[2][1], rows[2][2])), y, degrees(atan2(rows[1][0], rows[0][0]))
