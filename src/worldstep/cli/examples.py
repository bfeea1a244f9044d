"""`worldstep examples`: copies the bundled examples out of the package."""

from pathlib import Path

import click

from worldstep.text import counted, printable

BUNDLED = Path(__file__).parent.parent / "examples"


@click.command
@click.argument("folder", type=Path, default=Path("examples"))
def command(folder: Path) -> None:
    """Copy the bundled worlds, agents, suite and scenes to a folder. A file that is already there is never replaced."""
    copied = 0
    for source in sorted(BUNDLED.rglob("*")):
        relative = source.relative_to(BUNDLED)
        if source.is_dir() or "__pycache__" in relative.parts:
            continue
        target = folder / relative
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())
            copied += 1
        elif target.read_bytes() != source.read_bytes():
            click.echo(printable(f"kept {target}, which differs from the bundled file"), err=True)
    print(printable(f"copied {counted(copied, 'file')} to {folder}"))
