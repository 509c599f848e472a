"""The one error that users see without a traceback."""


class UserError(Exception):
    """Something that the user can fix. The message gives the file, the cause and the remedy."""
