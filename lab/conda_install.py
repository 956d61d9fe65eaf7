"""Script: install conda-forge packages. Arguments: PREFIX SPEC..."""

import asyncio
import os
from pathlib import Path
import sys

import rattler


async def install(prefix: Path, specs: list[str]) -> None:
    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        target_prefix=prefix,
        cache_dir=downloads / "packages",
        show_progress=False,
    )


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
