"""Where things are kept and which server is used. The only reader of the environment."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from platformdirs import user_cache_path, user_data_path

from firmgraph.errors import InputError

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_TAGGER = "dslim/distilbert-NER"
QUERY_SECONDS = 30.0
QUERY_ROWS = 100_000


@dataclass(frozen=True)
class Connection:
    uri: str
    username: str
    password: str = field(repr=False)
    database: str | None = None


@dataclass(frozen=True)
class Endpoint:
    """A served LLM. `requests` is how many may be sent to it at once."""

    url: str = field(repr=False)
    key: str = field(repr=False)
    requests: int
    # Set to give up sooner than a job would: after two tries of so many seconds.
    timeout: float | None = None


@dataclass(frozen=True)
class Workspace:
    """One store with its models. `external` is set where the store is the user's own server."""

    name: str
    folder: Path
    external: Connection | None = None

    @classmethod
    def choose(cls, name: str | None = None) -> "Workspace":
        """The named workspace, else the server at NEO4J_URI, else the default workspace.

        A named workspace is always private, whatever NEO4J_URI says.
        """
        name = name or os.environ.get("FIRMGRAPH_WORKSPACE")
        uri = os.environ.get("NEO4J_URI")
        if uri and not name:
            external = Connection(
                uri,
                os.environ.get("NEO4J_USERNAME") or "neo4j",
                os.environ.get("NEO4J_PASSWORD", ""),
                os.environ.get("NEO4J_DATABASE") or None,
            )
            key = hashlib.sha256(f"{uri} {external.database}".encode()).hexdigest()[:12]
            return cls("NEO4J_URI", home() / "servers" / key, external)
        name = name or "default"
        if not re.fullmatch(r"\w[\w-]{0,63}", name):
            raise InputError(
                f"A workspace name is up to 64 letters, digits, _ and -, not {name!r}."
            )
        return cls(name, home() / "workspaces" / name)

    def subfolder(self, name: str) -> Path:
        """A folder of this workspace, made on first use in one that only the owner can open."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name


def home() -> Path:
    return _folder_from_environment("FIRMGRAPH_HOME", user_data_path("firmgraph"))


def download_cache() -> Path:
    return _folder_from_environment("FIRMGRAPH_CACHE", user_cache_path("firmgraph"))


def encoder_name() -> str:
    return os.environ.get("FIRMGRAPH_ENCODER") or DEFAULT_ENCODER


def tagger_name() -> str:
    return os.environ.get("FIRMGRAPH_TAGGER") or DEFAULT_TAGGER


def device() -> str | None:
    """The device that the user chose for the models. None leaves the choice to firmgraph."""
    return _choice_from_environment("FIRMGRAPH_DEVICE", "cpu", "cuda", "mps", "xpu")


def ray_device() -> str | None:
    """What the user wants Ray's actors to run on. None goes by the nodes that are running."""
    return _choice_from_environment("FIRMGRAPH_RAY_DEVICE", "cpu", "gpu")


def llm_name() -> str | None:
    return os.environ.get("FIRMGRAPH_LLM") or None


def has_llm_endpoint() -> bool:
    """Whether an endpoint is set, even if its other settings are wrong."""
    return bool(os.environ.get("FIRMGRAPH_LLM_URL", "").strip())


def llm_endpoint() -> Endpoint | None:
    """The served LLM that the FIRMGRAPH_LLM_* variables describe, if any.

    No other variable is read: a key or address that is set for another program is not ours.
    """
    url = os.environ.get("FIRMGRAPH_LLM_URL", "").strip()
    requests = os.environ.get("FIRMGRAPH_LLM_REQUESTS") or "8"
    if not re.fullmatch("[1-9][0-9]{0,2}", requests):
        raise InputError(f"FIRMGRAPH_LLM_REQUESTS is a number from 1 to 999, not {requests!r}.")
    key = os.environ.get("FIRMGRAPH_LLM_KEY", "").strip()
    return Endpoint(url, key, int(requests)) if url else None


def explorer_token() -> str | None:
    """The token that the user chose for the explorer. None has a new one made at each start."""
    token = os.environ.get("FIRMGRAPH_TOKEN", "").strip()
    if token and not re.fullmatch("[A-Za-z0-9_-]{16,200}", token):
        raise InputError("FIRMGRAPH_TOKEN is 16 to 200 letters, digits, _ and -.")
    return token or None


def secrets() -> list[str]:
    """The passwords and keys in the settings, also those inside an address, longest first."""
    names = ("NEO4J_PASSWORD", "FIRMGRAPH_LLM_KEY", "FIRMGRAPH_TOKEN")
    found = {os.environ.get(name, "").strip() for name in names}
    for name in ("NEO4J_URI", "FIRMGRAPH_LLM_URL"):
        address = os.environ.get(name, "")
        parts = re.findall(r":(?!//)(.+)@", address) + re.findall(r"=([^&#]+)", address)
        found |= {*parts, *map(unquote, parts)}
    return sorted(found - {""}, key=len, reverse=True)


def in_container() -> bool:
    """Whether FIRMGRAPH_IN_CONTAINER is true and a container's marker file exists.

    Both are needed, so that the variable alone cannot open a port on a plain computer.
    """
    marker_files = (Path("/.dockerenv"), Path("/run/.containerenv"))
    is_set = os.environ.get("FIRMGRAPH_IN_CONTAINER", "").strip().lower() in ("1", "true", "yes")
    return is_set and any(file.exists() for file in marker_files)


def listed_mirror() -> str | None:
    return os.environ.get("FIRMGRAPH_LISTED_URL")


def maven_mirror() -> str | None:
    return os.environ.get("FIRMGRAPH_MAVEN_URL")


def gleif_url() -> str:
    return os.environ.get("FIRMGRAPH_GLEIF_URL", "").strip() or "https://api.gleif.org/api/v1"


def sec_identity() -> str | None:
    return os.environ.get("FIRMGRAPH_SEC_IDENTITY") or None


def edgar_urls() -> tuple[str, str]:
    """The addresses of SEC's site and of its data service, under edgartools' names for them."""
    site = os.environ.get("EDGAR_BASE_URL") or "https://www.sec.gov"
    data = os.environ.get("EDGAR_DATA_URL") or "https://data.sec.gov"
    return site.rstrip("/"), data.rstrip("/")


def _choice_from_environment(variable: str, *choices: str) -> str | None:
    value = os.environ.get(variable, "").strip().lower() or "auto"
    if value not in ("auto", *choices):
        raise InputError(f"{variable} is one of auto, {', '.join(choices)}, not {value!r}.")
    return None if value == "auto" else value


def _folder_from_environment(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
