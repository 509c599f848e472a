"""The files of annotation tools, as labelled time ranges."""
