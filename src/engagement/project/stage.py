"""What every stage script does around its own work."""

import sys
from collections.abc import Callable

from engagement.project.check import check_params
from engagement.runtime.errors import UserError, exit_on_user_error
from engagement.runtime.weights import find_weights


def run_stage(main: Callable[..., None], *, fetch_weights: bool = False) -> None:
    """Call `main` with the command's arguments, once nothing is seen to be wrong with the params.

    The early stages fetch the weights, so that a wrong name is not found after hours of work.
    """
    with exit_on_user_error():
        try:
            params = check_params()
        except UserError as error:
            raise UserError(
                f"{error}\nDVC removes a stage's outputs before running it. `dvc checkout` brings "
                "them back."
            ) from error
        if fetch_weights:
            for name in params.published_weights():
                find_weights(name)
        main(*sys.argv[1:])
