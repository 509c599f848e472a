"""Finding published weights: in the weights folder, or else from their publisher."""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from engagement.runtime.environment import cache_folder, project_folder
from engagement.runtime.errors import UserError
from engagement.runtime.files import READ_ONLY, write_atomically

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

FOLDER = "weights"
HUB_FILE = "model.safetensors"
TORCHVISION = "torchvision/"
TIMEOUT_S = 20


def weights_folder(chosen: Path | None) -> Path:
    """Where a user puts their own copies of weights."""
    if chosen and not chosen.is_dir():
        raise UserError(f"{chosen} is not a folder. Name the one that holds the weights.")
    return (chosen or project_folder() / FOLDER).absolute()


def find_weights(name: str, folder: Path | None = None) -> Path:
    """The safetensors file for a timm name, or for "torchvision/" and a weights enum."""
    local = (folder or weights_folder(None)) / f"{name.removeprefix(TORCHVISION)}.safetensors"
    if local.is_file():
        return local
    converted = cache_folder() / FOLDER / local.name
    if converted.is_file():
        return converted
    if name.startswith(TORCHVISION):
        from torchvision.models import get_weight

        weights = get_weight(name.removeprefix(TORCHVISION))
        with _downloading(name, weights.url, local):
            state = weights.get_state_dict(check_hash=True, weights_only=True)
        return _save(state, converted)
    # Nearly all are here, and importing timm to ask takes seconds.
    return _cached(f"timm/{name}") or _download_timm(name, local, converted)


def _cached(repository: str) -> Path | None:
    """Asking the hub on every run would be slow offline, and could change weights unseen."""
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repository, HUB_FILE)
    return Path(cached) if isinstance(cached, str) else None


def _download_timm(name: str, local: Path, converted: Path) -> Path:
    import huggingface_hub as hub
    import timm
    from huggingface_hub.errors import EntryNotFoundError

    if name not in timm.list_pretrained() or not (published := timm.get_pretrained_cfg(name)):
        raise UserError(
            f"The weights of {name} could not be downloaded, because timm knows no such name. "
            f"Check its spelling. To use a file of your own, save it as {local}"
        )
    repository = published.hf_hub_id
    if repository and (cached := _cached(repository)):
        return cached
    url = hub.hf_hub_url(repository, HUB_FILE) if repository else str(published.url)
    with _downloading(name, url, local):
        if repository:
            with suppress(EntryNotFoundError):
                # Asked first, because a download waits minutes for a server that never answers.
                hub.get_hf_file_metadata(url, timeout=TIMEOUT_S)
                return Path(hub.hf_hub_download(repository, HUB_FILE))
        # The publisher has another format, which timm can read.
        state = timm.create_model(name, pretrained=True).state_dict()
    return _save(state, converted)


@contextmanager
def _downloading(name: str, url: str, local: Path) -> Iterator[None]:
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT_S)  # torch's downloads have no limit of their own
    try:
        yield
    except Exception as error:  # the hub, HTTP and TLS errors share no narrower base
        if isinstance(error, OSError) and error.filename:
            if error.errno not in READ_ONLY:
                raise
            raise UserError(
                f"The weights of {name} cannot be saved in {error.filename}: {error.strerror}. Set "
                "HF_HOME, TORCH_HOME and ENGAGEMENT_CACHE to folders that you can write to."
            ) from error
        convert = "" if url.endswith(HUB_FILE) else ", convert it with safetensors.torch.save_file,"
        raise UserError(
            f"The weights of {name} could not be downloaded ({type(error).__name__}). Without a "
            f"network, fetch {url} on another machine{convert} and save it as {local}"
        ) from error
    finally:
        socket.setdefaulttimeout(before)


def _save(state: Mapping[str, Any], file: Path) -> Path:
    import safetensors.torch

    unshared = {key: tensor.contiguous().clone() for key, tensor in state.items()}
    write_atomically(file, safetensors.torch.save(unshared))
    return file
