"""FinanceDatabase's files: downloaded once per user, and checked against git's blob hashes."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from firmgraph import settings
from firmgraph.errors import SourceError
from firmgraph.runtime.progress import log, progress

MANIFEST = Path(__file__).with_name("listed_manifest.json")
REPOSITORY = "https://raw.githubusercontent.com/JerBouma/FinanceDatabase"
FOLDER = "database/equities"
DOWNLOAD_THREADS = 8
# Seconds to connect, and to wait for more of a reply.
TIMEOUT = (5, 30)
# A host that cannot be reached is not tried again, so that the user hears of it at once.
_RETRY = Retry(
    total=2,
    connect=0,
    read=0,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=1,
    raise_on_status=False,
    respect_retry_after_header=False,
)
_ADVICE = "try again, or set FIRMGRAPH_LISTED_URL to a mirror"


class Manifest(NamedTuple):
    commit: str
    # From each exchange's code to the blob hash of its file.
    blobs: dict[str, str]

    @classmethod
    def shipped(cls) -> "Manifest":
        return cls(**json.loads(MANIFEST.read_text(encoding="ascii")))

    @property
    def folder(self) -> Path:
        return settings.download_cache() / f"listed-{self.commit[:7]}"


def blob_hash(content: bytes) -> str:
    """What `git hash-object` gives for a file."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def verified_files(manifest: Manifest) -> list[Path]:
    """The files that the server has. Missing or damaged ones are fetched again."""
    files = {exchange: manifest.folder / f"{exchange}.csv" for exchange in manifest.blobs}
    wanted = [
        exchange
        for exchange, file in files.items()
        if not file.exists() or blob_hash(file.read_bytes()) != manifest.blobs[exchange]
    ]
    with requests.Session() as session, ThreadPoolExecutor(DOWNLOAD_THREADS) as pool:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
        try:
            results = pool.map(lambda code: _download(session, manifest, files[code]), wanted)
            arrived = list(progress("Downloading listed firms", results, len(wanted), "file"))
        finally:
            pool.shutdown(cancel_futures=True)
    absent = [exchange for exchange, is_there in zip(wanted, arrived, strict=True) if not is_there]
    if len(absent) == len(files):
        raise SourceError(
            f"The server has none of FinanceDatabase's files under {manifest.commit}/{FOLDER}; "
            "set FIRMGRAPH_LISTED_URL to a mirror that has them."
        )
    if absent:
        log.warning(
            "The server lacks the listings of %s, so firms and tickers that are only there are "
            "left out.",
            ", ".join(absent),
        )
    return [file for exchange, file in files.items() if exchange not in absent]


def _download(session: requests.Session, manifest: Manifest, file: Path) -> bool:
    """Whether the server has the file. It gets its name only once it is whole and right."""
    base = (settings.listed_mirror() or REPOSITORY).rstrip("/")
    try:
        reply = session.get(f"{base}/{manifest.commit}/{FOLDER}/{file.name}", timeout=TIMEOUT)
    except requests.RequestException as error:
        raise SourceError(
            f"The listed firms could not be downloaded ({type(error).__name__} on {file.name}); "
            f"check the network and {_ADVICE}."
        ) from error
    if reply.status_code == requests.codes.not_found:
        return False
    if not reply.ok:
        raise SourceError(
            f"The server of the listed firms answered {reply.status_code} for {file.name}; "
            f"{_ADVICE}."
        )
    if blob_hash(reply.content) != manifest.blobs[file.stem]:
        raise SourceError(
            f"The download of {file.name} does not have the expected hash; {_ADVICE}."
        )
    partial = file.with_suffix(".part")
    partial.write_bytes(reply.content)
    partial.replace(file)
    return True
