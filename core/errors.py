"""The errors that a person can act on."""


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
        ways = " or ".join(f"{value} ({meaning})" for value, meaning in self.choices.items())
        flag = "--" + self.option.replace("_", "-")
        return f"{self.question} Set {self.option} ({flag}) to {ways}."
