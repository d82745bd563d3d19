"""Chooses the language model that the settings ask for."""

from pathlib import Path

from firmgraph import settings
from firmgraph.llm.backend import LanguageModel


def configured_language_model(cache_folder: Path) -> LanguageModel:
    """The model at the endpoint that the user set, or else one on this computer."""
    # Imported here, so that an endpoint needs no torch and a local model no HTTP client.
    if endpoint := settings.llm_endpoint():
        from firmgraph.llm.served import ServedModel

        return ServedModel(settings.llm_name(), endpoint, cache_folder)

    from firmgraph.llm.local import LocalModel

    return LocalModel(settings.llm_name(), cache_folder)
