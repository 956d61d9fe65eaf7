"""Print a tag's part of CHANGELOG.md, if the tag names this version."""

import argparse
import pathlib
import re

import magnum_cluster_api_fix

CHANGELOG = pathlib.Path(__file__).parents[1] / "CHANGELOG.md"


def by_version(changelog: str) -> dict[str, str]:
    """Return each version's text, in the order of the file."""
    _, *parts = re.split(r"^## (.*)\n", changelog, flags=re.MULTILINE)
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tag", help="Such as v1.2.3.")
    tag, version = parser.parse_args().tag, magnum_cluster_api_fix.__version__
    if tag != f"v{version}":
        parser.error(f"the tag is {tag}, but the package's version {version}")
    notes = by_version(CHANGELOG.read_text(encoding="utf-8"))
    if next(iter(notes), None) != version:
        parser.error(f"CHANGELOG.md does not begin with version {version}")
    print(notes[version])


if __name__ == "__main__":
    main()
