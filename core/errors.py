"""The errors that a person can act on."""

MOST_CHOICES = 8  # in a message, so that it fits on a screen


class InputError(ValueError):
    """Bad input. The message names the file or setting and says what to do, in one line."""


class AmbiguousSourceError(InputError):
    """A source can be read in several ways, and one reading option decides between them.

    choices : each value of `option`, as it is typed, with what it would mean for this source
    """

    def __init__(self, question: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(question, option, choices)
        self.question, self.option, self.choices = question, option, choices

    def __str__(self) -> str:
        choices = [f"{value} ({meaning})" for value, meaning in self.choices.items()]
        if len(choices) > MOST_CHOICES:
            choices[MOST_CHOICES - 1 :] = [f"one of {len(choices) - MOST_CHOICES + 1:,} more"]
        ways = " or ".join(choices)
        flag = "--" + self.option.replace("_", "-")
        return f"{self.question} Set {self.option} ({flag}) to {ways}."
