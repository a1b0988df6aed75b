import csv
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_zp as zp
from bayes_zp import files, outputs
from bayes_zp.corpus.cells import Cells
from bayes_zp.corpus.readers.spreadsheet import read_cells
from corpus_fixtures import save, write_corefud, write_ontonotes

CLEAN = """document,sentence,referent,form,role,participant,length,weight
故事,1,NA,name,subject,false,2,0.5
故事,1,007,description,object,false,3,1.25
故事,2,NA,zero,subject,false,0,2
故事,3,7,pronoun,,true,1,
故事,5,007,zero,object,false,0,1
第二,1,null,overt,other,false,1,1
"""
ROWS = [line.split(",") for line in CLEAN.splitlines()]
BRIEF = "document,sentence,referent,form"


def read(tmp_path, text, name="mentions.csv", **options):
    return zp.read(save(tmp_path / name, text), **options)


@pytest.fixture
def clean(tmp_path):
    return read(tmp_path, CLEAN).mentions


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def test_values_and_derived_columns(clean):
    assert clean["referent"].tolist() == ["NA", "007", "NA", "7", "007", "null"]
    assert clean["first_mention"].tolist() == [True, True, False, True, False, True]
    assert clean["distance"].dropna().tolist() == [1, 4]
    assert clean["previous_form"].dropna().tolist() == ["name", "description"]
    assert clean["weight"].dropna().tolist() == [0.5, 1.25, 2, 1, 1]
    assert clean["id"].is_unique


def test_absent_columns_get_their_defaults(tmp_path):
    mentions = read(tmp_path, f"{BRIEF}\na,4,x,overt\na,4,x,zero\n").mentions
    columns = ["position", "participant", "length", "choice", "first_mention"]
    assert mentions[columns].to_numpy().tolist() == [[4, False, 1, True, True], [4, False, 0, True, True]]
    assert mentions["role"].isna().all()


SAVED = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "capitals and spaces": CLEAN.replace(",", " , ").replace("form", "Form").replace("zero", "ZERO\xa0"),
    "yes and 0": CLEAN.replace("true", "Yes").replace("false", "0"),
    "German truth": CLEAN.replace("true", "WAHR").replace("false", "FALSCH"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,\n\n"),
    "title": 'Mentions, by document\n"Coded in May; second pass",,\n\n' + CLEAN,
    "write.csv": written([[n or "", *(cell or "NA" for cell in row)] for n, row in enumerate(ROWS)]),
    "write.table": written([ROWS[0], *([n, *row] for n, row in enumerate(ROWS[1:], 1))], delimiter="\t"),
    "quoted": written(ROWS, quoting=csv.QUOTE_ALL),
    "out of order": written([ROWS[i] for i in (0, 5, 6, 1, 4, 2, 3)]),
    "joined": written([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "floats": CLEAN.replace(",1,", ",1.0,"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it(tmp_path, clean, text):
    pd.testing.assert_frame_equal(read(tmp_path, text).mentions, clean)


def test_made_ids_survive_sorting_the_rows(tmp_path, clean):
    again = read(tmp_path, written([ROWS[0], *reversed(ROWS[1:])])).mentions
    pd.testing.assert_frame_equal(again.set_index("id").sort_index(), clean.set_index("id").sort_index())


@pytest.mark.parametrize("encoding", ["gb18030", "big5", "utf-16", "utf-16-le"])
def test_other_encodings_are_read_when_named(tmp_path, clean, encoding):
    pd.testing.assert_frame_equal(read(tmp_path, CLEAN.encode(encoding), encoding=encoding).mentions, clean)
    with pytest.raises(zp.InputError, match=r"line \d: .*--encoding"):
        read(tmp_path, CLEAN.encode(encoding))


def test_excel(tmp_path, clean):
    book = openpyxl.Workbook()
    book.active.append(["Notes on each document"])
    sheet = book.create_sheet("Data")
    for row in [["Mentions"], [], ROWS[0]]:
        sheet.append(row)
    for row in ROWS[1:]:
        sheet.append(
            [row[0], int(row[1]), *row[2:5], row[5] == "true", float(row[6]), float(row[7]) if row[7] else None]
        )
    book.save(path := tmp_path / "mentions.xlsx")
    pd.testing.assert_frame_equal(zp.read(path).mentions, clean)

    sheet["D5"] = "nought"
    book.save(path)
    with pytest.raises(zp.InputError, match="line 5: form is 'nought'"):
        zp.read(path)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(zp.InputError, match="sheets Data, Data Copy"):
        zp.read(path)
    with pytest.raises(zp.InputError, match="cannot be read as an Excel workbook"):
        read(tmp_path, CLEAN, "old.xls")


def test_own_column_names(tmp_path, clean):
    text = CLEAN.replace("referent", "Entity").replace("form", "type").replace("weight", "form")
    mentions = read(tmp_path, text, columns={"referent": "entity", "form": "type"}).mentions
    pd.testing.assert_frame_equal(mentions, clean.rename(columns={"weight": "form_original"}))
    with pytest.raises(zp.InputError, match=r"line 1: no column referent.*--column referent=NAME"):
        read(tmp_path, text)


def test_a_dataframe_is_read_and_left_alone(clean):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"referent": str, "form": "category"}, keep_default_na=False)
    frame["weight"] = pd.to_numeric(frame["weight"])
    before = frame.copy()
    pd.testing.assert_frame_equal(zp.read(frame).mentions, clean)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (f"{BRIEF}\n", "no mentions"),
        (f"{BRIEF},Form\na,1,x,zero,zero\n", "line 1: two columns are named form"),
        (f"title\n{BRIEF}\n\na,1,x,nil\n", "line 4: form is 'nil', not one of"),
        (f'{BRIEF},note\na,1,x,zero,"two\nlines"\na,1.5,x,zero,\n', "line 4: sentence is '1.5', not a whole"),
        (f"{BRIEF}\nstory,1,x,name\nStory,2,x,zero\n", "line 3: document is 'Story', but 'story' above"),
        (f"{BRIEF}\na,1,,zero\n", "line 2: referent is empty"),
        ('"document","sentence","referent","form"\n"a",1,NA,"zero"\n', "line 2: referent is empty"),
        (f"{BRIEF}\na,1.000,x,zero\n", "line 2: sentence .* decimal or a thousand"),
        (f'{BRIEF},position\na,1,x,zero,"1,200"\n', "line 2: position .* decimal or a thousand"),
        (f"{BRIEF},position\na,1,x,zero,3\na,2,x,zero,1\n", "line 3: position is no larger"),
        (f"{BRIEF},position\na,1,x,zero,3\na,9,x,zero,\n", "line 3: position is empty"),
        (f"{BRIEF},length\na,1,x,zero,1\n", "line 2: length is '1', but a zero"),
        (f"{BRIEF},choice\na,1,x,zero,yes\na,2,x,zero,\n", "line 3: choice is empty"),
        (f"{BRIEF},participant\na,1,x,zero,2\n", "line 2: participant is '2'"),
        (f"{BRIEF},id\na,1,x,zero,m\na,2,x,zero,m\n", "line 3: id is 'm'"),
        (f"{BRIEF}\na,1,x,zero\na,1,Li, Ming,name\n", "line 3: more cells"),
        (f'{BRIEF}\na,1,"x,zero\na,2,y,zero\n', "line 2: a quotation mark"),
        (f'{BRIEF}\na,1,"x,zero\na,2,y",zero\n', "line 2: a quotation mark"),
        (f"{BRIEF}\na,1,x,zero\na,200001,x,zero\n", "line 3: .* limit of 200,000 sentences"),
        (f"{BRIEF}\na,1e300,x,zero\n", "line 2: sentence"),
        (BRIEF + "," * 1000, "limit of 1,000 columns"),
    ],
    ids=lambda value: value[-24:],
)
def test_bad_tables_name_the_line_and_cause(tmp_path, text, message):
    with pytest.raises(zp.InputError, match=f"mentions.csv.*{message}"):
        read(tmp_path, text)


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(zp.InputError, match="limit of 1 GiB"):
        zp.read(tmp_path / "huge.csv")


def test_doubtful_labels_get_a_note(tmp_path):
    notes = read(tmp_path, f"{BRIEF}\na,1,Ana,name\na,2,ana,zero\nb,1,NA,name\n").notes
    assert "'Ana' and 'ana'" in notes[0]
    assert "NA is read as a name" in notes[1]


def test_several_files_are_one_corpus_and_errors_name_the_right_one(tmp_path):
    save(tmp_path / "a.csv", f"{BRIEF}\na,1,x,name\n")
    save(tmp_path / "._a.csv", b"\0\5")
    save(tmp_path / "b.tsv", f"{BRIEF},role\nb,1,x,zero,subject\n".replace(",", "\t"))
    assert zp.read(tmp_path).mentions["document"].tolist() == ["a", "b"]
    for row, message in [("c,1,x,nil", "form is 'nil'"), ("a,1,x,zero", ".*a.csv has a document a too")]:
        save(tmp_path / "c.csv", f"{BRIEF}\n{row}\n")
        with pytest.raises(zp.InputError, match=f"c.csv, line 2: {message}"):
            zp.read(tmp_path)


def test_scores_with_decimal_commas(tmp_path):
    path = save(tmp_path / "scores.csv", "Cloze norms\nID;Score\na:1;0,125\na:2;NA\n")
    frame = read_cells(path)
    assert frame["id"].to_dict() == {3: "a:1", 4: "a:2"}
    assert Cells(frame, path).number("score").dropna().tolist() == [0.125]


@pytest.mark.parametrize("format", ["table", "multicast", "corefud", "ontonotes"])
def test_every_readers_table_reads_back_equal(tmp_path, format):
    corpus = {
        "table": lambda: read(tmp_path, CLEAN).where("role=subject"),
        "multicast": lambda: zp.read("sample"),
        "corefud": lambda: zp.read(write_corefud(tmp_path / "es_toy-corefud-dev.conllu")),
        "ontonotes": lambda: zp.read(write_ontonotes(tmp_path), split_ids=tmp_path / "splits"),
    }[format]()
    outputs.write_csv(corpus.mentions, tmp_path / "out.csv")
    pd.testing.assert_frame_equal(zp.read(tmp_path / "out.csv").mentions, corpus.mentions)
    pd.testing.assert_frame_equal(zp.read(corpus.mentions).mentions, corpus.mentions)
    assert zp.read(tmp_path / "out.csv").unit == corpus.unit == ("clause" if format == "multicast" else "sentence")


def test_a_column_called_clause_type_does_not_change_the_unit(tmp_path):
    assert read(tmp_path, f"{BRIEF},clause_type\na,1,x,name,main\n").unit == "sentence"


def test_a_note_says_when_no_referent_recurs(tmp_path):
    rows = f"{BRIEF},position\na,1,x,name,1\na,1,x,zero,2\nb,2,x,zero,1\n"
    assert "nothing about decay" in read(tmp_path, rows).notes[0]
    assert read(tmp_path, rows + "b,3,x,zero,2\n").notes == ()


def test_every_cell_under_a_merged_one_has_its_value(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Coded in May"],
        ["document", "Mention", None, None, "participant", "choice", "note"],
        [None, "sentence", "referent", "form", None, None, "remark"],
        ["a", 1, "me", "pronoun", True, True, "x"],
        [None, 2, None, "zero", None, True],
        [],
        [None, 3, "dog", "name", False],
    ]:
        book.active.append(row)
    for area in ("A1:G1", "A2:A3", "B2:D2", "E2:E3", "F2:F3", "G3:H3", "A4:A7", "C4:C5", "E4:E5", "E7:F7"):
        book.active.merge_cells(area)
    book.save(tmp_path / "t.xlsx")
    assert zp.read(tmp_path / "t.xlsx").mentions[
        ["document", "referent", "participant", "choice"]
    ].to_numpy().tolist() == [
        ["a", "me", True, True],
        ["a", "me", True, True],
        ["a", "dog", False, False],
    ]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    table = pd.DataFrame({"=id": ["=pro", "-1+2", "@x", "'=a", "'tis", "-3", "a=b", "-"], "elpd": -0.5})
    outputs.write_csv(table, tmp_path / "out.csv")
    cells = ["'=pro", "'-1+2", "'@x", "''=a", "'tis", "-3", "a=b", "-"]
    assert (tmp_path / "out.csv").read_text().split() == ["'=id,elpd", *(f"{cell},-0.5" for cell in cells)]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@'\"1a,;\n 我", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=8))
def test_any_referent_reads_back_unchanged(tmp_path_factory, referents):
    referents = [referent for referent in referents if "\n" not in referent or referent.count(",") < 2] or ["a"]
    frame = pd.DataFrame({"document": "d", "sentence": 1, "referent": referents, "form": "zero"})
    outputs.write_csv(zp.read(frame).mentions, path := tmp_path_factory.mktemp("table") / "out.csv")
    assert zp.read(path).mentions["referent"].tolist() == referents


def test_a_column_of_lists_is_written(tmp_path):
    outputs.write_csv(pd.DataFrame({"tags": [[1], "=a"]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["tags", "[1]", "'=a"]


@pytest.mark.parametrize("source", ["", "absent.csv", "x" * 5000, []], ids=["empty", "absent", "too long", "none"])
def test_a_name_that_leads_nowhere_is_our_error(source):
    with pytest.raises(zp.InputError):
        zp.read(source)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = save(tmp_path / "out.csv", "old")
    with pytest.raises(KeyboardInterrupt), outputs.replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_ids_at_one_position_go_by_referent_and_then_by_role(tmp_path):
    rows = "a,1,y,name,object\na,1,x,name,subject\na,1,x,name,object\n"
    assert zp.read(save(tmp_path / "t.csv", f"{BRIEF},role\n{rows}")).mentions["id"].tolist() == ["a:3", "a:2", "a:1"]
