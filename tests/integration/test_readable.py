"""What a newcomer reads in the terminal: the layout, the labels, and advice that fits the case."""

import re
import shutil
import subprocess

import pytest
from harness import ANALYZER, environment, need, profinj, run

pytestmark = pytest.mark.analyzer

SITES = {"read_input", "make_index", "write_output", "new_table", "new_page"}
WRAPPERS = {"obtain", "obtain_with_header", "xmalloc"}


def words(text):
    return set(text.split())


def warnings_of(recording, *arguments):
    return {warning["code"]: warning["text"]
            for warning in recording.json("report", *arguments)["warnings"]}


def test_the_overview_has_one_thing_on_a_row_and_own_lines_first(build, record):
    overview = record(build("diagnose/kernel_read.c"), "slow").text("report")
    rows = overview.split("CPU time:")[1].split("\n\n")[0].splitlines()
    assert rows[0].endswith("by line of your code") and "kernel_read.c:" in rows[1]
    assert any(row.startswith("The same by function") for row in rows)
    assert all(len(re.findall(r"(?<!\S)[\d.]+%", row)) <= 1 for row in rows)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_text_shows_the_callers_of_wrappers(build, record, level):
    recording = record(build("wrappers.c", level), HEAP="exact")
    for command in (["report", "--metric", "alloc"], ["memory"]):
        shown = words(recording.text(*command))
        assert SITES <= shown and not WRAPPERS & shown
        assert "obtain" in words(recording.text(*command, "--wrappers", "keep"))
    assert not WRAPPERS & words(recording.text("report").split("Allocated")[1].split("\n\n")[0])


def test_machine_formats_keep_wrappers_unless_asked(build, record):
    recording = record(build("wrappers.c", "-O2"), HEAP="exact")
    kept, skipped = recording.functions("alloc"), recording.functions("alloc", "--wrappers", "skip")
    assert (kept["read_input"]["self"], skipped["read_input"]["self"]) == (0, 1 << 20)
    assert kept["obtain"]["self"] > 3 << 20 and "obtain" not in skipped


def test_a_sampled_run_prints_the_exact_count(build, record):
    program = build("wrappers.c", "-O2")
    count = record(program, HEAP="exact").report("allocs")["total"]
    sampled = record(program, HEAP="1G")
    assert count >= 1005 and f" in {count:,} allocations" in sampled.text("report")
    assert f" in {count:,} blocks" in sampled.text("memory")
    assert f"{count:,}" not in sampled.text("memory", "--focus", "read_input")


def test_an_error_above_the_figure_is_too_few_samples(build, record):
    """2.4 MB in small blocks give about two samples."""
    recording = record(build("diagnose/growth_leak.c"), "slow", 300, HEAP="1M")
    report = recording.report("allocs")
    text = recording.text("report", "--metric", "allocs").splitlines()[0]
    assert ("too few samples" in text) == (report["error"] >= report["total"] > 0)
    assert not re.search(r"(±|\+-)\d{3}", text + recording.text("memory"))


def test_tables_have_no_empty_rows_and_the_error_follows_its_figure(build, record):
    recording = record(build("known_costs.c"), "team")
    assert "_start" not in words(recording.text("report", "--by", "function"))
    assert "_start" in words(recording.text("report", "--by", "function", "--top", "0"))
    titles = recording.text("report", "--sort", "total").splitlines()[2].split()
    assert titles[titles.index("Error") - 1] == "Total%"


def test_several_processes_are_told_apart_and_their_sums_labelled(build, record, tmp_path):
    for name in ("first", "second"):
        shutil.copy(build("wrappers.c", "-O2"), tmp_path / name)
    recording = record("sh", "-c", "./first; ./second; true", HEAP="exact")
    overview = recording.text("report")
    assert re.search(r"peak .*, summed over the processes", overview)
    assert re.search(r"peak resident .* in the largest process", overview)
    table = recording.text("report", "--metric", "peak")
    assert "summed over the processes" in table
    assert "read_input (first)" in table and "read_input (second)" in table


def test_a_saved_overview_mentions_its_warnings_in_words(build, record):
    recording = record(build("known_costs.c"), "sleep")
    saved = profinj("report", recording.path)
    assert f"{saved.stderr.count('warning:')} warning" in saved.stdout
    assert not any(code in saved.stdout for code in warnings_of(recording))
    together = subprocess.run([ANALYZER, "report", recording.path], stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, env=environment(), check=True)
    assert "standard error" not in together.stdout


def compress(record, program, tmp_path):
    (tmp_path / "input").write_bytes(ANALYZER.read_bytes()[:2 << 20])
    return record(program, "--keep", "--force", "input")


def test_a_distributions_program_gets_its_debug_package(record, tmp_path):
    need("dpkg")
    advice = warnings_of(compress(record, need("gzip"), tmp_path)).get("no-debug-info")
    if advice is None:
        pytest.skip("gzip has its debug information here")
    assert "gzip-dbgsym" in advice and "debuginfod" in advice


def test_a_conda_program_gets_no_advice_on_debug_packages(record, tmp_path):
    for folder in ("conda-meta", "bin"):
        (tmp_path / folder).mkdir()
    program = tmp_path / "bin" / "gzip"
    run([need("objcopy"), "--remove-section=.note.gnu.build-id", need("gzip"), program])
    advice = warnings_of(compress(record, program, tmp_path))["no-debug-info"]
    assert "packaged" in advice and "dbg" not in advice and "with -g" not in advice


def test_a_script_of_short_processes_gets_advice_that_it_can_follow(record):
    recording = record("sh", "-c", "for i in $(seq 100); do /bin/true; done", PERF="off")
    found = warnings_of(recording)
    assert "profinj processes" in found["startup"]
    assert not re.search("fewer processes|default rates|run it longer", " ".join(found.values()))


def test_building_data_is_no_growth_and_diagnose_says_what_it_checked(build, record):
    recording = record(build("diagnose/builds_data.c"), "slow")
    found = recording.json("diagnose")["findings"]
    assert "growth" not in [finding["kind"] for finding in found]
    assert "builds data" in recording.text("diagnose")
    checked = recording.text("diagnose", "--min-percent", "100")
    assert "Checked for" in checked and "pointer chasing" in checked and "locks" not in checked


@pytest.mark.parametrize("work, grows", [("fill", False), ("use", False), ("steps", False),
                                         ("leak", True)])
def test_of_rows_that_are_kept_only_a_leak_is_growth(build, record, work, grows):
    found = record(build("diagnose/builds_rows.c"), work).json("diagnose")["findings"]
    assert ("growth" in [finding["kind"] for finding in found]) == grows


def test_many_buffers_from_an_inlined_wrapper_are_one_finding(build, record):
    """Each has 1/24 of the faults, which is too little for a finding of its own."""
    recording = record(build("diagnose/many_buffers.cc"), "slow")
    found = [each for each in recording.json("diagnose")["findings"] if each["kind"] == "refault"]
    assert {each["function"] for each in found} == {"step()"}
    assert sum(each["fault_share"] for each in found) > 0.8
    assert "Allocate<" not in recording.text("report")


def test_the_first_touch_of_a_growing_heap_is_no_refault(build, record):
    found = record(build("diagnose/scratch_and_leak.c")).json("diagnose")["findings"]
    assert "refault" not in [finding["kind"] for finding in found]


def test_a_script_is_also_shown_by_program(build, record, tmp_path):
    for name in ("first", "second"):
        shutil.copy(build("diagnose/healthy.c", "-lm"), tmp_path / name)
    overview = record("sh", "-c", "./first arithmetic; ./second arithmetic; true").text("report")
    assert {"first", "second"} <= words(overview.split("by program")[1].split("\n\n")[0])


def test_a_finding_in_installed_code_is_left_out(build, record, tmp_path):
    for folder in ("conda-meta", "bin"):
        (tmp_path / folder).mkdir()
    program = shutil.copy(build("diagnose/untouched_calloc.c"), tmp_path / "bin")
    text = record(program, "slow").text("diagnose")
    assert "(untouched)" not in text and "inside installed programs" in text


def test_a_finding_names_its_process_and_its_count_has_an_error(build, record):
    program = build("diagnose/churn_strings.cc")
    recording = record("sh", "-c", f"{program} slow; true")
    churn = next(finding for finding in recording.json("diagnose")["findings"]
                 if finding["kind"] == "churn")
    assert churn["process"] == "churn_strings"
    assert re.search(r"Allocates [\d,]+ (±|\+-)\d+% blocks", churn["text"])
    assert f"in churn_strings (pid {churn['pid']})" in recording.text("diagnose")
