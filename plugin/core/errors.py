"""The errors that reach the user."""


class SecondOpinionError(Exception):
    """Something the user can put right. The message names the cause and says what to do."""


class Cancelled(SecondOpinionError):
    def __init__(self) -> None:
        super().__init__("Cancelled. No output was written.")
