import json
from dataclasses import astuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.core.errors import Invalid
from orchestration.core.util.values import require_storable
from orchestration.negotiations.imports.files import (
    MOST_ROWS,
    Batch,
    ContactRow,
    RedirectRow,
    read_data,
    read_file,
)
from orchestration.negotiations.rules import Source

ANA, BOB, EVE = "76561198012345671", "76561198012345672", "76561198012345673"
ROUND, ROUND_TOO = "76561198012345600", "76561198012345700"
TABLE = (
    "steam_id,account,source,name,language\n"
    f"{ANA},main,reserve_pipeline,Añá,es\n"
    f"{BOB},,match,Bob,\n"
)
CONTACTS = [(ANA, "main", Source.RESERVE_PIPELINE, "Añá", "es"), (BOB, "", Source.MATCH, "Bob", "")]

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def read(content):
    return read_file(content if isinstance(content, bytes) else content.encode(), "friends.csv")


def unplaced(rows):
    return [astuple(row)[1:] for row in rows]


def places(rows):
    return [row.where for row in rows]


SAVED_AS = {
    "plain": TABLE,
    "semicolons": TABLE.replace(",", ";"),
    "tabs": TABLE.replace(",", "\t"),
    "declared separator": "sep=;\n" + TABLE.replace(",", ";"),
    "byte-order mark": TABLE.encode("utf-8-sig"),
    "UTF-16": TABLE.replace(",", "\t").encode("utf-16"),
    "CRLF": TABLE.replace("\n", "\r\n"),
    "title": "Friends; March,,\n\n" + TABLE,
    "title like a heading": "Contact\n" + TABLE,
    "empty rows": TABLE.replace("\n", "\n\n,,,,\n"),
    "empty columns": TABLE.replace("\n", ",,\n"),
    "short row": TABLE.replace("Bob,", "Bob"),
    "spaces": TABLE.replace(",", " , "),
    "headings": TABLE.replace("steam_id,account", " Steam ID ,ACCOUNT"),
    "alias": TABLE.replace("steam_id", "SteamID64"),
    "words": TABLE.replace("reserve_pipeline", "Reserve Pipeline").replace(",es", ",Spanish"),
    "quotes": TABLE.replace(ANA, f'"{ANA}"').replace(BOB, f'"=""{BOB}"""'),
    "repeated header": TABLE.replace(BOB, TABLE.split()[0] + "\n" + BOB),
    "second header": TABLE.split(BOB)[0] + f"name,source,steamid\nBob,match,{BOB}",
    "repeated rows": TABLE + TABLE,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_csv_is_read_however_it_was_saved(form):
    batch = read(SAVED_AS[form])
    assert (unplaced(batch.contacts), batch.errors, batch.ignored_columns) == (CONTACTS, [], [])


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    batch = read(
        f'sep=,\nFriends\n\nsteam_id,notes,name\n{ANA},"a\nb","Ana,\xa0""A"""\n\nnobody,,\n'
    )
    assert batch.contacts == [ContactRow("row 4", ANA, "", None, 'Ana, "A"', "")]
    assert places(batch.errors) == ["row 6"]


def test_unused_columns_are_listed():
    batch = read(f",Contact,Steam ID,Notes,\n0,Ana,{ANA},,\n")
    assert batch.ignored_columns == ["column 1 (no heading)", "Contact", "Notes"]
    assert batch.contacts[0].steam_id == ANA


def test_a_contact_may_be_named_like_a_heading():
    batch = read(f"steam_id,name\n{ANA},friend\n,contact\n{BOB},Bob")
    assert (places(batch.contacts), places(batch.errors)) == (["row 2", "row 4"], ["row 3"])


@pytest.mark.parametrize(
    ("text", "contacts", "errors"),
    [
        (f"contact,referrer\n{ANA},{BOB}\n{EVE},", [], ["row 3"]),
        (f"contact,referrer,notes\n{ANA},'{BOB},old", [], []),
        (f"contact,referrer,name\n{ANA},{BOB},Ana\n{EVE},,Eve", ["row 2", "row 3"], []),
    ],
)
def test_a_referrer_column_gives_redirect_records(text, contacts, errors):
    batch = read(text)
    assert batch.redirects == [RedirectRow("row 2", ANA, BOB)]
    assert (places(batch.contacts), places(batch.errors)) == (contacts, errors)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("7.65612E+16,,,,", "spreadsheet"),
        (",match,Bob,,", "Steam ID is missing"),
        (f"{BOB},matches,,,", "match or reserve_pipeline, not “matches”"),
        (f"{BOB},,{'b' * 101},,", "longer than 100"),
        (f'{BOB},,"Bob,,\n{EVE},,Eve",,', "stray quote"),
        (f"{BOB},,\x1b[32mBob,,", "control character"),
        (f"{BOB},,,klingon,", "not a known language"),
        (f"{BOB},,Bob, Jr,,main", "more cells than the header"),
        (f"{BOB},,,,{BOB}", "their own referrer"),
        (f"{BOB},,,,7.65612E+16", "spreadsheet"),
        (f"{BOB},,,,8E16", "spreadsheet"),
        (f"{BOB},,,,{EVE[:-1]}", "not 16"),
        (f"{BOB},,,,{EVE[:-1]}O", "referrer is neither"),
        (f"{BOB},,,,{ROUND}", "ends in 00"),
        (f"{ANA},match,Anna,,main", "also in row 2, with another name"),
        (f"{ANA},match,Ana,,base-2", "also in row 2, with another referrer"),
    ],
)
def test_a_bad_row_is_an_error_and_the_rest_is_read(row, cause):
    batch = read(f"steam_id,source,name,language,referrer\n{ANA},match,Ana,,main\n{row}\n")
    assert places(batch.contacts) == places(batch.redirects) == ["row 2"]
    assert places(batch.errors) == ["row 3"] and cause in batch.errors[0].detail


@pytest.mark.parametrize(
    ("ids", "refused"),
    [
        pytest.param([ROUND], 1, id="alone"),
        pytest.param([ROUND, ROUND_TOO], 2, id="all round"),
        pytest.param([ROUND, ANA], 0, id="another kept its digits"),
        pytest.param([ROUND, f"'{ANA}"], 1, id="the other was never a number"),
        pytest.param([ROUND, ANA, "7,65612E+16"], 1, id="another was plainly rounded"),
        pytest.param([ROUND, ROUND_TOO, ANA], 2, id="too many for chance"),
        pytest.param([str(int(ROUND) + n) for n in range(1000)], 0, id="one in a hundred"),
        pytest.param([f"steamcommunity.com/profiles/{ROUND}"], 0, id="a link"),
        pytest.param([f'="{ROUND}"'], 0, id="marked as text"),
    ],
)
def test_an_id_that_ends_in_00_needs_its_column_to_vouch_for_it(ids, refused):
    errors = read("\n".join(["steam_id", *ids])).errors
    assert sum("write it as a link" in error.detail for error in errors) == refused
    assert all("spreadsheet" in error.detail for error in errors)


@pytest.mark.parametrize(
    ("data", "contacts", "redirects"),
    [
        ([{"steam_id": ANA}, {"SteamID": int(ROUND), "name": None}], [ANA, ROUND], []),
        ({"steam_id": ANA}, [ANA], []),
        ([{"contact": ANA, "referrer": int(BOB)}], [], [(ANA, BOB)]),
        ([{"steam_id": ANA, "source": "match", "referrer": "main"}], [ANA], [(ANA, "main")]),
        ({ANA: BOB, EVE: "base-2"}, [], [(ANA, BOB), (EVE, "base-2")]),
        ({"contacts": [{"steam_id": ANA}], "redirects": {ANA: BOB}}, [ANA], [(ANA, BOB)]),
        ({"contacts": None, "redirects": [{"contact": ANA, "referrer": BOB}]}, [], [(ANA, BOB)]),
    ],
)
def test_each_json_form_is_read(data, contacts, redirects):
    batch = read_data(data)
    assert [contact.steam_id for contact in batch.contacts] == contacts
    assert (unplaced(batch.redirects), batch.errors) == (redirects, [])
    assert read("\n" + json.dumps(data)) == batch


@pytest.mark.parametrize(
    ("text", "where", "cause"),
    [
        ('[{"steam_id": 7.6561198e16}]', "item 1", "spreadsheet"),
        ('[{"name": "Ana"}]', "item 1", "missing"),
        (f'[{{"steam_id": {ANA}}}, 5]', "item 2", "must be an object"),
        (f'[{{"steam_id": {ANA}, "name": "a\\u0000"}}]', "item 1", "NUL"),
        (f'[{{"steam_id": {ANA}, "name": ["Ana"]}}]', "item 1", "must be text"),
        (f'[{{"steam_id": {ANA}, "steam_id": {BOB}}}]', "item 1", "given twice"),
        (f'{{"{ANA}": "main", "{ANA}": "base"}}', "item 2", "another referrer"),
        (f'{{"redirects": [{{"contact": {ANA}}}]}}', "redirects item 1", "referrer is missing"),
    ],
)
def test_a_bad_json_item_is_an_error(text, where, cause):
    (error,) = read(text).errors
    assert error.where == where and cause in error.detail


def test_unused_json_keys_are_listed():
    batch = read_data({"contacts": [{"steam_id": ANA, "notes": ""}], "redirect": {ANA: BOB}})
    assert batch.ignored_columns == ["redirect", "notes"]


REFUSED = {
    "is empty": b"\xef\xbb\xbf \n",
    "holds no contacts or redirect records": "steam_id,name\n",
    "no header": f"{ANA},Ana\n",
    "steam_id is given twice": f"steam_id,Steam ID\n{ANA},{BOB}",
    "workbook": b"PK\x03\x04\x14\0",
    "binary": b"\0\1\2",
    "not UTF-8 text .see line 2": TABLE.encode("cp1252"),
    "Row 2 of friends.csv has a quote": f'steam_id,notes\n{ANA},"open\n{BOB},\n',
    "not valid JSON.*line 1": '[{"steam_id": }]',
    "not valid JSON.*column 1": f'// Friends\n[{{"steam_id": {ANA}}}]',
    "nested": "[" * 100_000,
    "too many digits": f"[{'9' * 5000}]",
    "Give a list of contacts": '{"people": []}',
    "must be a list of objects": '{"contacts": {}}',
    "map contact to referrer": '{"redirects": 5}',
    "more than 100,000 rows": "steam_id\n" + f"{ANA}\n" * (MOST_ROWS + 1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(cause):
    with pytest.raises(Invalid, match=cause):
        read(REFUSED[cause])


def assert_read_or_refused(raw):
    try:
        batch = read(raw)
    except Invalid as refusal:
        require_storable(refusal.detail)
        return
    assert isinstance(batch, Batch)
    rows = [*batch.contacts, *batch.redirects, *batch.errors]
    require_storable([batch.ignored_columns, *[list(astuple(row)) for row in rows]])


@seeded
@given(
    st.sampled_from([b"", TABLE.encode(), json.dumps({"redirects": {ANA: BOB}}).encode()]),
    st.integers(0, len(TABLE)),
    st.integers(0, 20),
    st.binary(max_size=8) | st.text('",;\t\r\n[]{}:0e', max_size=4).map(str.encode),
)
def test_damaged_bytes_are_read_or_refused(sound, position, length, inserted):
    assert_read_or_refused(sound[:position] + inserted + sound[position + length :])


@pytest.mark.parametrize(
    "value", [None, True, -1, float("nan"), "", "\0", "\ud800", [], [[]], {}, {"\ud800": None}]
)
def test_any_json_value_in_any_place_is_read_or_refused(value):
    fields = ["steam_id", "account", "source", "name", "language", "referrer", "\ud800"]
    items = [{"steam_id": ANA, field: value} for field in fields]
    for data in (value, [value], items, {ANA: value}, {"contacts": value}, {"redirects": value}):
        assert_read_or_refused(json.dumps(data))
