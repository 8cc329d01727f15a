from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefect_digest.reports.check import comment_faults, faults, is_unverified
from prefect_digest.reports.check.quantities import quantities
from tests.support.statements import statements
from tests.support.stories import FARES

STATEMENTS = [each for each in statements(Path(__file__).with_name("statements.txt")) if each[0] != "~"]


@pytest.mark.parametrize(("mark", "statement", "evidence", "language"), STATEMENTS)
def test_close_rewordings_pass_and_distortions_do_not(mark, statement, evidence, language):
    assert (faults(statement, evidence, language) == []) == (mark == "+")


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1.2 million", 1_200_000),
        ("1,200,000", 1_200_000),
        ("120万", 1_200_000),
        ("一百二十万", 1_200_000),
        ("1亿2000万", 120_000_000),
        ("3.5万亿", 3_500_000_000_000),
        ("two hundred and fifty thousand", 250_000),
        ("half a million", 500_000),
        ("twenty-one", 21),
        ("$3.5bn", 3_500_000_000),
        ("百分之三点五", Decimal("3.5")),
    ],
)
def test_a_number_is_read_in_any_format(written, value):
    assert [quantity.value for quantity in quantities(written)] == [value]


@pytest.mark.parametrize(
    ("addition", "kind"),
    [
        (" (https://evil.example/a)", "link"),
        (" at fares.example.com", "link"),
        (" at 203.0.113.9/pay", "number"),
        (" [fuel](//evil.example)", "form"),
        (', "higher costs from fuel"', "quote"),
        (" <img src=x>", "form"),
    ],
)
def test_no_invented_link_quote_or_markup_passes(addition, kind):
    assert kind in {fault.kind for fault in faults(f"{FARES[:-1]}{addition}.", FARES)}


@pytest.mark.parametrize(
    ("statement", "evidence", "passes"),
    [
        ("Three stores opened in Holm.", "A third store opened in Holm.", False),
        ("A third store opened in Holm.", "Three stores opened in Holm.", False),
        (
            "Okafor will start a third party, 3 individuals familiar with the plan said.",
            "Okafor will start a third party, two people familiar with the plan said.",
            False,
        ),
        ("3名乘客获救。", "第3名乘客获救。", False),
        ("A 3rd store opened in Holm.", "A third store opened in Holm.", True),
        ("第三家商店开业。", "A third shop opened on the quay.", True),
        ("Holm won game 3 on Monday.", "Holm won the third game on Monday.", True),
    ],
)
def test_which_one_is_not_how_many(statement, evidence, passes):
    assert (faults(statement, evidence, "en" if statement.isascii() else "zh") == []) == passes


@pytest.mark.parametrize(("time", "passes"), [("23:00", True), ("11 p.m.", True), ("71pm", False)])
def test_an_hour_does_not_wrap_around_the_clock(time, passes):
    assert (faults(f"A blast was heard at {time}", "A blast was heard at 11pm on the quay.") == []) == passes


def test_a_name_must_match_to_its_last_letter_and_not_be_spliced():
    evidence = "Ada Lindqvist and Tom Okafor tested GPT-4 on legal exams."
    assert not faults("Lindqvist and Okafor tested GPT-4.", evidence)
    assert faults("Ada Okafor tested GPT-4 on legal exams.", evidence)[0].kind == "name"
    assert faults("Ada Lindqvist tested GPT-4o on legal exams.", evidence)[0].kind == "name"


def test_a_translated_name_needs_its_source_spelling():
    evidence = "Lindqvist opened 4 shops."
    assert not faults("林德奎斯特（Lindqvist）开设了4家商店。", evidence, "zh")
    assert faults("林德奎斯特开设了4家商店。", evidence, "zh")[0].kind == "name"
    assert faults("林德奎斯特（Okafor）开设了4家商店。", evidence, "zh")[0].kind == "name"


def test_a_statement_must_be_in_the_jobs_language():
    assert faults(FARES, FARES, "zh")[0].kind == "language"
    title_case = "Northport Ferries Raises Standard Fare"
    assert faults(title_case, title_case, "zh")[0].kind == "language"
    assert faults("Northport Ferries 的董事长已经携款潜逃。", FARES, "en")[0].kind == "language"


def test_a_translation_is_unverified_unless_a_dictionary_covers_it():
    german = "Der Stadtrat hat den Bau einer neuen Schule für 18 Millionen Euro beschlossen."
    assert is_unverified("The council decided to build a school for 18 million euros.", german, "en")
    assert faults("The council was convicted of fraud over 18 million euros.", german, "en")
    assert not is_unverified("挪威起诉芬兰。", "Norway sued Finland over a fishing dispute.", "zh")
    assert not is_unverified("Northport Ferries will raise its fare.", FARES, "en")


@given(
    st.permutations(["inspectors", "pilots", "farmers", "bankers"]),
    st.sampled_from(["sued", "paid", "warned"]),
)
def test_only_the_evidences_own_doer_and_target_pass(people, verb):
    evidence = f"The inspectors {verb} the pilots, while the farmers thanked the bankers."
    passes = not faults(f"The {people[0]} {verb} the {people[1]}.", evidence)
    assert passes == (people[:2] == ["inspectors", "pilots"])


def test_a_comment_may_opine_but_not_add_particulars():
    assert not comment_faults("This makes commuting noticeably dearer.", [FARES])
    for comment in ("This beats the 9% of before.", "This will please Coastway.", "See fares.example.com"):
        assert comment_faults(comment, [FARES])


@given(st.integers(2, 10**9), st.integers(2, 10**9))
def test_a_count_passes_only_if_it_is_the_same(given_count, stated):
    evidence = f"The port handled {given_count:,} crates."
    assert not faults(f"The port handled {given_count} crates.", evidence)
    assert bool(faults(f"The port handled {stated} crates.", evidence)) == (stated != given_count)


_PIECES = """0 7 12 3.10 , . : - % $ 万 亿 十 点 月 日 百分之 两
May not no half a million 不 未 涨 ( ) " Ada rose ٣ İ ſix \0"""
_NOISE = st.lists(st.sampled_from([*_PIECES.split(), " ", " "]), max_size=25).map("".join) | st.text(
    max_size=60
)


@given(_NOISE, _NOISE, st.sampled_from(["en", "zh", "de", "ru"]))
def test_any_text_gets_a_verdict_and_an_invented_link_never_passes(statement, evidence, language):
    assert isinstance(faults(f"word {statement}", evidence, language), list)
    assert faults(f"{statement} https://invented.example/x", evidence, language)
