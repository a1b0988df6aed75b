import errno
import hashlib
import http.server
import re
import shlex
import subprocess
import sys
import threading

import pandas as pd
import pytest
from typer.testing import CliRunner

import bayes_zp as zp
from bayes_zp.cli import main
from bayes_zp.cli.reading import Reading
from bayes_zp.corpus import downloads, fetch
from corpus_fixtures import multicast_text, save, write_ontonotes_document

FILES = {f"media/mc_toy_{name}.tsv": multicast_text("## Li/np.h:s/0001 ran/v:pred", name).encode() for name in "ab"}


def run(*arguments):
    return CliRunner().invoke(main.app, [str(argument) for argument in arguments])


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local server that is the whole catalogue. Set its `fault` to spoil the second file."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            local.asked.append(self.path)
            body, fault = FILES[self.path[1:]], local.fault if self.path.endswith("b.tsv") else None
            self.send_response(404 if fault == "missing" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write({"changed": body.upper(), "broken": body[:9]}.get(fault, body))

        def log_message(self, *arguments):
            pass

    local = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    local.asked, local.fault = [], None
    checksums = {name: hashlib.sha256(body).hexdigest() for name, body in FILES.items()}
    entry = downloads.Download("CC0", "A. Author (2020)", f"http://127.0.0.1:{local.server_port}/", checksums)
    monkeypatch.setattr(downloads, "catalogue", lambda: {"multicast/toy": entry})
    monkeypatch.setenv("BAYES_ZP_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=local.serve_forever, args=(0.01,), daemon=True).start()
    yield local
    local.shutdown()
    local.server_close()


def test_fetch_credits_downloads_once_and_repairs(server, tmp_path):
    assert "run `bayes-zp fetch multicast/toy`" in run("describe", "multicast/toy").stderr
    assert "downloaded" not in run("fetch").stdout
    result = run("fetch", "multicast")
    assert result.exit_code == 0
    assert "CC0" in result.stdout and "A. Author (2020)" in result.stdout
    assert "downloaded" in run("fetch").stdout
    save(tmp_path / "multicast/toy/mc_toy_a.tsv", "spoilt")
    run("fetch", "multicast/toy")
    assert [path[-5] for path in server.asked] == ["a", "b", "a"]
    assert len(zp.read("multicast/toy").mentions) == 2


@pytest.mark.parametrize(
    ("fault", "message"), [("changed", "checksum"), ("broken", "connection failed"), ("missing", "status 404")]
)
def test_a_failed_download_leaves_no_corpus_and_can_go_on(server, fault, message):
    server.fault = fault
    result = run("fetch", "multicast/toy")
    assert result.exit_code == 2
    assert "mc_toy_b.tsv" in result.stderr and message in result.stderr
    for name in ("multicast/toy", "multicast"):
        with pytest.raises(zp.InputError, match=f"bayes-zp fetch {name}`"):
            zp.read(name)
    server.fault = None
    assert run("fetch", "multicast/toy").exit_code == 0
    assert [path[-5] for path in server.asked] == ["a", "b", "b"]


def test_fetch_from_python(server, tmp_path):
    assert (fetch()["downloaded"].tolist(), server.asked) == ([False], [])
    assert fetch("multicast").loc["multicast/toy"].tolist() == [
        "CC0",
        "A. Author (2020)",
        tmp_path / "multicast/toy",
        True,
    ]


def test_fetch_refuses_an_unknown_name(server):
    result = run("fetch", "multicast/latin")
    assert (result.exit_code, server.asked) == (2, [])
    assert "multicast/toy" in result.stderr


def test_the_catalogues_checksums_are_those_of_the_real_files(corpora):
    present = {name: entry for name, entry in downloads.catalogue().items() if (corpora / name).exists()}
    assert present
    for name, entry in present.items():
        for file, checksum in entry.files.items():
            assert hashlib.sha256((corpora / name / file.split("/")[-1]).read_bytes()).hexdigest() == checksum


def test_describe(tmp_path):
    rows = ["a,1,x,name,subject,1", "a,2,x,zero,subject,1", "a,3,x,pronoun,object,1", "a,7,x,zero,,1", "a,8,y,name,,0"]
    path = save(tmp_path / "t.csv", "\n".join(["document,sentence,who,form,role,choice", *rows]))
    result = run("describe", path, "--column", "referent=who", "--where", "role!=object", "--where", "sentence<9")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[0] == "t: 1 document, 5 mentions, 3 choices, 2 of them zero (where role!=object and sentence<9)"
    for line in ("subject 2 1 50.0%", "unknown 1 1 100.0%", "3 to 5 1 1 100.0%", "first mention 1 0 0.0%"):
        assert line in lines
    assert {"not role!=object 1 0", "marked so in the table 1 0"} <= set(lines)


def test_bad_input_is_one_message_and_no_file(tmp_path):
    path = save(tmp_path / "t.csv", "document,sentence,referent,form\na,one,x,zero\n")
    result = run("table", path, "--out", tmp_path / "out.csv")
    assert (result.exit_code, result.stderr) == (2, f"error: {path}, line 2: sentence is 'one', not a number\n")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("zero", "overt"),
    [("unrealized", "realized"), ("unpronounced", "pronounced"), ("not realized", "non-null"), ("non_overt", "full")],
)
def test_a_hint_reads_a_negated_code_as_its_opposite(tmp_path, zero, overt):
    path = save(tmp_path / "t.csv", f"document,sentence,referent,form\na,1,x,{overt}\na,2,x,{zero}\n")
    guesses = shlex.split(run("table", path, "--out", tmp_path / "out.csv").stderr.partition("guesses:")[2])
    assert {*guesses} == {"--value", f"form:{zero}=zero", f"form:{overt}=overt"}


def test_typing_each_hint_in_turn_reads_a_table_with_its_own_codes(tmp_path):
    rows = ["a;1;cat;full NP;Subj;Ann", "a;2;cat;;Subj;Ann", "a;3;cat;pro;Obj;Ann", "b;1;dog;=cl;obl:to;Bo"]
    path = save(tmp_path / "t.csv", "\n".join(["Story;Clause;Chain;Expression;role;participant", *rows]))
    arguments = ["table", path, "--out", tmp_path / "out.csv"]
    for _ in range(4):
        message = run(*arguments).stderr
        hint = re.search("--column speaker=participant", message) or re.search("(for example|guesses:) (.*)", message)
        arguments += shlex.split(hint[hint.lastindex or 0])
    assert run(*arguments).exit_code == 0
    assert zp.read(tmp_path / "out.csv").mentions[["form", "role", "speaker", "participant"]].to_numpy().tolist() == [
        ["description", "subject", "Ann", False],
        ["zero", "subject", "Ann", False],
        ["pronoun", "object", "Ann", False],
        ["overt", "other", "Bo", False],
    ]


def test_value_takes_either_name_of_a_column_and_names_with_colons(tmp_path):
    path = save(tmp_path / "t.csv", "document,sentence,referent,type,Q1: mood\na,1,x,NP,y:n\n")
    reading = Reading(column=["form=type"], value=["type:NP=name", "Q1: mood:y:n=polar"])
    assert reading.read([str(path)]).mentions[["form", "Q1: mood"]].to_numpy().tolist() == [["name", "polar"]]
    for values, message in [(["NP=name"], "COLUMN:YOURS=OURS"), (["type:NP=name", "type:NP=zero"], "two meanings")]:
        with pytest.raises(zp.InputError, match=message):
            Reading(value=values).read([str(path)])


def test_table_writes_over_no_file_that_it_read(tmp_path):
    save(tmp_path / "tables/a.csv", "document,sentence,referent,form\na,1,x,zero\n")
    save(tmp_path / "cldf/media/mc_toy_a.tsv", FILES["media/mc_toy_a.tsv"])
    save(tmp_path / "cldf/texts.csv", "ID,Speaker\na,S1\n")
    save(tmp_path / "splits/train.ids", "nw/a/00/a_0001\n")
    coref = write_ontonotes_document(tmp_path, "nw/a/00/a_0001", ["(TOP (NP-SBJ#1 (PN 他)))"], speakers=["Lin"])
    arguments = {
        "tables": [tmp_path / "tables"],
        "cldf": [tmp_path / "cldf/media"],
        "annotations": [coref],
        "splits": [coref, "--split-ids", tmp_path / "splits"],
    }
    inputs = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert len(inputs) == 7
    for path, content in inputs.items():
        result = run("table", *arguments[path.relative_to(tmp_path).parts[0]], "--out", path)
        assert (result.exit_code, path.read_bytes()) == (2, content)
        assert "also an input" in result.stderr


def test_a_failed_write_of_a_table_keeps_the_earlier_one(tmp_path, monkeypatch):
    def fill_the_disk(table, path, **options):
        save(path, "id,docu")
        raise OSError(errno.ENOSPC, "No space left on device")

    out = save(tmp_path / "out.csv", "earlier")
    monkeypatch.setattr(pd.DataFrame, "to_csv", fill_the_disk)
    result = run("table", "sample", "--out", out)
    assert result.exit_code == 2 and "No space left" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_these_commands_load_neither_jax_nor_torch():
    code = "import sys, bayes_zp.cli.main; sys.exit('jax' in sys.modules or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
