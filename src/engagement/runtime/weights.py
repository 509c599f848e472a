"""Finding published weights: in the weights folder, or else from their publisher."""

import os
from pathlib import Path

from engagement.runtime.environment import cache_folder, project_folder
from engagement.runtime.errors import UserError
from engagement.runtime.files import write_atomically

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

FOLDER = "weights"
HUB_FILE = "model.safetensors"
TORCHVISION = "torchvision/"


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
    if name.startswith(TORCHVISION):
        return _download_torchvision(name, local)

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        # Asking the hub on every run would be slow offline, and could change weights unseen.
        cached = try_to_load_from_cache(f"timm/{name}", HUB_FILE)
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(f"timm/{name}", HUB_FILE)
        )
    except Exception as error:  # the hub, HTTP and TLS errors share no narrower base
        raise UserError(
            f"The weights of {name} could not be downloaded ({type(error).__name__}). Check the "
            f"name's spelling. Without a network, fetch https://huggingface.co/timm/{name}/resolve/"
            f"main/{HUB_FILE} on another machine and save it as {local}"
        ) from error


def _download_torchvision(name: str, local: Path) -> Path:
    import safetensors.torch
    from torchvision.models import get_weight

    converted = cache_folder() / FOLDER / local.name
    if not converted.is_file():
        weights = get_weight(name.removeprefix(TORCHVISION))
        try:
            state = weights.get_state_dict(check_hash=True, weights_only=True)
        except OSError as error:
            raise UserError(
                f"The weights of {name} could not be downloaded ({error}). Fetch {weights.url} on "
                f"another machine, convert it with safetensors.torch.save_file, and save it as "
                f"{local}; or set `pretrained: false`."
            ) from error
        unshared = {key: tensor.contiguous().clone() for key, tensor in state.items()}
        write_atomically(converted, safetensors.torch.save(unshared))
    return converted
