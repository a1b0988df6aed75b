"""No command writes over its input, and a write that fails leaves what was there."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.design.listeners import listener_for
from bayes_zp.job.folder import RunFolder, _of_fit
from bayes_zp.model.cost import COST_FUNCTIONS
from bayes_zp.settings import completed

FIXED = "--fix dropping_ratio=0.5 --fix decay=1 --fix cost=1 --fix smoothing=0.05"
RUN = f"{FIXED} --cost-function global"

pytestmark = pytest.mark.slow


@pytest.fixture
def project(run, tangle, fixed_fit):
    Path("corpus").mkdir()
    tangle.mentions.to_csv("corpus/choices.csv", index=False)
    tangle.choices[["id"]].assign(score=0.5, elpd=-1).to_csv("scores.csv", index=False)
    fixed_fit(tangle).save("a.nc")


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        f"fit corpus {FIXED} --out corpus/choices.csv",
        f"fit corpus {FIXED} --out link.csv",
        f"fit corpus {FIXED} --scores scores.csv --out scores.csv",
        "predict a.nc corpus --out corpus/../corpus/choices.csv",
        "predict a.nc corpus --out a.nc",
        "resolve a.nc corpus --out corpus/choices.csv",
        "listen corpus --out corpus/choices.csv",
        "listen corpus --out new.csv --referents link.csv",
        "export a.nc --out a.nc",
        "replicate corpus --out corpus/choices.csv",
        "compare a.nc --external scores.csv --out scores.csv",
        "report a.nc --out a.nc",
        "report a.nc --external page_files/comparison.csv --out page.html",
        f"run corpus {RUN} --out corpus",
        f"run corpus {RUN} --scores page_files/comparison.csv --out page_files",
    ],
)
def test_an_input_is_never_the_output(run, project, line):
    os.link("corpus/choices.csv", "link.csv")
    Path("page_files").mkdir()
    shutil.copy("scores.csv", "page_files/comparison.csv")
    before = contents()
    assert "also an input" in run(line, 2).stderr
    assert contents() == before


@contextmanager
def a_disk_with_room_for(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "line, room",
    [
        (f"fit corpus {FIXED} --out out/a.nc", 20_000),
        ("predict a.nc corpus --out out/a.csv", 10),
        ("resolve a.nc corpus --out out/a.csv", 10),
        ("listen corpus --out out/a.csv --referents out/b.csv", 10),
        ("export a.nc --out out/a.csv", 10),
        ("replicate corpus --out out/a.csv", 10),
        ("compare a.nc --out out/a.csv", 10),
        ("simulate --choices 50 --out out/a.csv", 10),
        ("report a.nc --out out/a.html", 60_000),
        (f"run corpus {RUN} --out out", 60_000),
    ],
)
@pytest.mark.filterwarnings("ignore:Error writing persistent compilation cache")
def test_a_full_disk_gets_one_message_and_the_earlier_output_stays(run, project, line, room):
    run(line)
    for path in contents("out"):
        path.write_bytes(b"earlier")
    before = contents("out")
    with a_disk_with_room_for(room):
        message = run(line, 2).stderr
    assert message.count("error:") == 1 and "cannot be written" in message
    assert {path: data for path, data in contents("out").items() if path.suffix != ".lock"} == {
        path: data for path, data in before.items() if path.suffix != ".lock"
    }


@pytest.mark.parametrize("out", ["corpus/results", "corpus"])
def test_a_second_run_does_not_read_the_firsts_results(run, project, out):
    Path("corpus/choices.csv").rename("corpus/table.csv")
    line = f"run corpus {RUN} --fix trust=0.5 --listener counts,neural --scores scores.csv --out {out}"
    run(line)
    again = run(line).stderr
    assert again.count("reusing") == 2 and "note:" not in again


def test_the_folder_holds_one_run_and_loses_nothing_of_another(run, project):
    both = f"run corpus {RUN} --fix trust=0.5 --listener counts,neural --scores scores.csv --out out"
    run(both)
    neural = Path("out/fits/neural-recency-global.nc").read_bytes()
    assert "moved to" in run(f"run corpus {RUN} --no-loo --out out").stderr
    assert sorted(path.name for path in Path("out").glob("*.csv")) == ["choices.csv"]
    assert [path.name for path in Path("out/fits").glob("*.nc")] == ["counts-recency-global.nc"]
    assert Path("out/earlier/scores.csv").exists() and Path("out/earlier/comparison.csv").exists()
    assert "reusing out/fits/neural" in run(both).stderr.replace(os.sep, "/")
    assert Path("out/fits/neural-recency-global.nc").read_bytes() == neural


def test_a_fit_that_another_setting_replaces_is_kept_and_taken_back(run, project):
    first, second = (f"run corpus {RUN} --seed {seed} --out out" for seed in (1, 2))
    run(first)
    fit = Path("out/fits/counts-recency-global.nc").read_bytes()
    assert "is kept as" in run(second).stderr
    assert Path("out/earlier/fits/counts-recency-global.nc").read_bytes() == fit
    assert all("reusing out/fits" in run(line).stderr.replace(os.sep, "/") for line in (first, second, first))
    assert Path("out/fits/counts-recency-global.nc").read_bytes() == fit


def test_a_users_own_files_in_the_results_folder_are_kept_however_often_she_runs(run, project):
    Path("out").mkdir()
    names = ("scores.csv", "choices.csv", "comparison.csv", "report.html")
    for turn in ("first", "second"):
        for name in names:
            Path("out", name).write_text(f"my {turn} {name}")
        assert "earlier" in run(f"run corpus {RUN} --out out").stderr
    kept = set(contents("out/earlier").values())
    assert {f"my {turn} {name}".encode() for turn in ("first", "second") for name in names} <= kept


@pytest.mark.parametrize("name", ["earlier", "fits"])
def test_a_users_folder_is_read_even_if_it_is_named_like_one_of_ours(run, project, name):
    Path("corpus", name).mkdir()
    Path("corpus/choices.csv").rename(f"corpus/{name}/table.csv")
    run(f"run corpus {RUN} --out corpus")
    assert "reusing" in run(f"run corpus {RUN} --out corpus").stderr


def test_a_table_that_was_passed_over_for_its_encoding_is_not_overwritten(run, project, tangle):
    tangle.mentions.to_csv("corpus/more.txt", index=False, encoding="utf-16")
    assert "also an input" in run("table corpus --out corpus/more.txt", 2).stderr


def test_a_fit_is_made_again_once_its_cost_function_has_been_edited(run, project, monkeypatch):
    def edited(choices, cost):
        return cost * (choices.mean_length + 2)

    run(f"run corpus {RUN} --out out")
    monkeypatch.setitem(COST_FUNCTIONS, "global", replace(COST_FUNCTIONS["global"], function=edited))
    assert "reusing" not in run(f"run corpus {RUN} --out out").stderr


def test_a_fits_fingerprint_follows_its_default_priors(tangle, monkeypatch):
    def fingerprint():
        listeners = {"counts": listener_for(tangle, None, None, 0)}
        return _of_fit(Design.of(zp.Model(by="mood"), tangle), "", listeners, completed())

    before = fingerprint()
    assert fingerprint() == before
    monkeypatch.setattr("bayes_zp.design.tabulation.NARROW", 0.4)
    assert fingerprint() != before


def test_two_runs_cannot_write_to_one_folder_at_once(run, project):
    with RunFolder(Path("out"), print).locked():
        assert "another run is writing here" in run(f"run corpus {RUN} --out out", 2).stderr
    run(f"run corpus {RUN} --out out")


def test_what_a_killed_process_left_is_cleared_by_the_next(run, project):
    program = (
        "import os, sys; from bayes_zp.outputs import replacing\n"
        "writers = [replacing(name) for name in sys.argv[1:]]\n"
        "for writer in writers: writer.__enter__().write_text('half')\n"
        "os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", program, "draws[1].csv", "out/fits/other.nc", "out/scores.csv"], check=False)
    assert sum(data == b"half" for data in contents().values()) == 3
    run("export a.nc --out draws[1].csv")
    run(f"run corpus {RUN} --out out")
    assert b"half" not in contents().values()
