import pytest

from evalmake.scorers.answers import grader


@pytest.fixture(scope="session")
def graders():
    """Each grader by name and options, made once, so that tests share a math-verify process."""
    made = {}

    def shared(name, **options):
        key = name, *options.items()
        return made.get(key) or made.setdefault(key, grader(name, **options))

    yield shared
    for each in made.values():
        each.close()
