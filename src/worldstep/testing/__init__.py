"""The world contract as tests, for worldstep's worlds and for yours.

    class TestMaze(WorldContract):
        def make_world(self):
            return Maze.new(width=4)

pytest collects such a class as it is. `check_world` runs the same tests with no test runner.
"""

from worldstep.testing.contract import WorldContract, check_world

__all__ = ["WorldContract", "check_world"]
