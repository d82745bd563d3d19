"""Where edgartools writes. Importing its modules would otherwise make folders in the home."""

from functools import cache

from firmgraph import settings
from firmgraph.errors import InputError


@cache
def keep_edgartools_in_our_cache() -> None:
    """Call this before importing any other part of edgartools."""
    from edgar import paths

    folder = settings.download_cache() / "edgartools"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be made ({error.strerror}); set FIRMGRAPH_CACHE to another folder."
        ) from error
    paths.set_data_directory(folder)
    paths.set_cache_directory(folder)
