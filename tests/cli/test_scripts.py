import pytest

from sayso.testing import Bot


def test_an_assert_inside_a_step_fails_the_test(sqlite_url):
    def step(request):
        assert request.question == "goodbye", "Not the question"

    bot = Bot([], settings={"DATABASE_URL": sqlite_url})
    with pytest.raises(AssertionError, match="Not the question"), bot:
        bot.model.will(step, "Hello.")
        bot.ask("hello")
