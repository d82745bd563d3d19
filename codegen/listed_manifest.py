"""Writes the manifest of FinanceDatabase's files of equities, from a clone of its repository.

    python -m codegen.listed_manifest CLONE COMMIT

Only git's tree is read, so a clone made with `--filter=blob:none` will do.
"""

import argparse
import json
import subprocess
from pathlib import PurePosixPath

from firmgraph.sources.listed_download import FOLDER, MANIFEST


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("commit")
    arguments = parser.parse_args()

    def git(*words: str) -> str:
        return subprocess.check_output(["git", "-C", arguments.clone, *words], text=True).strip()

    commit = git("rev-parse", f"{arguments.commit}^{{commit}}")
    entries = [line.split() for line in git("ls-tree", commit, f"{FOLDER}/").splitlines()]
    blobs = {PurePosixPath(path).stem: blob for _, _, blob, path in entries}
    text = json.dumps({"commit": commit, "blobs": blobs}, indent=1)
    MANIFEST.write_text(f"{text}\n", encoding="ascii")


if __name__ == "__main__":
    main()
