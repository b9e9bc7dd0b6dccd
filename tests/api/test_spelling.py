import pytest

from binarsity_cli.base.spelling import as_arguments, as_flags


@pytest.mark.parametrize(
    ("written", "command", "python"),
    [
        ("Pass `--date-order dmy`.", "Pass --date-order dmy.", 'Pass `date_order="dmy"`.'),
        ("Raise --lambda or -k.", "Raise --lambda or -k.", "Raise `strength` or `k`."),
        ("Pass --no-header.", "Pass --no-header.", "Pass `header=False`."),
        ("`--missing=-200,n/a`", "--missing=-200,n/a", '`missing=[-200, "n/a"]`'),
        ("`--categorical 'zip code'`", "--categorical 'zip code'", '`categorical="zip code"`'),
        ("`-k K`", "-k K", "`k=K`"),
        ("`--cuts age=18,25.5`", "--cuts age=18,25.5", '`cuts={"age": [18, 25.5]}`'),
        ("`--special start=12:30`", "--special start=12:30", '`special={"start": ["12:30"]}`'),
        ("`--range a=t:df=3,loc=1`", "--range a=t:df=3,loc=1", '`range={"a": "t:df=3,loc=1"}`'),
        ("`--range a=log:LOW:9`", "--range a=log:LOW:9", '`range={"a": ("log", LOW, 9)}`'),
        ("`--max-steps N`", "--max-steps N", "`max_steps=N`"),
    ],
)
def test_each_front_end_spells_an_option_in_its_own_way(written, command, python):
    assert as_flags(written) == command
    assert as_arguments(written) == python


@pytest.mark.parametrize(
    "message",
    [
        'column "--bins" holds "a \\" --seed `--folds 3`".',
        "Pass the file that `dask scheduler --scheduler-file` wrote.",
        "runs/--old/a-k.csv has the best rank-k error.",
    ],
)
def test_the_users_text_and_other_programs_stay_as_they_are(message):
    assert as_flags(message) == as_arguments(message) == message
