"""Neo4j's jars: downloaded once per user, and checked against shipped hashes before each start."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from firmgraph import settings
from firmgraph.domain.wording import counted
from firmgraph.errors import StoreError
from firmgraph.runtime.progress import log, progress

MANIFEST = Path(__file__).with_name("neo4j-2026.08.1.sha256")
DOWNLOAD_THREADS = 8


def verified_jars(manifest: Path) -> Path:
    """The folder that holds the manifest's jars. Missing or damaged ones are fetched again."""
    folder = _jar_folder(manifest)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "download.lock"):
        if missing := missing_jars(manifest):
            log.info(
                "Downloading %s of %s into %s", counted(len(missing), "jar"), manifest.stem, folder
            )
            with ThreadPoolExecutor(DOWNLOAD_THREADS) as pool:
                downloads = pool.map(lambda jar: _download(folder, *jar), missing)
                list(progress("Downloading Neo4j", downloads, len(missing), "jar"))
    return folder


def missing_jars(manifest: Path) -> list[tuple[str, str]]:
    """The SHA-256 and the Maven path of each jar that is not downloaded, or is damaged."""
    folder = _jar_folder(manifest)
    jars = [line.split() for line in manifest.read_text(encoding="ascii").splitlines()]
    return [(digest, path) for digest, path in jars if _stored_digest(folder, path) != digest]


def _jar_folder(manifest: Path) -> Path:
    return settings.download_cache() / manifest.stem


def _file_name(path: str) -> str:
    return path.replace("/", "_")


def _stored_digest(folder: Path, path: str) -> str | None:
    """The SHA-256 of a downloaded jar, or None if it is not there."""
    jar = folder / _file_name(path)
    return hashlib.sha256(jar.read_bytes()).hexdigest() if jar.exists() else None


def _download(folder: Path, digest: str, path: str) -> None:
    import pooch
    from jgo.constants import MAVEN_CENTRAL_URL

    pooch.get_logger().setLevel("WARNING")
    repository = (settings.maven_mirror() or MAVEN_CENTRAL_URL).rstrip("/")
    name = _file_name(path)
    # pooch gives a file its final name only once its hash is right.
    fetcher = pooch.create(
        folder, "", registry={name: digest}, urls={name: f"{repository}/{path}"}, retry_if_failed=2
    )
    try:
        fetcher.fetch(name, downloader=pooch.HTTPDownloader(timeout=120, chunk_size=1 << 16))
    except ValueError as error:
        raise StoreError(f"The download of {path} does not have the expected SHA-256.") from error
    except OSError as error:
        raise StoreError(
            f"Neo4j could not be downloaded ({type(error).__name__} on {path}); "
            "check the network, or set FIRMGRAPH_MAVEN_URL to a Maven mirror."
        ) from error
