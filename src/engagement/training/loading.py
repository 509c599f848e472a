"""Rebuilding a trained network from a model folder."""

from pathlib import Path

import safetensors.torch
import torch

from engagement.models.network import Network
from engagement.models.registry import build_network
from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file
from engagement.training.saved import DESCRIPTION, Member, SavedModel, damaged


def load_network(folder: Path, model: SavedModel, member: Member, device: torch.device) -> Network:
    """One member's network, in evaluation mode."""
    path = folder / member.file
    if not path.is_file() or hash_file(path) != member.sha256:
        raise damaged(path)
    try:
        network = build_network(model.network, model.shapes, len(model.classes))
        network.load_state_dict(safetensors.torch.load_file(path))
    except (RuntimeError, ValueError) as error:
        raise UserError(
            f"{path} does not fit the network in {DESCRIPTION}. Restore that file, or use the "
            "code that trained the model."
        ) from error
    network.eval().merge_kernels()
    return network.to(device).eval()
