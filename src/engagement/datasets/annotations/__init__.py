"""The files of annotation tools, as labelled time ranges."""

from engagement.datasets.annotations.tools import is_annotation_file

__all__ = ["is_annotation_file"]
